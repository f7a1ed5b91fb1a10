"""Enrols all the speakers of a corpus, on every core. Each is saved as soon as they are done."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from tpsv.corpus.records import Corpus, Utterance
from tpsv.engine.enrolment.enrol import enrol
from tpsv.engine.enrolment.takes import MAX_TAKES, Take, TakeLabels, untranscribed
from tpsv.engine.results import Flag, LeftOut
from tpsv.engine.untranscribed import openings, read_opening
from tpsv.enrolled.voiceprints import to_save
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, map_work, no_progress
from tpsv.screening.flags import as_matches
from tpsv.store.names import speaker_name
from tpsv.text.language import Language
from tpsv.text.transcript import Transcript
from tpsv.units import SAMPLE_RATE
from tpsv.verifier import Verifier

MAX_IMPORTED_SECONDS = 90
"""Of one speaker's recordings, no more than the first so many seconds are used."""
# These are faults of the store, which the next speaker would meet too.
_FATAL = ("store_unavailable", "wrong_key", "missing_key", "no_store", "newer_store")


@dataclass(frozen=True)
class Imported:
    """`why` is for a refusal. One who was `there_already` or `deleted` is left so."""

    speaker: str
    outcome: Literal["enrolled", "there_already", "deleted", "refused"]
    why: str | None = None
    speech_seconds: float | None = None
    left_out: tuple[LeftOut, ...] = ()
    flags: tuple[Flag, ...] = ()


def import_corpus(
    verifier: Verifier, corpus: Corpus, *, no_text: bool = False, progress: Progress = no_progress
) -> list[Imported]:
    """A recording is used without a text if it has none, or one that cannot be said."""
    own = defaultdict(list)
    for utterance in corpus.utterances:
        own[utterance.speaker].append(utterance)
    verifier.store.database.create()
    known = {info.name for info in verifier.speakers()}
    items = [(verifier, each, no_text) for name, each in own.items() if name not in known]
    done = {each.speaker: each for each in map_work(_import, items, "Enrolling", progress)}
    return [done.get(name) or Imported(name, "there_already") for name in own]


def _import(item: tuple[Verifier, Sequence[Utterance], bool]) -> Imported:
    verifier, utterances, no_text = item
    written, model, store = utterances[0].speaker, verifier.model, verifier.store
    unread: list[LeftOut] = []
    try:
        name = speaker_name(written)
        store.refuse_deleted(name)
        takes = [*_takes(model.language, utterances, no_text, unread)][:MAX_TAKES]
        enrolled = enrol(verifier.judge, name, takes, (), verifier.references.source(name))
        store.save_speaker(name, to_save(model, enrolled), expected_revision=None, is_import=True)
    except TpsvError as error:
        if error.code in _FATAL:
            raise
        if error.code == "speaker_exists":
            return Imported(written, "there_already")
        if error.code == "speaker_deleted":
            return Imported(written, "deleted")
        causes = "".join(f" Left out {each.take}: {each.why}" for each in unread)
        return Imported(written, "refused", error.message + causes)
    # After saving, so that one voice that is enrolled under two names at once is still noticed.
    flags = verifier.screening.of_enrolment(name, enrolled.voiceprint, enrolled.aligned)
    store.record_matches(name, as_matches(flags))
    report = enrolled.report
    left_out = (*unread, *report.left_out)
    return Imported(written, "enrolled", None, report.speech_seconds, left_out, flags)


def _takes(
    language: Language, utterances: Sequence[Utterance], no_text: bool, unread: list[LeftOut]
) -> Iterator[Take]:
    # A second more is read, to tell whether the last recording was cut short.
    room = float(MAX_IMPORTED_SECONDS)
    for utterance, samples in openings(utterances, partial(read_opening, unread), room + 1):
        room -= len(samples) / SAMPLE_RATE
        # The text of a recording that was cut short is no longer its text.
        text = utterance.text or ""
        transcript: Transcript = ()
        if text and not no_text and room >= 0:
            with suppress(TpsvError):
                transcript = language.transcribe(text)
        if transcript:
            yield Take(utterance.id, text, TakeLabels(transcript), samples)
        else:
            yield from untranscribed(utterance.id, samples)
