"""Draws a login's prompt, judges the answer to it, and records the outcome."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tpsv.audio.decode import encode_flac
from tpsv.decision.policy import Policy
from tpsv.decision.reasons import Reason
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.effectiveness import best_sentence
from tpsv.engine.judge import Judge
from tpsv.engine.results import Verification
from tpsv.enrolled.references import StoredReferences
from tpsv.enrolled.voiceprints import read_voiceprint
from tpsv.errors import TpsvError
from tpsv.login.freshness import StoredMemories, with_answer
from tpsv.login.stand_in import StandIn
from tpsv.model.model import Model
from tpsv.scoring.freshness.memory import (
    HeardWord,
    heard_words,
    is_heard_before,
    memory_of,
    pack,
    unpack,
)
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.screening.flags import Screening, as_matches
from tpsv.store.answering import SpentChallenge
from tpsv.store.records import FirstAnswer, KeptAnswer, Limits, Scores, StoredTake
from tpsv.store.store import Store
from tpsv.units import Samples

MIN_CHALLENGE_DIGITS = 8


class HeardAnswer(NamedTuple):
    """What is found in an answer without knowing whose voice is claimed."""

    test: AnalysedUtterance | None
    words: list[HeardWord]


class JudgedAnswer(NamedTuple):
    """A result, with the fingerprints and any pending first answer to save."""

    result: Verification
    remember: Callable[[bytes | None], bytes]
    first: FirstAnswer | None
    kept: KeptAnswer | None = None


class Answers:
    """The steps that a challenge takes, whether the library or the service asks it."""

    def __init__(
        self, judge: Judge, store: Store, references: StoredReferences, screening: Screening
    ) -> None:
        self.judge, self.store, self.limits = judge, store, limits_of(judge.policy)
        self.references, self.screening = references, screening
        self.memories = StoredMemories(judge.model, store)

    def language_of(self, speaker: str, named: str | None) -> str | None:
        """The code of the `named` one, or else of the speaker's."""
        model = self.judge.model
        if named is not None:
            return model.built_in(named)
        known = self.store.likely_language(speaker, model.chosen_language(None))
        # A trained model has one language, whichever model enrolled them.
        return known if known in model.languages else None

    def draw_prompt(self, digits: int | None, language: str | None = None) -> str:
        words, draws = self.judge.model.speaking(language).language, self.judge.policy.prompt_draws
        return best_sentence(words, draws) if digits is None else words.digits(digits)

    def draw_challenge(self, digits: int | None, language: str | None = None) -> str:
        if digits is not None and digits < MIN_CHALLENGE_DIGITS:
            raise TpsvError(
                "bad_digit_count",
                f"A challenge of {digits} digits is too easy to have recorded. "
                f"Ask for at least {MIN_CHALLENGE_DIGITS}.",
            )
        return self.draw_prompt(digits, language)

    def judge_answer(
        self,
        answer: Samples | HeardAnswer,
        prompt: str,
        speaker: str,
        first: FirstAnswer | None = None,
        stand_in: StandIn | None = None,
        judge: Judge | None = None,
        *,
        keeps: bool = False,
    ) -> JudgedAnswer:
        """Nothing is spent, counted or remembered.

        `first` is the login's first answer, if this is its second. `stand_in` serves for an
        unknown name. `judge` is this login's, if it is stricter than the usual or has another
        language. With `keeps`, the answer's sound is to be saved until it can be confirmed.
        """
        judge = judge or self.judge
        model = judge.model
        voiceprint = (
            stand_in.voiceprint if stand_in else read_voiceprint(model, self.store, speaker)
        )
        memory = self.memories.stand_in(speaker) if stand_in else self.memories.of(speaker)
        first_words = unpack(first.fingerprints if first else None)
        test, words = answer if isinstance(answer, HeardAnswer) else hear(model, answer, prompt)
        is_reused = is_heard_before(words, memory + first_words)
        result = judge.verify_in_login(
            prompt,
            test,
            voiceprint,
            self.references.source(speaker),
            is_heard_before=is_reused,
            first_score=first.speaker_score if first else None,
            stand_in_score=stand_in.speaker_score if stand_in else None,
        )
        result, waiting, kept = replace(result, flags=self.screening.of_answer(test)), None, None
        if result.reason is Reason.SECOND_ANSWER and result.speaker_score is not None:
            heard, lifetime = pack(memory_of(words)), judge.policy.second_answer_seconds
            waiting = FirstAnswer(judge.id, result.speaker_score, heard, lifetime)
        if keeps and isinstance(test, AlignedUtterance):
            kept = KeptAnswer(StoredTake(prompt, encode_flac(test.samples)), is_reused)
        return JudgedAnswer(result, partial(with_answer, words, first=first_words), waiting, kept)

    def settle(
        self, spent: SpentChallenge, judged: JudgedAnswer, packed: bytes | None = None
    ) -> None:
        """`packed` is the result as its ticket is to keep it."""
        result, remember, first, kept = judged
        decided, matches = (result.decision, result.reason, packed), as_matches(result.flags)
        gates = {gate.value: pair for gate, pair in result.gates().items()}
        scores = Scores(self.judge.model.id, result.channel, gates)
        self.store.attempts.settle(spent, *decided, remember, first, matches, scores, kept)


def hear(model: Model, samples: Samples, prompt: str) -> HeardAnswer:
    test = analyse_prompted(model, samples, prompt)
    return HeardAnswer(test, heard_words(test) if isinstance(test, AlignedUtterance) else [])


def limits_of(policy: Policy) -> Limits:
    return Limits(
        policy.challenge_seconds,
        policy.challenges_per_hour,
        policy.max_failures,
        policy.lockout_seconds,
    )
