"""Writes all that the store holds about one speaker into a folder, for that person."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec

from tpsv.errors import TpsvError
from tpsv.files import writing
from tpsv.store.database.schema import LEARNED_TAKES, RECORDINGS, SPEAKERS, TAKES
from tpsv.store.owner_rows import SealedValue, read_owner_rows
from tpsv.store.records import Limits
from tpsv.store.store import Store
from tpsv.store.tables import audit, recordings, references, speakers
from tpsv.store.tables.audit import LOCAL, Event
from tpsv.store.tables.speakers import speaker_transaction

_TAKE_SUFFIXES = {
    "sealed_about": ".about.json",
    "sealed_audio": ".flac",
    "sealed_text": ".txt",
    "sealed_sounds": ".json",
}
# They would tell a fraudster that they are watched, and they point to other people.
_WITHHELD_EVENTS = ("watchlist-match", "same-voice", "synthetic-voice")
_DESCRIBED = ("sealed_name", "sealed_profile")
_UNFINISHED = "INCOMPLETE"
_README = """\
This folder holds what a voice verification system, tpsv, keeps about you.

speaker.json  Your name in the system, your language, when you enrolled and agreed to it, and your
              failed attempts in a row. It also lists any part that is damaged, and so missing here.
events.json   What was done under your name, when and by which program, with any scores.
takes/        Your enrolment recordings (.flac), their words (.txt) and their phonemes (.json).
learned/      Any confirmed answers of yours that were added to your voiceprint, in the same form.
references/   Any recordings of you that were added to compare other people's answers with.
derived/      Numbers that were computed from your speech. They cannot be played back.
              A voiceprint is what your answers are compared with. References let other people's
              answers be compared with your voice. Fingerprints recognise a recording that is sent
              a second time, and hold the words of past prompts.

Times are seconds since 1 January 1970, UTC. The sound of your other logins is not kept. A login or
an enrolment that is still under way is not included, and is erased within half an hour. The results
of checks against fraud, if there are any, are never included in such a folder.
"""


def export_speaker(store: Store, name: str, limits: Limits, folder: Path) -> int:
    """`folder` must be new or empty. Only its owner can read it, as it is not encrypted.

    Return how many reference recordings it holds.
    """
    info = store.speaker(name)
    with writing(folder):
        if folder.exists() and any(folder.iterdir()):
            raise TpsvError(
                "folder_exists", f"{folder} is not empty. Choose a new folder for --out."
            )
    with speaker_transaction(store.database, name, "write") as (tx, name):
        owned = read_owner_rows(tx, (SPEAKERS, speakers.lock_known(tx, name).id))
        references.lock(tx)
        ids = recordings.ids_of(tx, tx.sealer.name_hash(name))
        added = [*filter(None, (read_owner_rows(tx, (RECORDINGS, each)) for each in ids))]
        audit.record(tx, LOCAL, "export", name)
    if owned is None:
        raise speakers.speaker_changed(name)
    damaged = [*damage.parts] if (damage := owned.damage(tx.sealer)) else []
    history = store.attempts.history(name, limits)
    described = msgspec.to_builtins(info) | msgspec.to_builtins(history)
    events = [each for each in store.events(None, name) if not _is_withheld(each)]
    # The trail's own numbers would show a gap where an event is withheld.
    files = {"events.json": _json([replace(each, number=n) for n, each in enumerate(events, 1)])}
    for number, held in enumerate([owned, *added]):
        for value in held.values:
            if value.column not in _DESCRIBED and (plain := value.open(tx.sealer)) is not None:
                files[_file_name(value, number)] = plain
        if number and (damage := held.damage(tx.sealer)):
            damaged += [f"reference recording {number} {part}" for part in damage.parts]
    files["speaker.json"] = _json(described | {"damaged": damaged})
    files["README.txt"] = _README.encode()
    _write(folder, files)
    return len(added)


def _is_withheld(event: Event) -> bool:
    return event.action in _WITHHELD_EVENTS or event.detail == "watched_voice"


def _file_name(value: SealedValue, recording_number: int) -> str:
    if value.table is RECORDINGS:
        return f"references/{recording_number:03}.flac"
    if value.table is LEARNED_TAKES:
        return f"learned/{value.row['id']}{_TAKE_SUFFIXES[value.column]}"
    if value.table is TAKES:
        return f"takes/{value.row['position'] + 1:03}{_TAKE_SUFFIXES[value.column]}"
    return f"derived/{re.sub('[^0-9A-Za-z]+', '-', value.what)}.bin"


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _write(folder: Path, files: dict[str, bytes]) -> None:
    """Until all is written, and after a kill, everything is in a subfolder that says so.

    The folder itself is not renamed into place, since it may be a mount point.
    """
    unfinished = folder / _UNFINISHED
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        try:
            for name, content in files.items():
                (unfinished / name).parent.mkdir(parents=True, exist_ok=True)
                (unfinished / name).write_bytes(content)
            for entry in dict.fromkeys(name.partition("/")[0] for name in files):
                (unfinished / entry).rename(folder / entry)
            unfinished.rmdir()
        except BaseException:
            shutil.rmtree(folder)
            raise
