"""Challenges for a service, whose callers ask, answer and read the result in separate steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from tpsv.audio.decode import load_audio, load_channels
from tpsv.cohort.references import no_references
from tpsv.decision.reasons import Decision, Reason
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.evidence import measure
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS, Judge
from tpsv.engine.results import Verification
from tpsv.engine.voice import vectors_of
from tpsv.login.answers import Answers, HeardAnswer, JudgedAnswer, hear
from tpsv.login.stand_in import StandIn, impostor_score
from tpsv.scoring.utterance import AlignedUtterance, analyse_without_text
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.store.issuing import Login
from tpsv.store.records import FirstAnswer
from tpsv.store.tables.tickets import ChallengeStatus, ChallengeTicket, Issued, StreamEnd
from tpsv.text.language import built_in_messages
from tpsv.units import Samples, Seconds

MAX_PREPARED = 4

_STAND_IN_TAKES = sorted((Path(__file__).parents[1] / "demo" / "audio").glob("cori-enrol-*"))
_NO_MATCH = "That did not match. Say all of the words, and nothing else, in your usual voice."


@dataclass(frozen=True)
class ChallengeState:
    """Let the speaker in only if `accepted`. `enrolled` is false if nobody has the name."""

    id: str
    speaker: str
    enrolled: bool
    prompt: str
    expires: Seconds
    status: ChallengeStatus
    accepted: bool
    result: Verification | None
    stream: StreamEnd | None
    reference: str | None
    language: str | None


@dataclass(frozen=True)
class Verdict:
    """All that the person who spoke may learn: no score, and not which gate refused them.

    `advice` names the message, for a page that has its own words.
    """

    decision: Decision
    advice: str
    message: str


def verdict(result: Verification) -> Verdict:
    if result.decision is Decision.REJECT:
        told = built_in_messages(result.language).get("no_match", _NO_MATCH)
        return Verdict(result.decision, "no_match", told)
    return Verdict(result.decision, result.reason.value, result.message)


class Challenges:
    """A name that nobody has gets a challenge like any other, and can never pass it."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self._attempts = answers.store.attempts
        self._limits = answers.limits
        self._prepared: dict[tuple[str, str, bytes], HeardAnswer] = {}

    def issue(
        self,
        speaker: str,
        digits: int | None,
        actor: str,
        *,
        language: str | None = None,
        far: float | None = None,
        **terms: Any,
    ) -> Issued[ChallengeTicket]:
        """`language` is by default the speaker's. `far` can only be stricter than the usual.

        terms: the rest of `Attempts.issue`'s
        """
        self._answers.judge.stricter(far)
        language = self._answers.language_of(speaker, language)
        prompt = self._answers.draw_challenge(digits, language)
        return self._attempts.issue(
            speaker, prompt, self._limits, actor, digits=digits, language=language, far=far, **terms
        )

    def renew(self, ticket: ChallengeTicket) -> None:
        self._attempts.renew(ticket, self._answers.draw_challenge(*ticket.form), self._limits)

    def login(self, challenge_id: str) -> Login:
        return self._attempts.login(challenge_id, self._limits)

    def state(self, challenge_id: str) -> ChallengeState:
        ticket = self._attempts.ticket(challenge_id)
        return challenge_state(ticket, result_of(ticket))

    def prepare(self, ticket: ChallengeTicket, audio: bytes) -> None:
        """Do ahead of `answer` what needs no claimed voice. The store is not touched.

        An utterance keeps what its scorers compute, so it is scored against the stand-in. Every
        band is embedded, or the time that is left would tell of the speaker's enrolment.
        """
        model = self._answers.judge.model.speaking(ticket.language)
        heard = hear(model, load_channels(audio, max_seconds=MAX_ATTEMPT_SECONDS), ticket.prompt)
        measure(model, heard.test, self._stand_in, no_references)
        if isinstance(heard.test, AlignedUtterance) and heard.test.has_voice:
            for band in heard.test.spectrogram.bands:
                vectors_of(model, band, heard.test)
        self._prepared[ticket.id, ticket.prompt, audio] = heard
        if len(self._prepared) > MAX_PREPARED:
            del self._prepared[next(iter(self._prepared))]

    def answer(
        self, ticket: ChallengeTicket, audio: bytes, stream: StreamEnd | None = None
    ) -> Verification:
        """What cannot be decoded is no answer, and spends nothing.

        `stream` is how the audio's stream ended. The ticket keeps it, with the verdict's message.
        """
        prepared = self._prepared.pop((ticket.id, ticket.prompt, audio), None)
        heard = prepared or load_channels(audio, max_seconds=MAX_ATTEMPT_SECONDS)
        answers = self._answers
        judge = answers.judge.stricter(ticket.far, strict=ticket.strict).speaking(ticket.language)
        spent = self._attempts.spend_ticket(ticket, self._limits, judge.id)
        decide = answers.judge_answer if spent.owner else self._refuse
        judged = decide(
            heard, spent.prompt, spent.speaker, spent.first, judge=judge, keeps=ticket.learn
        )
        if stream and spent.ticket:
            told = replace(stream, message=verdict(judged.result).message)
            spent = replace(spent, ticket=msgspec.structs.replace(spent.ticket, stream=told))
        answers.settle(spent, judged, msgspec.json.encode(judged.result))
        return judged.result

    def warm_up(self) -> None:
        """Read the whole model now, so that the first answer takes no longer than the rest."""
        samples = load_audio(_STAND_IN_TAKES[0], max_seconds=MAX_ATTEMPT_SECONDS)
        stand_in = StandIn(self._stand_in, None)
        prompt = self._answers.draw_prompt(None, self._answers.judge.model.chosen_language(None))
        self._answers.judge_answer(samples, prompt, "nobody", None, stand_in)
        self._answers.screening.watchlist.refresh()

    def _refuse(
        self,
        answer: Samples | HeardAnswer,
        prompt: str,
        speaker: str,
        first: FirstAnswer | None,
        *,
        judge: Judge,
        keeps: bool,
    ) -> JudgedAnswer:
        """Takes as long as a real judgement, and asks for another try where that would."""
        answers, score = self._answers, None
        if answers.judge.unsure:
            score = impostor_score(
                answers.judge.model.voice_calibration, answers.store.name_hash(speaker)
            )
        stand_in = StandIn(self._stand_in, score)
        judged = answers.judge_answer(answer, prompt, speaker, first, stand_in, judge, keeps=keeps)
        result = judged.result
        passes_voice = result.reason in (Reason.OK, Reason.LIKELY_CLONE)
        reason = Reason.WRONG_SPEAKER if passes_voice else result.reason
        result = replace(
            result, decision=reason.decision, reason=reason, message=judge.message(reason)
        )
        result = replace(result, speaker_score=None, posterior_score=None, clone_score=None)
        return judged._replace(result=result)

    @cached_property
    def _stand_in(self) -> Voiceprint:
        """A synthetic voice, aligned with no text, so that it serves a model of any language."""
        takes = (load_audio(path, max_seconds=MAX_ATTEMPT_SECONDS) for path in _STAND_IN_TAKES)
        model = self._answers.judge.model
        analysed = (analyse_without_text(model.aligner, samples) for samples in takes)
        return build_voiceprint(model, [u for u in analysed if isinstance(u, AlignedUtterance)])


def result_of(ticket: ChallengeTicket) -> Verification | None:
    return msgspec.json.decode(ticket.result, type=Verification) if ticket.result else None


def challenge_state(ticket: ChallengeTicket, result: Verification | None) -> ChallengeState:
    return ChallengeState(
        ticket.id,
        ticket.speaker,
        ticket.enrolled,
        ticket.prompt,
        ticket.expires,
        "done" if result is not None else ticket.status,
        bool(result),
        result,
        ticket.stream,
        ticket.reference,
        ticket.language,
    )
