"""Table 2: identification for each duration of training and of test. It needs no transcripts."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tpsv.audio.degrade import degradation
from tpsv.baselines.covariance import FullGaussians, Measure
from tpsv.corpus.problems import Problem
from tpsv.corpus.records import Corpus
from tpsv.parallel import Progress, map_work, no_progress
from tpsv.studies.second_order.identification import (
    Accuracy,
    EnrolledSpeaker,
    accuracies,
    concatenate,
    count_correct,
    cut_tests,
    no_tests,
    train_references,
)
from tpsv.studies.split import Design
from tpsv.units import FRAME_RATE, Ints

TEST_SECONDS = (10, 6, 3, 2, 1)
TESTS_A_SPEAKER = 20


@dataclass(frozen=True, eq=False)
class DurationStudy:
    """cells: by seconds of training and of test; empty where the corpus gave no test"""

    corpus: Path
    design: Design
    speakers: tuple[str, ...]
    cells: dict[tuple[int, int], dict[Measure, Accuracy]]
    problems: tuple[Problem, ...]


def study_duration(
    corpus: Corpus, design: Design, progress: Progress = no_progress
) -> DurationStudy:
    problems = list(corpus.problems)
    trained = train_references(corpus, design, problems.append, progress)
    work = partial(_test, design.degrade, trained.references)
    counts = []
    for own, skipped in map_work(work, trained.speakers, "Testing", progress):
        counts.append(own)
        problems += skipped
    cells = {cell: accuracies([own[cell] for own in counts]) for cell in counts[0]}
    if not any(cells.values()):
        raise no_tests(problems)
    speakers = tuple(speaker.name for speaker in trained.speakers)
    return DurationStudy(corpus.path, design, speakers, cells, tuple(problems))


def _test(
    degrade: str, references: dict[int, FullGaussians], speaker: EnrolledSpeaker
) -> tuple[dict[tuple[int, int], Ints], list[Problem]]:
    problems: list[Problem] = []
    enough = TESTS_A_SPEAKER * max(TEST_SECONDS)
    vectors, _ = concatenate(speaker.tests, degradation(degrade).test, enough, problems.append)
    counts = {}
    for seconds in TEST_SECONDS:
        tests = cut_tests(vectors[: TESTS_A_SPEAKER * seconds * FRAME_RATE], seconds)
        for training, own in references.items():
            counts[training, seconds] = count_correct(own, tests, speaker.place)
    return counts, problems
