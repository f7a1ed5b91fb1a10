"""Trains the speaker models of one band: the codebook, the states' weights, the voice space."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.utils.extmath import randomized_svd

from tpsv.audio.features import FrontEnd
from tpsv.audio.recording import Band, analyse
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.mixture import Gaussians, shares
from tpsv.parallel import batches, map_work
from tpsv.speaker.mixtures import SOFTENING, TiedMixtures
from tpsv.speaker.space import VoiceSpace
from tpsv.speaker.stream import Stream
from tpsv.text.language import Language
from tpsv.training.copies import Copy, copies_of, for_codebook, supervectors
from tpsv.training.gmm import fit_gmm
from tpsv.training.job import Job
from tpsv.training.labels import label
from tpsv.training.sizes import Chosen
from tpsv.training.stretches import Stretch
from tpsv.training.survey import Recorded, hours_of, transcribed
from tpsv.units import Floats

_STATE_WEIGHT_PRIOR = 50.0
"""The frames that the universal weights are worth to each state."""
_STATE_WEIGHT_HOURS = 1.5
_LEAST_ALIGNED_HOURS = 0.2
_COVARIANCE_FRAMES = 150_000
_BLOCK_FRAMES = 2000
_DIAGONAL_SHARE = 0.2
_SESSION_VARIANCE = 3e-4
"""An axis on which one voice varies by this much counts half."""


def train_stream(
    job: Job,
    aligner: Aligner,
    stretches: Sequence[Stretch],
    speech: Sequence[Recorded],
    band: Band,
    sizes: Chosen,
) -> Stream:
    seed, progress, front_end = job.seed, job.progress, job.request.recipe.bands[band].speaker
    random = np.random.default_rng(seed)
    copies = copies_of(stretches, job.request.recipe.speeds, band, seed)
    work = partial(_features, front_end)
    heard = map_work(work, for_codebook(copies, random), f"Codebook, {band} band", progress)
    mixtures, whitening = _fit_codebook(front_end, heard, sizes.speaker_gaussians, random)

    # Where there are no words to align, the network's likeliest states stand in.
    best = transcribed(speech) if hours_of(transcribed(speech)) >= _LEAST_ALIGNED_HOURS else speech
    some = best[:: math.ceil(hours_of(best) / _STATE_WEIGHT_HOURS)]
    count = partial(_state_counts, aligner, job.language, mixtures)
    counts = sum(map_work(count, batches(some), f"State weights, {band} band", progress))
    counts = (counts + _STATE_WEIGHT_PRIOR * mixtures.weights).astype(np.float32)
    mixtures = replace(mixtures, state_weights=counts / counts.sum(axis=1, keepdims=True))

    vectors, voices = supervectors(mixtures, whitening, copies, progress)
    return Stream(mixtures, fit_space(whitening, vectors, voices, sizes.axes))


def _fit_codebook(
    front_end: FrontEnd, heard: Iterable[Floats], size: int, random: np.random.Generator
) -> tuple[TiedMixtures, Floats]:
    """Mixtures whose states are all alike so far, and their whitening."""
    frames = np.concatenate(list(heard))
    codebook, weights = fit_gmm(frames, size, random)
    sample = frames[random.permutation(len(frames))[:_COVARIANCE_FRAMES]]
    whitening, soft_means = _whitening(front_end, codebook, weights, sample)
    return TiedMixtures(front_end, codebook, weights, weights[None], soft_means), whitening


def _features(front_end: FrontEnd, copy: Copy) -> Floats:
    recording = copy.record()
    if recording is None:
        return np.empty((0, front_end.size), np.float32)
    return front_end.features(recording.power, recording.active)[recording.active]


def _state_counts(
    aligner: Aligner, language: Language, mixtures: TiedMixtures, batch: Sequence[Recorded]
) -> Floats:
    """(classes, gaussians)"""
    one_hot = np.eye(aligner.phonemes.plain_states.size, dtype=np.float32)
    counts = np.zeros((len(one_hot), len(mixtures.weights)))
    for each in batch:
        samples, text = each.utterance.load(), each.utterance.text
        if text and (labelled := label(aligner, samples, language.transcribe(text))):
            recording, classes = labelled.recording, labelled.alignment.classes
        elif heard := analyse(samples):
            recording, classes = heard, aligner.hear(heard, []).network_fit.argmax(axis=0)
        else:
            continue
        counts += one_hot[classes[recording.active]].T @ mixtures.frames(recording).shares
    return counts


def _whitening(
    front_end: FrontEnd, codebook: Gaussians, weights: Floats, frames: Floats
) -> tuple[Floats, Floats]:
    """Each Gaussian's whitening matrix and mean, under the softened shares."""
    soft = np.empty((len(frames), len(weights)), np.float32)
    # All frames at once would need room for three such arrays.
    for start in range(0, len(frames), _BLOCK_FRAMES):
        block = slice(start, start + _BLOCK_FRAMES)
        log_joint = codebook.log_densities(frames[block]) + np.log(weights)
        soft[block] = shares(log_joint * SOFTENING)[0]
    means = soft.T @ frames / soft.sum(axis=0)[:, None]
    # Level and tilt say more about the room and the words than about the voice.
    ignored = [0, 1, front_end.cepstra, front_end.cepstra + front_end.deltas]
    matrices = []
    for share, mean, variance, weight in zip(
        soft.T, means, codebook.variances, weights, strict=True
    ):
        near = np.flatnonzero(share > 0.01)
        scaled = (frames[near] - mean) / np.sqrt(variance)
        prior = np.eye(len(mean))
        covariance = ((scaled.T * share[near]) @ scaled + 10 * prior) / (share[near].sum() + 10)
        diagonal = np.diag(np.diag(covariance))
        sizes, directions = np.linalg.eigh(covariance + _DIAGONAL_SHARE * (diagonal - covariance))
        matrix = (directions / np.sqrt(sizes)) @ directions.T / np.sqrt(variance)[:, None]
        matrices.append(np.delete(matrix, ignored, axis=1) * weight**0.25)
    return np.array(matrices, np.float32), means


def fit_space(whitening: Floats, vectors: Floats, voices: Sequence[str], size: int) -> VoiceSpace:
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
    space = VoiceSpace(whitening, centre, turned, shrinkage, cohort=along[:0])
    return replace(space, cohort=space.members(vectors))
