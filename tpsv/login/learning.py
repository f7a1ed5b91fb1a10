"""Adds answers that the caller has confirmed to a speaker's voiceprint."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from tpsv.audio.decode import load_audio
from tpsv.decision.reasons import Reason
from tpsv.engine.answer import analyse_answer
from tpsv.engine.enrolment.enrol import align_takes
from tpsv.engine.enrolment.same_voice import is_copy
from tpsv.engine.enrolment.takes import Take, TakeLabels, as_stored, from_store, to_store
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS, Judge
from tpsv.engine.learning import Learnable, check_confirmed
from tpsv.engine.results import Flag, LeftOut
from tpsv.engine.voice import channel_of
from tpsv.enrolled.voiceprints import read_voiceprint
from tpsv.errors import TpsvError
from tpsv.login.answers import Answers
from tpsv.login.freshness import with_answer
from tpsv.scoring.freshness.memory import heard_words
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.screening.flags import as_matches
from tpsv.store.learning import MAX_LEARNED_TAKES
from tpsv.store.records import LearnedTake
from tpsv.store.tables.audit import LOCAL
from tpsv.store.tables.tickets import ChallengeTicket
from tpsv.units import SAMPLE_RATE

_VETOES = ("watched_voice", "likely_clone")
_CODES = {"wrong_speaker": "different_speaker", **{each: each for each in _VETOES}}


@dataclass(frozen=True)
class Confirmation:
    """The answers that were added to the voiceprint, and why any others were not."""

    speaker: str
    learned: tuple[LearnedTake, ...]
    left_out: tuple[LeftOut, ...]


class Learning:
    """It spends no challenge, and changes no count of failures."""

    def __init__(self, answers: Answers) -> None:
        self._answers, self._store = answers, answers.store

    def confirm(self, challenge_id: str, actor: str) -> Confirmation:
        """Learn the answers that a challenge kept. They are gone afterwards, even if refused."""
        ticket = self._store.attempts.ticket(challenge_id)
        judge, kept = (
            self._answers.judge.speaking(ticket.language),
            self._store.learned.kept(ticket),
        )
        takes, replayed = [], []
        for number, each in enumerate(kept, 1):
            name, text = f"answer {number}", each.take.text
            samples = load_audio(each.take.audio, max_seconds=MAX_ATTEMPT_SECONDS)
            if each.is_heard_before:
                replayed.append(_left_out(name, Reason.HEARD_BEFORE))
            else:
                labels = TakeLabels(judge.model.language.transcribe(text))
                takes.append(Take(name, text, labels, samples))
        return self.learn(judge, ticket.speaker, takes, replayed, actor, ticket)

    def learn(
        self,
        judge: Judge,
        speaker: str,
        takes: Sequence[Take],
        left_out: Sequence[LeftOut] = (),
        actor: str = LOCAL,
        ticket: ChallengeTicket | None = None,
    ) -> Confirmation:
        """Raise unless one at least is learned. One watched voice or clone refuses them all."""
        _check_amount(takes)
        model, store, left_out = judge.model, self._store, [*left_out]
        info, voiceprint = store.speaker(speaker), read_voiceprint(model, store, speaker)
        known = [*store.takes(speaker), *store.learned.takes(speaker).values()]
        # Only a take of the same words can be a copy.
        alike = [each for each in known if each.text in {take.text for take in takes}]
        others = align_takes(model, from_store(model.language, alike))
        source, flags = self._answers.references.source(speaker), list[Flag]()
        usable: dict[Take, Learnable] = {}
        for take in map(as_stored, takes):
            test = next(analyse_answer(model, take.samples, [take.labels.transcript]))
            if watched := self._answers.screening.of_answer(test):
                flags += watched
                left_out.append(LeftOut(take.name, "It is like a watched voice.", "watched_voice"))
            elif isinstance(checked := check_confirmed(judge, test, voiceprint, source), Reason):
                left_out.append(_left_out(take.name, checked))
            elif any(is_copy(model, checked.take, other) for other in others):
                left_out.append(LeftOut(take.name, "It repeats another take.", "repeated"))
            else:
                usable[take] = checked
                others.append(checked.take)
        vetoes = [each for each in left_out if each.reason in _VETOES]
        if vetoes or not usable:
            refusal = _refusal(vetoes or left_out)
            store.learned.refuse(speaker, refusal.code, as_matches(flags), actor, ticket)
            raise refusal
        new = [
            (_described(each, ticket), to_store(_as_aligned(take, each.take)))
            for take, each in usable.items()
        ]
        words = [word for each in usable.values() for word in heard_words(each.take)]
        remember = partial(with_answer, words)
        added = store.learned.add(speaker, info.revision, new, remember, actor, ticket)
        read_voiceprint(model, store, speaker)  # So that their next login need not build it.
        return Confirmation(info.name, tuple(added), tuple(left_out))


def _check_amount(takes: Sequence[Take]) -> None:
    longest = max((len(take.samples) for take in takes), default=0) / SAMPLE_RATE
    if len(takes) > MAX_LEARNED_TAKES or longest > MAX_ATTEMPT_SECONDS:
        raise TpsvError(
            "too_long",
            f"Confirm at most {MAX_LEARNED_TAKES} recordings, of {MAX_ATTEMPT_SECONDS} s each.",
        )


def _as_aligned(take: Take, aligned: AlignedUtterance) -> Take:
    """Without any other speech that was set aside, which could be anybody's."""
    return replace(take, labels=TakeLabels(aligned.transcript), samples=aligned.samples)


def _described(checked: Learnable, ticket: ChallengeTicket | None) -> LearnedTake:
    """The store gives it its time."""
    about = checked.take.word_seconds, channel_of(checked.take), checked.speaker_score
    return LearnedTake(secrets.token_hex(8), 0.0, *about, ticket.reference if ticket else None)


def _left_out(name: str, reason: Reason) -> LeftOut:
    return LeftOut(name, reason.message, reason.value)


def _refusal(causes: Sequence[LeftOut]) -> TpsvError:
    code = next((_CODES[each.reason] for each in causes if each.reason in _CODES), "bad_take")
    why = "".join(f" Left out {each.take}: {each.why}" for each in causes)
    return TpsvError(code, f"Nothing was learned.{why}")
