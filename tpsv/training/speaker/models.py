"""Trains the speaker models of one band: the codebook, the states' weights, the supervectors."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.utils.extmath import randomized_svd

from tpsv.audio.features import FrontEnd
from tpsv.audio.spectrogram import Band, analyse
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.mixture import Gaussians, posteriors
from tpsv.model.folder import Constants
from tpsv.parallel import batches, map_work
from tpsv.scoring.voice.mixtures import TiedMixtures
from tpsv.scoring.voice.space import SupervectorSpace
from tpsv.text.language import Language
from tpsv.training.data.labels import label
from tpsv.training.data.survey import UsableUtterance, hours_of, transcribed
from tpsv.training.gmm import fit_gmm
from tpsv.training.run import TrainingRun
from tpsv.training.speaker.copies import Copy, copies_of, for_codebook, supervectors
from tpsv.training.speaker.stretches import Stretch
from tpsv.units import Floats

_STATE_WEIGHT_PRIOR = 50.0
"""The relevance factor with which each state's weights are adapted from the universal ones."""
_STATE_WEIGHT_HOURS = 1.5
_LEAST_ALIGNED_HOURS = 0.2
_COVARIANCE_FRAMES = 150_000
_BLOCK_FRAMES = 2000
_DIAGONAL_SHARE = 0.2
_SESSION_VARIANCE = 3e-4
"""An axis with this much within-speaker variance is shrunk to half of its weight."""


def train_supervectors(
    run: TrainingRun, stretches: Sequence[Stretch], band: Band
) -> tuple[TiedMixtures, SupervectorSpace]:
    """The mixtures' states are all alike so far."""
    seed, progress, front_end = run.seed, run.progress, run.request.recipe.bands[band].speaker
    random, sizes = np.random.default_rng(seed), run.request.recipe.sizes
    copies = copies_of(run, stretches, run.request.recipe.speeds, band)
    work = partial(_features, front_end)
    heard = map_work(work, for_codebook(copies, random), f"Codebook, {band} band", progress)
    mixtures, whitening = _fit_codebook(
        front_end, heard, sizes.speaker_gaussians, run.constants.softening, random
    )
    vectors, voices = supervectors(run, mixtures, whitening, copies)
    return mixtures, fit_space(whitening, vectors, voices, sizes.axes, run.constants)


def with_state_weights(
    run: TrainingRun,
    aligner: Aligner,
    mixtures: TiedMixtures,
    speech: Sequence[UsableUtterance],
    band: Band,
) -> TiedMixtures:
    """The same codebook, with weights for each of this language's phoneme states."""
    # Where there are no words to align, the network's likeliest states stand in.
    best = transcribed(speech) if hours_of(transcribed(speech)) >= _LEAST_ALIGNED_HOURS else speech
    some = best[:: math.ceil(hours_of(best) / _STATE_WEIGHT_HOURS)]
    count = partial(_state_counts, aligner, run.language, mixtures)
    counts = sum(map_work(count, batches(some), f"State weights, {band} band", run.progress))
    counts = (counts + _STATE_WEIGHT_PRIOR * mixtures.weights).astype(np.float32)
    return replace(mixtures, state_weights=counts / counts.sum(axis=1, keepdims=True))


def _fit_codebook(
    front_end: FrontEnd,
    heard: Iterable[Floats],
    size: int,
    softening: float,
    random: np.random.Generator,
) -> tuple[TiedMixtures, Floats]:
    """Mixtures whose states are all alike so far, and their whitening."""
    frames = np.concatenate(list(heard))
    codebook, weights = fit_gmm(frames, size, random)
    sample = frames[random.permutation(len(frames))[:_COVARIANCE_FRAMES]]
    whitening, soft_means = _whitening(front_end, codebook, weights, sample, softening)
    return TiedMixtures(
        front_end, codebook, weights, weights[None], soft_means, softening
    ), whitening


def _features(front_end: FrontEnd, copy: Copy) -> Floats:
    spectrogram = copy.record()
    if spectrogram is None:
        return np.empty((0, front_end.size), np.float32)
    return front_end.features(spectrogram.power, spectrogram.active)[spectrogram.active]


def _state_counts(
    aligner: Aligner, language: Language, mixtures: TiedMixtures, batch: Sequence[UsableUtterance]
) -> Floats:
    """(classes, gaussians)"""
    one_hot = np.eye(aligner.phonemes.plain_states.size, dtype=np.float32)
    counts = np.zeros((len(one_hot), len(mixtures.weights)))
    for each in batch:
        samples, text = each.utterance.load(), each.utterance.text
        if text and (labelled := label(aligner, samples, language.transcribe_loosely(text))):
            spectrogram, classes = labelled.spectrogram, labelled.alignment.classes
            guessed = labelled.state_scores.network_fit.argmax(axis=0)
            classes = np.where(labelled.alignment.is_known, classes, guessed)
        elif heard := analyse(samples):
            spectrogram, classes = heard, aligner.score(heard, []).network_fit.argmax(axis=0)
        else:
            continue
        counts += one_hot[classes[spectrogram.active]].T @ mixtures.frames(spectrogram).posteriors
    return counts


def _whitening(
    front_end: FrontEnd, codebook: Gaussians, weights: Floats, frames: Floats, softening: float
) -> tuple[Floats, Floats]:
    """Each Gaussian's whitening matrix and mean, under the softened posteriors."""
    soft = np.empty((len(frames), len(weights)), np.float32)
    # All frames at once would need room for three such arrays.
    for start in range(0, len(frames), _BLOCK_FRAMES):
        block = slice(start, start + _BLOCK_FRAMES)
        log_joint = codebook.log_densities(frames[block]) + np.log(weights)
        soft[block] = posteriors(log_joint * np.float32(softening))[0]
    means = soft.T @ frames / soft.sum(axis=0)[:, None]
    # Level and tilt say more about the room and the words than about the voice.
    ignored = [0, 1, front_end.cepstra, front_end.cepstra + front_end.deltas]
    matrices = []
    for posterior, mean, variance, weight in zip(
        soft.T, means, codebook.variances, weights, strict=True
    ):
        near = np.flatnonzero(posterior > 0.01)
        scaled = (frames[near] - mean) / np.sqrt(variance)
        prior = np.eye(len(mean))
        covariance = ((scaled.T * posterior[near]) @ scaled + 10 * prior) / (
            posterior[near].sum() + 10
        )
        diagonal = np.diag(np.diag(covariance))
        sizes, directions = np.linalg.eigh(covariance + _DIAGONAL_SHARE * (diagonal - covariance))
        matrix = (directions / np.sqrt(sizes)) @ directions.T / np.sqrt(variance)[:, None]
        matrices.append(np.delete(matrix, ignored, axis=1) * weight**0.25)
    return np.array(matrices, np.float32), means


def fit_space(
    whitening: Floats, vectors: Floats, voices: Sequence[str], size: int, constants: Constants
) -> SupervectorSpace:
    """vectors: (copies, gaussians * dimensions), which are centred in place"""
    centre = vectors.mean(axis=0)
    vectors -= centre
    axes = randomized_svd(vectors, size, n_oversamples=64, n_iter=3, random_state=0)[2]
    along = vectors @ axes.T
    _, voice, copies = np.unique(voices, return_inverse=True, return_counts=True)
    own = np.zeros((len(copies), len(axes)), np.float32)
    np.add.at(own, voice, along / copies[voice, None])
    variances, rotation = np.linalg.eigh(np.cov(along - own[voice], rowvar=False))
    shrinkage = (1 + variances / _SESSION_VARIANCE) ** -0.5
    turned, shrinkage = (rotation.T @ axes).astype(np.float32), shrinkage.astype(np.float32)
    return SupervectorSpace(whitening, centre, turned, shrinkage, constants.supervector_relevance)
