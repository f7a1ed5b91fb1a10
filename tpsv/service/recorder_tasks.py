"""What a browser may know of its enrolment or challenge. The recorder draws itself from this."""

import math
from dataclasses import dataclass
from typing import Literal

from tpsv.login.challenges import Verdict, result_of, verdict
from tpsv.operations.stepwise import MAX_TRIES, EnrolmentState, Progress
from tpsv.service.recorder_words import translated
from tpsv.service.runtime import Runtime
from tpsv.store.tables.tickets import ChallengeTicket, Ticket
from tpsv.text.language import Language

_Failure = Literal["mixed_speakers", "enrolled_elsewhere", "start_again"]

# Telling the first two apart would say whether an added voice had matched the enrolled one.
_FAILURES: dict[str, _Failure] = {
    "mixed_speakers": "mixed_speakers",
    "different_speaker": "mixed_speakers",
    "speaker_exists": "enrolled_elsewhere",
    "speaker_changed": "enrolled_elsewhere",
}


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
    failure: _Failure | None


Task = ChallengeTask | EnrolmentTask


def read_task(runtime: Runtime, ticket: Ticket) -> Task:
    """The ticket is read again, so it may be from before a change."""
    if isinstance(ticket, ChallengeTicket):
        return _challenge(runtime, ticket.id)
    return _enrolment(runtime, ticket.id, ticket.speaker)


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


def _enrolment(runtime: Runtime, ticket_id: str, name: str) -> EnrolmentTask:
    # The speaker is read first, or this ticket's own finish could look like another's.
    speaker = runtime.store.find(name)
    ticket = runtime.store.drafts.ticket(ticket_id)
    state = runtime.enrolments.state(ticket)
    failure = _failure(state, is_overtaken=ticket.revision != (speaker and speaker.revision))
    language = runtime.verifier.model.speaking(ticket.language).language
    return EnrolmentTask(
        "enrolment",
        "failed" if failure else "open" if state.status == "open" else "enrolled",
        state.progress.sentence,
        _phonemes(language, state.progress.sentence),
        language.code,
        translated(language),
        ticket.tries,
        MAX_TRIES - ticket.tries,
        state.progress,
        failure,
    )


def _failure(state: EnrolmentState, *, is_overtaken: bool) -> _Failure | None:
    """Once another enrolment has changed the speaker, this one could never be finished."""
    if state.failure:
        return _FAILURES.get(state.failure.code, "start_again")
    if state.status == "open":
        return "enrolled_elsewhere" if is_overtaken else None
    return None if state.status == "done" else "start_again"


def _phonemes(language: Language, prompt: str) -> int:
    transcript = language.transcribe(prompt) if prompt else ()
    return sum(len(token.usual_phonemes) for token in transcript)
