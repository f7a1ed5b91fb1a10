from dataclasses import replace

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from tpsv.audio.spectrogram import Band
from tpsv.hmm.sentence import sentence_hmm
from tpsv.hmm.viterbi import viterbi
from tpsv.model.folder import Inventory, read_phonemes, write_phonemes
from tpsv.text.transcript import Token, Word
from tpsv.training.acoustic.reestimation import (
    VARIANCE_FLOOR,
    Counts,
    flat_models,
    reestimate,
    split,
)
from tpsv.training.recipe import read_recipe

INVENTORY = Inventory(read_recipe().bands[Band.WIDE].phonemes, ("a", "ʃ", "ɔ̃", "never", "SIL"), 4)
TRUE_MEANS = np.random.default_rng(0).normal(0, 2.5, (15, 4))
TRUE_STAY = 0.75


def sentence(random):
    """Phonemes between two pauses, their states, and frames drawn from the true HMMs."""
    said = [4, *random.integers(0, 3, 5), 4]
    states = (3 * np.array(said)[:, None] + np.arange(3)).ravel()
    classes = states.repeat(1 + random.poisson(TRUE_STAY / (1 - TRUE_STAY), len(states)))
    frames = random.normal(TRUE_MEANS[classes], 1).astype(np.float32)
    word = Word("word", (tuple(INVENTORY.symbols[each] for each in said[1:-1]),))
    return (Token("word", ((word,),)),), states, classes, frames


@pytest.fixture(scope="module")
def speech():
    random = np.random.default_rng(1)
    return [sentence(random) for _ in range(150)]


@pytest.fixture(scope="module")
def frames(speech):
    return np.concatenate([each[3] for each in speech])


@pytest.fixture(scope="module")
def classes(speech):
    return np.concatenate([each[2] for each in speech])


def trained(frames, classes):
    flat = flat_models(INVENTORY, frames)
    return reestimate(flat, Counts.of(flat, frames, classes), in_context=False)


def test_a_flat_start_finds_the_true_hmms_and_the_likelihood_never_falls(speech, frames, classes):
    even = [states[np.arange(len(own)) * len(states) // len(own)] for _, states, own, _ in speech]
    models, totals = trained(frames, np.concatenate(even)), []
    for _ in range(7):
        hmms = [sentence_hmm(models, each[0]) for each in speech]
        scores = [models.log_likelihoods(each[3], np.arange(15)) for each in speech]
        paths = [viterbi(hmm.graph, own, hmm.states) for hmm, own in zip(hmms, scores, strict=True)]
        found = np.concatenate([h.classes[p[0]] for h, p in zip(hmms, paths, strict=True)])
        totals.append(sum(path[1] for path in paths) / len(frames))
        models = reestimate(models, Counts.of(models, frames, found), in_context=False)

    assert np.diff(totals).min() > -1e-3 and totals[-1] > totals[0] + 0.3
    assert (found == classes).mean() > 0.95
    heard = [0, 1, 2, 4]
    assert np.abs(models.means[heard, 0] - TRUE_MEANS.reshape(5, 3, 4)[heard]).max() < 0.25
    assert np.abs(models.stay[heard] - TRUE_STAY).max() < 0.06


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_states_update_is_scikit_learns():
    random = np.random.default_rng(2)
    means, weights = random.normal(0, 2, (3, 4)), np.array([0.2, 0.3, 0.5])
    frames = random.normal(means[random.integers(0, 3, 30_000)] + 0.4, 1.2).astype(np.float32)
    flat = flat_models(INVENTORY, frames)
    models = replace(
        flat,
        means=np.broadcast_to(means, flat.means.shape),
        variances=np.ones_like(flat.variances),
        weights=np.broadcast_to(weights, flat.weights.shape),
    )
    oracle = GaussianMixture(
        3,
        covariance_type="diag",
        max_iter=1,
        means_init=means,
        weights_init=weights,
        precisions_init=np.ones((3, 4)),
    ).fit(frames)

    counts = Counts.of(models, frames, np.zeros(len(frames), int))
    updated = reestimate(models, counts, in_context=False)

    assert counts.log_likelihood / counts.frames == pytest.approx(oracle.lower_bound_, abs=1e-3)
    assert updated.means[0, 0] == pytest.approx(oracle.means_, abs=0.01)
    assert updated.variances[0, 0] == pytest.approx(oracle.covariances_, abs=0.02)
    assert updated.weights[0, 0] == pytest.approx(oracle.weights_, abs=0.002)


def test_a_phoneme_that_never_varies_or_never_occurs_still_scores(frames, classes):
    frames = np.where((classes // 3 == 1)[:, None], 0, frames).astype(np.float32)
    models = trained(frames, classes)
    assert models.variances[1, 0] == pytest.approx(
        np.tile(VARIANCE_FLOOR * frames.var(axis=0), (3, 1)), rel=1e-3
    )
    assert models.means[3, 0, 0] == pytest.approx(frames.mean(axis=0), abs=1e-3)
    assert np.isfinite(models.log_likelihoods(100 * frames, np.arange(15))).all()


def test_contexts_learn_what_a_neighbour_does_to_a_phoneme(frames, classes, tmp_path):
    """After ʃ, the first state of a is moved far away."""
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    before = np.roll(classes[starts], 1).repeat(np.diff(starts, append=len(classes)))
    frames = frames + np.float32(6) * ((classes == 0) & (before == 5))[:, None]
    models = split(trained(frames, classes), np.random.default_rng(0))
    for _ in range(12):
        models = reestimate(models, Counts.of(models, frames, classes), in_context=True)
    write_phonemes(tmp_path / "phonemes.npz", models)
    models = read_phonemes(tmp_path / "phonemes.npz", INVENTORY)

    after_sh, after_pause, after_unheard = models.context_states[0, 0, [1, 4, 3], 0, 0]
    usual_and_moved = (TRUE_MEANS[0] + [[0], [6]]).astype(np.float32)
    gain = np.subtract(*models.log_likelihoods(usual_and_moved, np.array([after_sh, after_pause])))
    assert gain[0] < -2 and gain[1] > 2
    assert after_unheard == models.plain_states[0, 0]
    assert models.weights.sum(axis=2) == pytest.approx(1, abs=1e-5)
