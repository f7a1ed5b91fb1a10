"""Tables 3 and 4: identification from 1 s of one phonetic class, or of one phoneme."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tpsv.baselines.covariance import FullGaussians, Measure, spectral_vectors
from tpsv.corpus.problems import Problem
from tpsv.corpus.records import Corpus
from tpsv.model.model import Model
from tpsv.parallel import Progress, map_work, no_progress
from tpsv.studies.second_order.identification import (
    Accuracy,
    EnrolledSpeaker,
    accuracies,
    count_correct,
    cut_tests,
    no_tests,
    train_references,
)
from tpsv.studies.segments import MIN_CONFIDENCE, Phone, Role, Segmenter, inventory_of
from tpsv.studies.split import Design
from tpsv.text.phonemes import Phoneme
from tpsv.units import FRAME_RATE, Ints, Mask

WIDENING_FRAMES = 5
TEST_SPEECH_SECONDS = 75
"""The test speech of each speaker. The paper had 165 s, of which its aligner rejected 55 %."""

PhonemeClass = frozenset[str]


@dataclass(frozen=True, eq=False)
class Content:
    """`purity` is the share of the test frames that lie inside the sounds themselves."""

    accuracies: dict[Measure, Accuracy]
    purity: float | None


@dataclass(frozen=True, eq=False)
class ContentStudy:
    corpus: Path
    design: Design
    speakers: tuple[str, ...]
    training_seconds: int
    classes: dict[str, Content]
    phonemes: dict[str, Content]
    inventory: dict[str, Phoneme]
    unsure_share: float
    """The fraction of the aligned phonemes that were dropped as unsure."""
    problems: tuple[Problem, ...]


def study_content(
    corpus: Corpus,
    design: Design,
    model: Model,
    tier: str | None = None,
    progress: Progress = no_progress,
) -> ContentStudy:
    problems, inventory = list(corpus.problems), inventory_of(model)
    classes = phonetic_classes(inventory)
    phonemes = {symbol: frozenset([symbol]) for symbol in inventory}
    trained = train_references(corpus, design, problems.append, progress)
    seconds = max(trained.references)
    work = partial(
        _test,
        Segmenter(model, design.degrade, tier),
        trained.references[seconds],
        {*classes.values(), *phonemes.values()},
    )
    tested = list(map_work(work, trained.speakers, "Aligning and testing", progress))
    problems += (problem for own in tested for problem in own.problems)
    by_class = {name: _content(tested, sounds) for name, sounds in classes.items()}
    if not any(content.accuracies for content in by_class.values()):
        raise no_tests(problems)
    return ContentStudy(
        corpus.path,
        design,
        tuple(speaker.name for speaker in trained.speakers),
        seconds,
        by_class,
        {symbol: _content(tested, sounds) for symbol, sounds in phonemes.items()},
        inventory,
        float(np.concatenate([own.unsure for own in tested]).mean()),
        tuple(problems),
    )


def phonetic_classes(inventory: Mapping[str, Phoneme]) -> dict[str, PhonemeClass]:
    """Build the paper's ten classes from the groups. Affricates count only as consonants.

    With no groups there is only the class of all phonemes.
    """

    def of(*groups: str) -> PhonemeClass:
        return frozenset(symbol for symbol, each in inventory.items() if each.group in groups)

    grouped = frozenset(inventory) - of("")
    if not grouped:
        return {"all": frozenset(inventory)}
    vowels = frozenset(symbol for symbol, each in inventory.items() if each.is_vowel)
    consonants = grouped - vowels
    return {
        "all": frozenset(inventory),
        "vowels": vowels,
        "oral vowels": of("vowels"),
        "nasal vowels": of("nasal vowels"),
        "consonants": consonants,
        "non-nasal consonants": consonants - of("nasals"),
        "nasal consonants": of("nasals"),
        "stop consonants": of("stops"),
        "fricatives": of("fricatives"),
        "liquids and glides": of("approximants"),
    }


def frames_of(phones: Sequence[Phone], sounds: PhonemeClass, frames: int, widening: int) -> Mask:
    """Mask the frames of these sounds, with `widening` more frames on each side."""
    chosen = np.zeros(frames, bool)
    for phone in phones:
        if phone.label in sounds and phone.confidence >= MIN_CONFIDENCE:
            first, last = round(phone.start * FRAME_RATE), round(phone.end * FRAME_RATE)
            chosen[max(first - widening, 0) : last + widening] = True
    return chosen


@dataclass(frozen=True, eq=False)
class _Tested:
    counts: dict[PhonemeClass, Ints]
    frames: Counter[PhonemeClass]
    own_frames: Counter[PhonemeClass]
    unsure: Mask
    problems: list[Problem]


def _test(
    segmenter: Segmenter,
    references: FullGaussians,
    selections: set[PhonemeClass],
    speaker: EnrolledSpeaker,
) -> _Tested:
    problems: list[Problem] = []
    gathered = segmenter.gather(speaker.tests, Role.TEST, problems.append, TEST_SPEECH_SECONDS)
    spoken = [(spectral_vectors(each.samples), each.phones) for each in gathered]
    unsure = np.array(
        [phone.confidence < MIN_CONFIDENCE for _, own in spoken for phone in own], bool
    )
    tested = _Tested({}, Counter(), Counter(), unsure, problems)
    for sounds in selections:
        parts = []
        for vectors, phones in spoken:
            parts.append(vectors[frames_of(phones, sounds, len(vectors), WIDENING_FRAMES)])
            tested.frames[sounds] += len(parts[-1])
            tested.own_frames[sounds] += int(frames_of(phones, sounds, len(vectors), 0).sum())
        tests = cut_tests(np.concatenate(parts), 1) if parts else None
        tested.counts[sounds] = count_correct(references, tests, speaker.place)
    return tested


def _content(tested: Sequence[_Tested], sounds: PhonemeClass) -> Content:
    frames = sum(own.frames[sounds] for own in tested)
    purity = sum(own.own_frames[sounds] for own in tested) / frames if frames else None
    return Content(accuracies([own.counts[sounds] for own in tested]), purity)
