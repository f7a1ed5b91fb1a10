"""Chooses the speakers and syllables of a listening experiment, and the order to play them in."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

import numpy as np

from tpsv.corpus.labels import read_spellings
from tpsv.corpus.problems import Problem, reporting
from tpsv.corpus.records import Corpus, Utterance
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, map_work, no_progress
from tpsv.studies.listening.pitch import closest_in_pitch, median_pitch
from tpsv.studies.listening.syllables import Syllable, normalise_level, syllables
from tpsv.studies.segments import Role, Segmenter, inventory_of
from tpsv.studies.split import Design, Sessions, Split, split_speakers
from tpsv.text.language import Language
from tpsv.text.phonemes import PHONEME_FILE, Phoneme
from tpsv.units import SAMPLE_RATE, Hertz, Samples

SPEAKERS = 8
SYLLABLES = 18
REPEATS = 3
VOWELS = ("a", "e", "i", "o", "u")
"""The paper's vowels, in IPA. A language's phonemes.toml says which of its own are nearest."""

_INTRODUCTION = 15 * SAMPLE_RATE


class Direction(StrEnum):
    FORWARD = "forward"
    REVERSED = "reversed"


@dataclass(frozen=True, eq=False)
class Stimulus:
    """Its `name` is a serial number, which does not reveal the speaker."""

    name: str
    direction: Direction
    syllable: Syllable

    @property
    def samples(self) -> Samples:
        return self.syllable.samples[:: 1 if self.direction is Direction.FORWARD else -1]


@dataclass(frozen=True, eq=False)
class Introduction:
    """Speech from which listeners learn a voice. No stimulus comes from its recordings."""

    name: str
    pitch: Hertz | None
    samples: Samples


@dataclass(frozen=True)
class ListeningOptions:
    """If `speakers` is empty, the speakers who are closest in pitch are chosen."""

    sessions: Sessions = Sessions.SAME
    seed: int = 0
    speakers: Sequence[str] = ()
    vowels: Sequence[str] = VOWELS


@dataclass(frozen=True, eq=False)
class Experiment:
    """`paper_vowels` gives, by symbol, which of `VOWELS` a vowel stands for."""

    corpus: Path
    design: Design
    vowels: tuple[str, ...]
    paper_vowels: dict[str, str]
    voices: tuple[Introduction, ...]
    stimuli: tuple[Stimulus, ...]
    playlist: tuple[Stimulus, ...]
    problems: tuple[Problem, ...]


def design_experiment(
    corpus: Corpus,
    segmenter: Segmenter,
    choices: ListeningOptions,
    progress: Progress = no_progress,
) -> Experiment:
    language, inventory = segmenter.model.language, inventory_of(segmenter.model)
    vowels = _checked_vowels(choices.vowels, language, inventory)
    problems = list(corpus.problems)
    splits = split_speakers(corpus, choices.sessions, choices.seed, problems.append)
    chosen = set(choices.speakers) or set(_alike(segmenter, splits, progress))
    _check_speakers(chosen, splits)
    work = partial(_collect, segmenter, vowels, inventory)
    voices, found = [], []
    for voice, own, skipped in map_work(
        work, [split for split in splits if split.speaker in chosen], "Cutting", progress
    ):
        voices.append(voice)
        found += own
        problems += skipped
    if len({syllable.speaker for syllable in found}) < 2:
        raise TpsvError(
            "too_little_speech",
            "Fewer than two speakers have a syllable to cut. Run `tpsv corpus check`.",
        )
    stimuli, playlist = _shuffled(found, random.Random(choices.seed))
    symbol = read_spellings(language.folder, language.phonemes).symbol
    return Experiment(
        corpus=corpus.path,
        design=Design(choices.sessions, segmenter.degrade, choices.seed),
        vowels=vowels,
        paper_vowels={nearest: vowel for vowel in VOWELS if (nearest := symbol(vowel))},
        voices=tuple(voices),
        stimuli=stimuli,
        playlist=playlist,
        problems=tuple(problems),
    )


def _checked_vowels(
    written: Sequence[str], language: Language, inventory: dict[str, Phoneme]
) -> tuple[str, ...]:
    """Convert the vowels to the lexicon's symbols, from any spelling that a TextGrid may have."""
    known = [symbol for symbol, phoneme in inventory.items() if phoneme.is_vowel]
    if not known:
        raise TpsvError(
            "bad_request",
            f"To cut syllables, give each phoneme its group in {language.folder / PHONEME_FILE}, "
            'as in `phonemes.a = { group = "vowels" }`.',
        )
    spellings = read_spellings(language.folder, language.phonemes)
    symbols = {vowel: spellings.symbol(vowel) or "" for vowel in written}
    if unknown := [vowel for vowel, symbol in symbols.items() if symbol not in known]:
        raise TpsvError(
            "bad_request",
            f"There is no vowel {unknown[0]!r}. Give --vowel for each, out of {' '.join(known)}.",
        )
    return tuple(dict.fromkeys(symbols.values()))


def _check_speakers(chosen: set[str], splits: Sequence[Split]) -> None:
    if missing := chosen - {split.speaker for split in splits}:
        raise TpsvError(
            "unknown_speaker",
            f"The corpus has no speaker {min(missing)!r} with recordings enough for these "
            "--sessions. Check the name.",
        )
    if len(chosen) < 2:
        raise TpsvError(
            "too_few_speakers", "Listeners need two or more voices. Give --speaker for each."
        )


def _alike(segmenter: Segmenter, splits: Sequence[Split], progress: Progress) -> list[str]:
    pitches = map_work(partial(_pitch, segmenter), splits, "Measuring pitch", progress)
    pitch_of = {split.speaker: own for split, own in zip(splits, pitches, strict=True) if own}
    return closest_in_pitch(pitch_of, {split.speaker: split.sex for split in splits}, SPEAKERS)


def _pitch(segmenter: Segmenter, split: Split) -> Hertz | None:
    return _introduce(segmenter, split, [])[0].pitch


def _introduce(
    segmenter: Segmenter, split: Split, problems: list[Problem]
) -> tuple[Introduction, list[Utterance]]:
    samples, used = np.zeros(0, np.float32), []
    for utterance in split.training:
        if len(samples) >= _INTRODUCTION:
            break
        with reporting(utterance.id, problems.append):
            samples = np.concatenate([samples, utterance.load()[: 2 * _INTRODUCTION]])
            used.append(utterance)
    heard = normalise_level(segmenter.degraded(samples, Role.TRAINING))
    return Introduction(split.speaker, median_pitch(samples), heard), used


def _collect(
    segmenter: Segmenter, vowels: Sequence[str], inventory: dict[str, Phoneme], split: Split
) -> tuple[Introduction, list[Syllable], list[Problem]]:
    """Aligns only until every vowel has its syllables."""
    problems: list[Problem] = []
    voice, used = _introduce(segmenter, split, problems)
    found, wanted = [], Counter(dict.fromkeys(vowels, SYLLABLES))
    for spoken in segmenter.gather(split.remaining_tests(used), Role.TEST, problems.append):
        for syllable in syllables(spoken, vowels, inventory):
            if wanted[syllable.vowel]:
                wanted[syllable.vowel] -= 1
                found.append(syllable)
        if not wanted.total():
            break
    return voice, found, problems


def _shuffled(
    found: Sequence[Syllable], draw: random.Random
) -> tuple[tuple[Stimulus, ...], tuple[Stimulus, ...]]:
    """The stimuli, and a playlist of three rounds in each direction, forward first."""
    pairs = [(direction, syllable) for direction in Direction for syllable in found]
    draw.shuffle(pairs)
    stimuli = tuple(Stimulus(f"s{number:04d}", *pair) for number, pair in enumerate(pairs, 1))
    playlist = []
    for direction in Direction:
        block = [stimulus for stimulus in stimuli if stimulus.direction is direction]
        for _ in range(REPEATS):
            playlist += draw.sample(block, len(block))
    return stimuli, tuple(playlist)
