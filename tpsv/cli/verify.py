"""`tpsv prompt` and `tpsv verify`."""

from pathlib import Path
from typing import Annotated

from threadpoolctl import threadpool_limits
from typer import Argument, Option

from tpsv.cli import options
from tpsv.cli.recordings import BareEncoding, BareRate, audio_argument
from tpsv.cli.terminal import Status, print_json, record_reading, say, tell
from tpsv.corpus.folders import AUDIO_SUFFIX
from tpsv.corpus.records import is_file
from tpsv.decision.reasons import Decision, Reason
from tpsv.engine.effectiveness import Rating, rate_phrase
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS
from tpsv.engine.results import Flag, Verification
from tpsv.errors import TpsvError
from tpsv.store.records import Scores
from tpsv.units import SAMPLE_RATE
from tpsv.verifier import Verifier

DRIFT_ADVICE = "Confirm their next answers, so that the voiceprint follows them."

_STATUS = {Decision.ACCEPT: 0, Decision.REJECT: 1, Decision.RETRY: 3}


def exit_status(decision: Decision) -> Status:
    return Status(_STATUS[decision])


def prompt(
    speaker: Annotated[
        str | None, Argument(help="Make it this speaker's challenge.", show_default=False)
    ] = None,
    digits: Annotated[
        int | None, Option(metavar="N", help="So many digits, not a sentence.")
    ] = None,
    rate: Annotated[
        str | None, Option(metavar="TEXT", help="Rate a phrase of your own, and draw none.")
    ] = None,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
) -> None:
    """Print a fresh sentence to read aloud.

    A speaker's challenge is good for one attempt, by default within two minutes. Until then,
    asking again prints the same one.

    Example: tpsv prompt ada
    """
    with Verifier(
        store, model=model, config=config, lexicons=lexicons or (), language=language
    ) as verifier:
        if rate is None:
            drawn = verifier.prompt(speaker, digits=digits, language=language)
            if digits and not (drawn.replace(" ", "").isdecimal() and len(drawn.split()) == digits):
                tell("An earlier challenge is still to be answered:")
            say(drawn)
        elif speaker is None and digits is None:
            _show_rating(rate_phrase(verifier.model.language, rate))
        else:
            raise TpsvError("bad_request", "--rate draws no prompt. Give no speaker or --digits.")


def verify(
    speaker: options.Speaker,
    audio: Annotated[
        str | None,
        Argument(help="A recording, or - for standard input. With none, the microphone."),
    ] = None,
    prompt: Annotated[
        str | None,
        Option(help="Your own prompt, not the challenge. Freshness and limits are then yours."),
    ] = None,
    encoding: BareEncoding = None,
    sample_rate: BareRate = None,
    channel: Annotated[
        int | None,
        Option(metavar="N", help="The recording's channel, from 0. By default, the prompt's."),
    ] = None,
    as_json: options.Json = False,
    far: options.Far = None,
    strict: options.Strict = False,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
) -> None:
    """Decide whether the speaker said the prompt.

    Exits 0 to accept, 1 to reject, 3 to ask for another try, and 2 on an error. If the reason is
    second_answer, run `tpsv prompt` and answer again; the microphone asks at once.

    Example: tpsv verify ada answer.wav
    """
    refuse_recording_as_name(speaker, "verify")
    if audio is None and channel is not None:
        raise TpsvError("bad_request", "--channel is for a recording, not for the microphone.")
    # On one thread, as in the service, the scores are the same to the last digit.
    with (
        threadpool_limits(1),
        Verifier(
            store, model=model, config=config, far=far, lexicons=lexicons or (), language=language
        ) as verifier,
    ):
        if audio is None:
            verifier.store.speaker(speaker)
            result = _verify_by_microphone(verifier, speaker, prompt, strict, language)
            if result.reason is Reason.SECOND_ANSWER:
                tell(result.message)
                result = _verify_by_microphone(verifier, speaker, prompt, strict, language)
        else:
            recording = audio_argument(audio, encoding, sample_rate)
            result = verifier.verify(
                speaker, recording, prompt, channel=channel, strict=strict, language=language
            )
    if as_json:
        print_json(result)
    else:
        show_verification(result)
    raise exit_status(result.decision)


def _verify_by_microphone(
    verifier: Verifier, speaker: str, prompt: str | None, strict: bool, language: str | None
) -> Verification:
    shown = verifier.prompt(speaker, language=language) if prompt is None else prompt
    samples = record_reading(shown, MAX_ATTEMPT_SECONDS - 1)
    return verifier.verify(
        speaker, samples, prompt, sample_rate=SAMPLE_RATE, strict=strict, language=language
    )


def _show_rating(rating: Rating) -> None:
    say(f"{rating.phonemes} phonemes; a drawn prompt has about {rating.usual_phonemes}.")
    say(
        f"Their mean EER, one at a time, is {rating.mean_eer:.1f} %: "
        f"better than {rating.better_than * 100:.0f} % of drawn prompts."
    )
    say(f"Best word: {rating.words[0]}. Worst word: {rating.words[-1]}.")


def refuse_recording_as_name(speaker: str, command: str) -> None:
    path = Path(speaker)
    if AUDIO_SUFFIX.fullmatch(path.suffix.lower()) and is_file(path):
        raise TpsvError(
            "bad_name",
            f"{speaker} is a recording, and the speaker's name comes first: "
            f"tpsv {command} NAME {speaker}",
        )


def show_verification(result: Verification) -> None:
    say(f"{result.decision} ({result.reason}): {result.message}")
    for gate, (score, threshold) in result.gates().items():
        say(f"  {gate + ' score':<13} {score:6.1f}, needs {threshold:.1f}")
    if result.speaker_score is not None:
        say(f"  {'references':<13} {result.references:6}")
    for flag in result.flags:
        say(f"Flagged: {describe_flag(flag)}")


def describe_scores(scores: Scores | None) -> str:
    if scores is None:
        return ""
    gates = scores.gates.items()
    said = [f"{gate} {score:.1f} (needs {threshold:.1f})" for gate, (score, threshold) in gates]
    return ", ".join(filter(None, [*said, scores.channel]))


def describe_flag(flag: Flag) -> str:
    if flag.kind == "synthetic_voice":
        return f"It sounds synthetic ({flag.score:.1f}, flagged below {flag.threshold:.1f})."
    who = "the watched voice" if flag.kind == "watchlist" else "the enrolled speaker"
    return (
        f"It sounds like {who} {flag.name} ({flag.score:.1f}, flagged from {flag.threshold:.1f})."
    )
