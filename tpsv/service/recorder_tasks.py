"""What a browser may know of its enrolment or challenge. The recorder draws itself from this."""

import math
from dataclasses import dataclass
from typing import Literal

from tpsv.login.challenges import Verdict, result_of, verdict
from tpsv.operations.stepwise import MAX_TRIES, Progress
from tpsv.service.recorder_words import translated
from tpsv.service.runtime import Runtime
from tpsv.store.tables.tickets import ChallengeTicket, Ticket
from tpsv.text.language import Language

# Telling these two apart would say whether an added voice had matched the enrolled one.
_NOT_ONE_VOICE = ("mixed_speakers", "different_speaker")


@dataclass(frozen=True)
class ChallengeTask:
    """`turn` goes up with each new prompt, and `phonemes` tells how long it takes to say.

    `seconds_left` is the time in which to start on it, and `wait_seconds` the time until another.
    `language` is the prompt's code, if it has one, and `words` are the recorder's in that language.
    """

    kind: Literal["challenge"]
    status: Literal["open", "scoring", "accepted", "refused", "expired"]
    prompt: str
    phonemes: int
    language: str | None
    words: dict[str, str]
    turn: int
    seconds_left: int
    wait_seconds: int
    verdict: Verdict | None


@dataclass(frozen=True)
class EnrolmentTask:
    kind: Literal["enrolment"]
    status: Literal["open", "enrolled", "failed"]
    prompt: str
    phonemes: int
    language: str | None
    words: dict[str, str]
    turn: int
    turns_left: int
    progress: Progress
    failure: Literal["mixed_speakers", "start_again"] | None


Task = ChallengeTask | EnrolmentTask


def read_task(runtime: Runtime, ticket: Ticket) -> Task:
    """The ticket is read again, so it may be from before a change."""
    read = _challenge if isinstance(ticket, ChallengeTicket) else _enrolment
    return read(runtime, ticket.id)


def _challenge(runtime: Runtime, ticket_id: str) -> ChallengeTask:
    login = runtime.challenges.login(ticket_id)
    ticket, result = login.ticket, result_of(login.ticket)
    prompt = ticket.prompt if ticket.status == "open" else ""
    language = runtime.verifier.model.speaking(ticket.language).language
    return ChallengeTask(
        "challenge",
        ("accepted" if result else "refused") if ticket.status == "done" else ticket.status,
        prompt,
        _phonemes(language, prompt),
        language.code,
        translated(language),
        ticket.turn,
        math.ceil(login.seconds_left) if prompt else 0,
        login.wait.seconds if login.wait else 0,
        None if result is None else verdict(result),
    )


def _enrolment(runtime: Runtime, ticket_id: str) -> EnrolmentTask:
    ticket = runtime.store.drafts.ticket(ticket_id)
    state = runtime.enrolments.state(ticket)
    is_mixed = state.failure is not None and state.failure.code in _NOT_ONE_VOICE
    has_failed = state.status not in ("open", "done")
    language = runtime.verifier.model.speaking(ticket.language).language
    return EnrolmentTask(
        "enrolment",
        "failed" if has_failed else "open" if state.status == "open" else "enrolled",
        state.progress.sentence,
        _phonemes(language, state.progress.sentence),
        language.code,
        translated(language),
        ticket.tries,
        MAX_TRIES - ticket.tries,
        state.progress,
        "mixed_speakers" if is_mixed else "start_again" if has_failed else None,
    )


def _phonemes(language: Language, prompt: str) -> int:
    transcript = language.transcribe(prompt) if prompt else ()
    return sum(len(token.usual_phonemes) for token in transcript)
