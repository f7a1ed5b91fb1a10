"""What to type next after an error. The library's messages name no command, as the API has none."""

from tpsv.errors import TpsvError

_UNLOCK = "Or run `tpsv unlock` with the speaker's name."
_HINTS = {
    "different_speaker": "If you know that it is them, on a new device or line, use --add "
    "--confirmed. To enrol another voice under this name, use --replace.",
    "locked_out": _UNLOCK,
    "speaker_exists": "Use --add to give more takes, or --replace to start again.",
    "too_many_challenges": _UNLOCK,
    "unknown_speaker": "Run `tpsv enroll` to add one, or `tpsv speakers` to see who is enrolled.",
}


def with_hint(error: TpsvError) -> str:
    return f"{error.message} {_HINTS[error.code]}" if error.code in _HINTS else error.message
