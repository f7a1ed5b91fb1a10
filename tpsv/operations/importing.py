"""Enrols all the speakers of a corpus, on every core. Each is saved as soon as they are done."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from tpsv.corpus.records import Corpus, Utterance
from tpsv.engine.enrolment.agents import AGENT_CUSTOMERS, Agents, voices_in_calls
from tpsv.engine.enrolment.calls import find_voice
from tpsv.engine.enrolment.dominant import Caller
from tpsv.engine.enrolment.enrol import enrol
from tpsv.engine.enrolment.listening import Listening
from tpsv.engine.enrolment.recordings import read_opening, read_utterances
from tpsv.engine.enrolment.takes import MAX_TAKES, Take, TakeLabels
from tpsv.engine.judge import Judge
from tpsv.engine.results import Flag, LeftOut
from tpsv.enrolled.voiceprints import to_save
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.parallel import Progress, map_work, no_progress
from tpsv.screening.flags import as_matches
from tpsv.store.names import speaker_name
from tpsv.store.records import Consent
from tpsv.text.language import Language
from tpsv.text.transcript import Transcript
from tpsv.units import SAMPLE_RATE, Floats
from tpsv.verifier import Verifier

MAX_IMPORTED_SECONDS = 90
"""Of one speaker's speech, no more is enrolled."""
MAX_SURVEYED = 10_000
"""Agents are sought in the calls of so many people, which bounds the time and memory it takes."""
# With less room than this, a call is not worth searching.
_LEAST_ROOM = 20
# These are faults of the store, which the next speaker would meet too.
_FATAL = (
    "store_unavailable",
    "wrong_key",
    "missing_key",
    "no_store",
    "newer_store",
    "settings_changed",
)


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
    verifier: Verifier,
    corpus: Corpus,
    *,
    no_text: bool = False,
    consent: Consent | None = None,
    progress: Progress = no_progress,
) -> list[Imported]:
    """A recording is used without a text if it has none, or one that cannot be said."""
    own = defaultdict(list)
    for utterance in corpus.utterances:
        own[utterance.speaker].append(utterance)
    verifier.store.database.create()
    known = {info.name for info in verifier.speakers()}
    waiting = [each for name, each in own.items() if name not in known]
    # Those who are enrolled already are surveyed too, so a resumed import knows the same agents.
    agents = _agents(verifier.model, [*own.values()], no_text, progress) if waiting else None
    work = partial(_import, verifier, no_text, consent, agents)
    done = {each.speaker: each for each in map_work(work, waiting, "Enrolling", progress)}
    return [done.get(name) or Imported(name, "there_already") for name in own]


def _agents(
    model: Model, people: Sequence[Sequence[Utterance]], no_text: bool, progress: Progress
) -> Agents | None:
    if len(people) < AGENT_CUSTOMERS:
        return None
    sample = sorted(people, key=lambda own: zlib.crc32(own[0].speaker.encode()))[:MAX_SURVEYED]
    return Agents.among(
        map_work(partial(_survey, model, no_text), sample, "Finding agents", progress)
    )


def _survey(model: Model, no_text: bool, own: Sequence[Utterance]) -> tuple[str, list[Floats]]:
    calls = _transcribed(model.language, own, no_text, [])[1]
    return own[0].speaker, voices_in_calls(Listening(model, read_utterances(calls, [])))


def _import(
    verifier: Verifier,
    no_text: bool,
    consent: Consent | None,
    agents: Agents | None,
    utterances: Sequence[Utterance],
) -> Imported:
    written, model, store = utterances[0].speaker, verifier.model, verifier.store
    unread: list[LeftOut] = []
    try:
        name = speaker_name(written)
        store.refuse_deleted(name)
        takes = _takes(verifier.judge, utterances, no_text, agents, unread)[:MAX_TAKES]
        enrolled = enrol(verifier.judge, name, takes, (), verifier.references.source(name))
        new = replace(to_save(model, enrolled), consent=consent)
        store.save_speaker(name, new, expected_revision=None, is_import=True)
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
    judge: Judge,
    utterances: Sequence[Utterance],
    no_text: bool,
    agents: Agents | None,
    left_out: list[LeftOut],
) -> list[Take]:
    takes, calls = _transcribed(judge.model.language, utterances, no_text, left_out)
    if recordings := read_utterances(calls, left_out):
        seconds = sum(len(take.samples) for take in takes) / SAMPLE_RATE
        least, most = judge.policy.min_enrolment_seconds, MAX_IMPORTED_SECONDS - seconds
        caller = Caller(utterances[0].speaker, agents) if agents else None
        try:
            found, others = find_voice(judge.model, recordings, least, most, caller)
        except TpsvError as error:
            if not takes:
                raise
            found, others = [], [LeftOut(", ".join(r.name for r in recordings), error.message)]
        takes += found
        left_out += others
    return takes


def _transcribed(
    language: Language, utterances: Sequence[Utterance], no_text: bool, unread: list[LeftOut]
) -> tuple[list[Take], list[Utterance]]:
    """The takes whose text can be used, and the other recordings if there is room for them."""
    takes, calls, room = [], [], float(MAX_IMPORTED_SECONDS)
    for utterance in utterances:
        text = "" if no_text else utterance.text or ""
        transcript: Transcript = ()
        with suppress(TpsvError):
            transcript = language.transcribe(text) if text else ()
        if not transcript:
            calls.append(utterance)
            continue
        # A second more is read, since the text of a recording that is cut short is not its text.
        samples = read_opening(utterance, room + 1, unread)
        if len(samples) > room * SAMPLE_RATE:
            calls.append(utterance)
            if room < _LEAST_ROOM:
                break
        elif len(samples):
            takes.append(Take(utterance.id, text, TakeLabels(transcript), samples))
            room -= len(samples) / SAMPLE_RATE
    return takes, calls if room >= _LEAST_ROOM else []
