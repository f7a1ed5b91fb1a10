"""Makes a seeded trial list of a corpus."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TypeAlias

import numpy as np

from tpsv.corpus.records import Utterance
from tpsv.corpus.trials import EnrolmentRow, Kind, Trial, TrialList
from tpsv.errors import TpsvError
from tpsv.text.language import Language

_ENROLMENT_WORDS = 60
# A recording with no text is taken to hold a sentence of so many.
_USUAL_WORDS = 10
# Sessions are kept apart only if the first gives an enrolment at least this long.
_LEAST_WORDS = 30
_TESTS_A_SPEAKER = 6
_TESTS_IN_ALL = 320
"""Few speakers give more tests each, up to this."""
_IMPOSTORS_A_TEST = 25
_REPLAYS_A_TEST = 2
_PROMPTS_CONSIDERED = 1000


_Sieve: TypeAlias = Callable[[Sequence[Utterance]], Sequence[Utterance]]


def make_trial_list(
    folder: Path, utterances: Sequence[Utterance], seed: int, usable: _Sieve = list
) -> TrialList:
    """Trials of every kind but spoofs, with impostors of the same sex. Wrong words need texts.

    usable: gives those of some recordings that may be tests
    """
    random, own = np.random.default_rng(seed), defaultdict(list)
    for each in utterances:
        own[each.speaker].append(each)
    enrolments: list[EnrolmentRow] = []
    offered = {}
    for speaker, spoken in own.items():
        if len(spoken) > 1:
            takes, offered[speaker] = _divided(
                [spoken[place] for place in random.permutation(len(spoken))]
            )
            enrolments += (EnrolmentRow(speaker, str(u.path), u.path, u.text or "") for u in takes)
    tests = _chosen(offered, max(_TESTS_A_SPEAKER, _TESTS_IN_ALL // (len(own) or 1)), usable)
    sex_of = {each.speaker: each.sex for each in tests if each.sex}
    trials = tuple(trial for test in tests for trial in _trials_of(test, tests, random))
    speaker_of = {each.path: each.speaker for each in tests}
    return TrialList(folder, tuple(enrolments), trials, sex_of, speaker_of)


def is_sayable(language: Language, text: str | None) -> bool:
    try:
        return bool(language.transcribe(text or ""))
    except TpsvError:
        return False


def _divided(spoken: list[Utterance]) -> tuple[list[Utterance], list[Utterance]]:
    """Takes from the first sessions, and tests from other sessions where there are any."""
    spoken.sort(key=lambda utterance: utterance.session or "")
    earlier = [each for each in spoken if each.session != spoken[-1].session]
    is_apart = sum(map(_length, earlier)) >= _LEAST_WORDS
    offered = earlier if is_apart else spoken[: 2 * len(spoken) // 3]
    takes = offered[: 1 + sum(n < _ENROLMENT_WORDS for n in accumulate(map(_length, offered)))]
    used = {each.session for each in takes} if is_apart else ()
    return takes, [each for each in spoken[len(takes) :] if each.session not in used]


def _chosen(offered: dict[str, list[Utterance]], count: int, usable: _Sieve) -> list[Utterance]:
    """Each speaker's last so many that are usable. No more are listened to than that takes."""
    chosen: dict[str, list[Utterance]] = {speaker: [] for speaker in offered}
    while candidates := [
        rest.pop()
        for speaker, rest in offered.items()
        for _ in range(min(count - len(chosen[speaker]), len(rest)))
    ]:
        for each in usable(candidates):
            chosen[each.speaker].insert(0, each)
    return [each for own in chosen.values() for each in own]


def _trials_of(
    test: Utterance, tests: Sequence[Utterance], random: np.random.Generator
) -> Iterator[Trial]:
    def trial(speaker: str, words: Sequence[str], kind: Kind) -> Trial:
        return Trial(speaker, str(test.path), test.path, " ".join(words), kind)

    said = _words(test)
    yield trial(test.speaker, said, Kind.TARGET_CORRECT)
    rest = [each for each in tests if each.speaker != test.speaker]
    alike = sorted({each.speaker for each in [e for e in rest if e.sex == test.sex] or rest})
    claimed = [alike[place] for place in random.permutation(len(alike))[:_IMPOSTORS_A_TEST]]
    for speaker in claimed:
        yield trial(speaker, said, Kind.IMPOSTOR_CORRECT)
    if not said:
        return

    others = [_words(tests[n]) for n in random.permutation(len(tests))[:_PROMPTS_CONSIDERED]]
    others = [words for words in others if words != said]
    others.sort(key=lambda words: abs(len(words) - len(said)))
    for words in others[:_REPLAYS_A_TEST]:
        yield trial(test.speaker, words, Kind.TARGET_WRONG)
    if claimed and others:
        yield trial(claimed[0], others[0], Kind.IMPOSTOR_WRONG)
    # The longest word, since a change to "a" or "the" often cannot be heard.
    changed = max(range(len(said)), key=lambda place: len(said[place]))
    rivals = (max(words, key=len) for words in others)
    if rival := next((word for word in rivals if word[:2] != said[changed][:2]), None):
        yield trial(test.speaker, [*said[:changed], rival, *said[changed + 1 :]], Kind.TARGET_NEAR)


def _length(utterance: Utterance) -> int:
    return len(_words(utterance)) or _USUAL_WORDS


def _words(utterance: Utterance) -> list[str]:
    return (utterance.text or "").split()
