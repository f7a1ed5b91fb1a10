"""Furui and Matsui's experiment: one score for voice and words, by adaptation and normalisation.

The reference speakers are those whom the list enrols. Their likelihoods are to be summed over all
texts, so each is taken under that speaker's adapted models with the words left free.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import scipy

from tpsv.audio.spectrogram import Band
from tpsv.engine.enrolment.enrol import align_takes
from tpsv.engine.enrolment.takes import Take
from tpsv.errors import TpsvError
from tpsv.evaluation.results import NO_NORMALISATION
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim
from tpsv.hmm.mixture import Gaussians, posteriors
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voice.mixtures import FrameFeatures, SentencePosteriors, Statistics, TiedMixtures
from tpsv.units import Floats

ADAPTATIONS = ("per-phoneme", "tied-mixture")
NORMALISATIONS = (
    NO_NORMALISATION,
    "likelihood ratio",
    "a posteriori",
    "universal GMM",
    "registered speakers' GMM",
)
_POOLED_FRAMES = 100_000
_FRAMES_A_GAUSSIAN = 100
_MOST_GAUSSIANS = 512
_EM_PASSES = 15
_GAUSSIANS_A_PHONEME = 32


@dataclass(frozen=True, eq=False)
class _Claimed:
    """offsets: for each adaptation, (gaussians, dimensions); features: (frames, dimensions)"""

    offsets: tuple[Floats, ...]
    features: Floats | None
    place: int = 0


def score_methods(runner: Runner) -> dict[tuple[str, str], Floats]:
    """Every method is scored in one band, the widest that most enrolment takes fill."""
    widest, _ = runner.enrol(partial(_widest_band, runner.model))
    band = max(runner.model.bands, key=list(widest.values()).count)
    adapted, _ = runner.enrol(partial(_adapt, runner.model, band))
    known = {
        name: _Claimed(each.offsets, None, n) for n, (name, each) in enumerate(adapted.items())
    }
    pooled = [each.features for each in adapted.values() if each.features is not None]
    scores = np.full((len(runner.trial_list.trials), len(ADAPTATIONS), len(NORMALISATIONS)), np.nan)
    scorer = _Scorer(runner.model, band, tuple(known.values()), _registered_gmm(pooled))
    for place, outcome in runner.score(known, scorer):
        if not isinstance(outcome, TpsvError):
            scores[place] = outcome
    return {
        (adaptation, normalisation): scores[:, row, column]
        for row, adaptation in enumerate(ADAPTATIONS)
        for column, normalisation in enumerate(NORMALISATIONS)
    }


def _registered_gmm(enrolments: Sequence[Floats]) -> tuple[Gaussians, Floats] | None:
    """Trained on all the enrolments' frames, as in the paper. With its log weights."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    if not enrolments:
        return None
    frames = np.concatenate(enrolments)
    frames = frames[:: math.ceil(len(frames) / _POOLED_FRAMES)]
    size = min(max(len(frames) // _FRAMES_A_GAUSSIAN, 1), _MOST_GAUSSIANS)
    scale = frames.std(axis=0)
    gmm = GaussianMixture(
        size,
        covariance_type="diag",
        reg_covar=0.01,
        max_iter=_EM_PASSES,
        init_params="random_from_data",
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        gmm.fit(frames / scale)
    return Gaussians(gmm.means_ * scale, gmm.covariances_ * scale**2), np.log(gmm.weights_)


def untie(tied: TiedMixtures) -> TiedMixtures:
    """Give each phoneme its own copies of its heaviest Gaussians, which only its frames adapt."""
    by_phoneme = tied.state_weights.reshape(-1, STATES_PER_PHONEME, len(tied.weights))
    own = np.argsort(-by_phoneme.sum(axis=1))[:, :_GAUSSIANS_A_PHONEME]
    weights = np.zeros((len(own), STATES_PER_PHONEME, *own.shape), np.float32)
    for phoneme, gaussians in enumerate(own):
        weights[phoneme, :, phoneme] = by_phoneme[phoneme][:, gaussians]
    states = weights.reshape(-1, own.size)
    states /= states.sum(axis=1, keepdims=True)
    copies = own.ravel()
    codebook = Gaussians(tied.codebook.means[copies], tied.codebook.variances[copies])
    return TiedMixtures(
        tied.front_end, codebook, states.mean(axis=0), states, codebook.means, tied.softening
    )


@lru_cache(maxsize=1)
def _models(tied: TiedMixtures) -> tuple[TiedMixtures, ...]:
    return untie(tied), tied


@lru_cache(maxsize=1)
def _frames(
    models: TiedMixtures, frames: FrameFeatures
) -> list[tuple[TiedMixtures, FrameFeatures]]:
    """The same features under each adaptation's models."""
    untied, tied = _models(models)
    log_joint = untied.codebook.log_densities(frames.features) + np.log(untied.weights)
    free, log_likelihoods = posteriors(log_joint)
    own = replace(frames, posteriors=free, log_likelihood=float(log_likelihoods.mean()))
    return [(untied, own), (tied, frames)]


@lru_cache(maxsize=1)
def _sentences(models: TiedMixtures, utterance: AlignedUtterance) -> list[SentencePosteriors]:
    classes = utterance.alignment.classes[utterance.voice_frames]
    variants = _frames(models, models.frames_of(utterance))
    return [mixtures.sentence(frames, classes) for mixtures, frames in variants]


def _widest_band(model: Model, _: str, takes: Sequence[Take]) -> Band | None:
    widest = (take.spectrogram.bands[0] for take in align_takes(model, takes[:1]))
    return next((band for each in widest for band in each.among(model.bands)), None)


def _adapt(model: Model, band: Band, _: str, takes: Sequence[Take]) -> _Claimed:
    models = model.mixtures(band)
    variants = _models(models)
    totals = [Statistics(np.zeros_like(m.weights), np.zeros_like(m.soft_means)) for m in variants]
    features = []
    for take in align_takes(model, takes):
        features.append(models.frames_of(take).features)
        for number, sentence in enumerate(_sentences(models, take)):
            means = variants[number].codebook.means
            totals[number] += Statistics.of(sentence.features, sentence.posteriors, means)
    relevance = model.description.constants.hmm_relevance
    return _Claimed(
        tuple(total.offsets(relevance) for total in totals),
        np.concatenate(features) if features else None,
    )


@dataclass(frozen=True, eq=False)
class _Scorer:
    model: Model
    band: Band
    references: tuple[_Claimed, ...]
    registered: tuple[Gaussians, Floats] | None

    @property
    def models(self) -> TiedMixtures:
        return self.model.mixtures(self.band)

    def __call__(
        self, test: AnalysedUtterance | None, claimed: _Claimed, _: Claim
    ) -> Floats | float:
        """(adaptations, normalisations), each a log-likelihood a frame."""
        if not (isinstance(test, AlignedUtterance) and test.has_voice):
            return np.nan
        universal = self.models.frames_of(test)
        count = len(universal.features)
        rows = []
        for (models, frames), sentence, offsets, references in zip(
            _frames(self.models, universal),
            _sentences(self.models, test),
            claimed.offsets,
            _reference_likelihoods(self, universal),
            strict=True,
        ):
            own = frames.log_likelihood + sentence.text_term
            own += models.speaker_term(sentence, offsets)
            others = np.delete(references, claimed.place)
            ratio = scipy.special.logsumexp(others * count) / count if len(others) else np.nan
            posterior = scipy.special.logsumexp(references * count) / count
            by_gmm = universal.log_likelihood, _registered_likelihood(self, universal)
            rows.append(own - np.array([0, ratio, posterior, *by_gmm]))
        return np.array(rows)


@lru_cache(maxsize=1)
def _reference_likelihoods(scorer: _Scorer, universal: FrameFeatures) -> Floats:
    """(adaptations, references), a frame."""
    rows = []
    for number, (models, frames) in enumerate(_frames(scorer.models, universal)):
        free = SentencePosteriors(frames.features, frames.posteriors, text_term=0)
        terms = [models.speaker_term(free, each.offsets[number]) for each in scorer.references]
        rows.append(frames.log_likelihood + np.array(terms))
    return np.array(rows)


@lru_cache(maxsize=1)
def _registered_likelihood(scorer: _Scorer, frames: FrameFeatures) -> float:
    if scorer.registered is None:
        return np.nan
    gaussians, log_weights = scorer.registered
    return float(posteriors(gaussians.log_densities(frames.features) + log_weights)[1].mean())
