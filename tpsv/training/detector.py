"""Trains the built-in detector of synthesis, by linear discriminant analysis.

It takes the direction from synthetic to real speech, and discounts whatever varies among real
people, recordings and channels. A classifier with more freedom learns to tell the corpora apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

import numpy as np
from scipy import fft, ndimage, signal

from tpsv.audio.degrade import FAMILIES, RealSounds
from tpsv.audio.spectrogram import Band, analyse
from tpsv.corpus.records import Utterance
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, map_batched
from tpsv.scoring.clones.detector import ModulationDetector, modulation
from tpsv.training.data.augment import random_channel
from tpsv.units import SAMPLE_RATE, Floats, Samples

T = TypeVar("T")

_SPEAKERS_A_CORPUS, _RECORDINGS_A_SPEAKER, _RECORDINGS_A_CORPUS = 150, 3, 400
_SECONDS, _LEAST_FRAMES = 5, 80
_CHANNEL_SHARE, _BETWEEN_SPEAKERS, _SHRINKAGE = 1 / 3, 1.5, 0.05
_RESYNTHESIS_WEIGHT = 0.7
_STFT = signal.ShortTimeFFT(np.hanning(512), 128, SAMPLE_RATE)
_ENVELOPE_CEPSTRA, _SMOOTHING_FRAMES = 30, 1.1


@dataclass(frozen=True, eq=False)
class _Versions:
    """One recording's `modulation`. `degraded` has one row if its channel left no wide band."""

    recorded: Floats
    degraded: Floats
    smoothed: Floats | None


def train_detector(
    real: Sequence[Sequence[Utterance]],
    synthetic: Sequence[Sequence[Utterance]],
    sounds: RealSounds,
    seed: int,
    progress: Progress,
) -> ModulationDetector:
    """Both classes are given by corpus. The synthetic corpora count alike."""
    random = np.random.default_rng(seed)

    def some(items: Sequence[T], most: int) -> list[T]:
        return [items[place] for place in random.permutation(len(items))[:most]]

    speakers = [own for corpus in real for own in some(_speakers(corpus), _SPEAKERS_A_CORPUS)]
    chosen = [some(own, _RECORDINGS_A_SPEAKER) for own in speakers]
    corpora = [some(corpus, _RECORDINGS_A_CORPUS) for corpus in synthetic]
    read = partial(_read, sounds, seed)
    people = [*filter(None, map_batched(read, chosen, "Real speech", progress))]
    fakes = [*filter(None, map_batched(read, corpora, "Synthetic speech", progress))]
    if not fakes or sum(len(own) > 1 for own in people) < 2:
        raise TpsvError(
            "bad_corpus",
            "The detector needs wideband recordings: in [[synthetic]], and several from each of "
            "some speakers in [[voices]].",
        )
    return ModulationDetector(*(_discriminant(people, fakes, regions) for regions in (2, 1)))


def smoothed(samples: Samples) -> Samples:
    """Resynthesised with an envelope that moves as smoothly as a predicted one."""
    spectra = _STFT.stft(samples)
    cepstra = fft.dct(np.log(np.abs(spectra) + 1e-5 * np.abs(spectra).max()), axis=0)
    envelope = fft.idct(cepstra[:_ENVELOPE_CEPSTRA], n=len(spectra), axis=0)
    gains = np.exp(ndimage.gaussian_filter1d(envelope, _SMOOTHING_FRAMES) - envelope)
    return np.asarray(_STFT.istft(spectra * gains, k1=len(samples)), np.float32)


def _discriminant(
    people: Sequence[Sequence[_Versions]], fakes: Sequence[Sequence[_Versions]], regions: int
) -> Floats:
    def rows(own: Sequence[_Versions], *names: str) -> Floats:
        found = (getattr(each, name) for each in own for name in names)
        return np.array([each[:regions].ravel() for each in found if len(each) >= regions])

    def means(groups: Sequence[Sequence[_Versions]], *names: str) -> Floats:
        return np.array([rows(own, *names).mean(axis=0) for own in groups])

    def within_speakers(*names: str) -> Floats:
        deviations = np.vstack([(x := rows(own, *names)) - x.mean(axis=0) for own in people])
        return np.asarray(deviations.T @ deviations / (len(deviations) - len(people)))

    both, firsts = ("recorded", "degraded"), [own[:1] for own in people]
    to_real = means(people, *both).mean(axis=0) - means(fakes, *both).mean(axis=0)
    to_unsmoothed = (means(firsts, "recorded") - means(firsts, "smoothed")).mean(axis=0)
    voices, clean = means(people, "recorded"), within_speakers("recorded")
    nuisance = clean + _CHANNEL_SHARE * (within_speakers(*both) - clean)
    nuisance += _BETWEEN_SPEAKERS * np.cov(voices, rowvar=False)
    nuisance += _SHRINKAGE * np.diag(np.diag(nuisance))
    weights = np.linalg.solve(nuisance, to_real + _RESYNTHESIS_WEIGHT * to_unsmoothed)
    usual = voices.mean(axis=0) @ weights
    return np.asarray(np.r_[weights, -usual] / np.sqrt(weights @ clean @ weights))


def _speakers(corpus: Sequence[Utterance]) -> list[list[Utterance]]:
    name = attrgetter("speaker")
    return [[*own] for _, own in groupby(sorted(corpus, key=name), name)]


def _read(sounds: RealSounds, seed: int, utterances: Sequence[Utterance]) -> list[_Versions]:
    """Of those that are wide and long enough. Only the first is resynthesised, which is slow."""
    found: list[_Versions] = []
    for utterance in utterances:
        try:
            samples = utterance.opening(_SECONDS)
        except TpsvError:
            continue
        heard = analyse(samples)
        if heard is None or heard.band != Band.WIDE or heard.active.sum() < _LEAST_FRAMES:
            continue
        random = np.random.default_rng([seed, *utterance.id.encode()])
        degraded = analyse(random_channel(samples, random, sounds, FAMILIES)) or heard
        smooth = None if found else modulation(analyse(smoothed(samples)) or heard)
        on_channel = modulation(degraded)[: 2 if degraded.band == Band.WIDE else 1]
        found.append(_Versions(modulation(heard), on_channel, smooth))
    return found
