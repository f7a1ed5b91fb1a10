"""Makes a trial list of a transcribed corpus."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np

from tpsv.corpus.manifest import find_table
from tpsv.corpus.problems import Problem, refuse_problems
from tpsv.corpus.records import Utterance
from tpsv.corpus.trials import EnrolmentRow, Kind, Trial, TrialList, read_trial_list
from tpsv.errors import TpsvError
from tpsv.text.language import Language
from tpsv.training.data.sources import read_source
from tpsv.training.recipe import Source

_ENROLMENT_WORDS = 60
_TESTS_A_SPEAKER = 6
_TESTS_IN_ALL = 320
"""Few speakers give more tests each, up to this."""
_IMPOSTORS_A_TEST = 25
_REPLAYS_A_TEST = 2


def read_trials(data: Path, source: Source, language: Language, seed: int) -> TrialList:
    """A trial list as it is, or one made of a corpus."""
    path = data / source.path
    if path.is_dir() and find_table(path, "trials"):
        return read_trial_list(path)
    problems: list[Problem] = []
    utterances = read_source(data, source, problems.append)
    refuse_problems("bad_corpus", problems)
    return make_trial_list(path, utterances, language, seed)


def make_trial_list(
    folder: Path, utterances: Sequence[Utterance], language: Language, seed: int
) -> TrialList:
    """Genuine attempts, impostors of the same sex, replays and attempts one word off."""
    if any(each.start or each.end for each in utterances):
        raise TpsvError("bad_corpus", f"Trials need whole recordings. Cut those of {folder}.")
    random = np.random.default_rng(seed)
    own = defaultdict(list)
    for each in utterances:
        if _is_sayable(language, each.text):
            own[each.speaker].append(each)
    enrolments: list[EnrolmentRow] = []
    tests: list[Utterance] = []
    for speaker, spoken in own.items():
        if len(spoken) < 2:
            continue
        # Enrolment from the first sessions and tests from the last, where there are several.
        order = [spoken[place] for place in random.permutation(len(spoken))]
        order.sort(key=lambda utterance: utterance.session or "")
        words = accumulate(len(_words(utterance)) for utterance in order)
        takes = min(1 + sum(count < _ENROLMENT_WORDS for count in words), 2 * len(order) // 3)
        enrolments += (
            EnrolmentRow(speaker, str(each.path), each.path, each.text or "")
            for each in order[:takes]
        )
        tests += order[takes:][-max(_TESTS_A_SPEAKER, _TESTS_IN_ALL // len(own)) :]
    sex_of = {each.speaker: each.sex for each in tests if each.sex}
    trials = tuple(trial for test in tests for trial in _trials_of(test, tests, random))
    speaker_of = {each.path: each.speaker for each in tests}
    return TrialList(folder, tuple(enrolments), trials, sex_of, speaker_of)


def speakers_of(trial_list: TrialList) -> set[str]:
    return {row.speaker for row in trial_list.enrolments} | set(trial_list.speaker_of.values())


def _trials_of(
    test: Utterance, tests: Sequence[Utterance], random: np.random.Generator
) -> Iterator[Trial]:
    def trial(speaker: str, words: Sequence[str], kind: Kind) -> Trial:
        return Trial(speaker, str(test.path), test.path, " ".join(words), kind)

    said = _words(test)
    yield trial(test.speaker, said, Kind.TARGET_CORRECT)
    rest = [each for each in tests if each.speaker != test.speaker]
    alike = sorted({each.speaker for each in [e for e in rest if e.sex == test.sex] or rest})
    for place in random.permutation(len(alike))[:_IMPOSTORS_A_TEST]:
        yield trial(alike[place], said, Kind.IMPOSTOR_CORRECT)

    others = [_words(tests[place]) for place in random.permutation(len(tests))]
    others = [words for words in others if words != said]
    others.sort(key=lambda words: abs(len(words) - len(said)))
    for words in others[:_REPLAYS_A_TEST]:
        yield trial(test.speaker, words, Kind.TARGET_WRONG)
    # The longest word, since a change to "a" or "the" often cannot be heard.
    changed = max(range(len(said)), key=lambda place: len(said[place]))
    rivals = (max(words, key=len) for words in others)
    if rival := next((word for word in rivals if word[:2] != said[changed][:2]), None):
        yield trial(test.speaker, [*said[:changed], rival, *said[changed + 1 :]], Kind.TARGET_NEAR)


def _is_sayable(language: Language, text: str | None) -> bool:
    try:
        return bool(language.transcribe(text or ""))
    except TpsvError:
        return False


def _words(utterance: Utterance) -> list[str]:
    return (utterance.text or "").split()
