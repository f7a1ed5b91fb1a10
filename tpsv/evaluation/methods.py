"""Furui and Matsui's experiment: one score for voice and words, by adaptation and normalisation.

The reference speakers are those whom the list enrols. Their likelihoods are to be summed over all
texts, so each is taken under that speaker's adapted models with the words left free.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from scipy.special import logsumexp

from tpsv.audio.spectrogram import Band
from tpsv.errors import TpsvError
from tpsv.evaluation.references import Claim
from tpsv.evaluation.results import NO_NORMALISATION
from tpsv.evaluation.runner import Runner
from tpsv.hmm.mixture import Gaussians, posteriors
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voice.mixtures import FrameFeatures, SentencePosteriors, Statistics, TiedMixtures
from tpsv.scoring.voice.models import SpeakerModels
from tpsv.units import Floats
from tpsv.verifier.enrolment.enrol import align_takes
from tpsv.verifier.enrolment.takes import Take

ADAPTATIONS = ("per-phoneme", "tied-mixture")
NORMALISATIONS = (NO_NORMALISATION, "likelihood ratio", "a posteriori", "universal GMM")
_GAUSSIANS_A_PHONEME = 32


@dataclass(frozen=True, eq=False)
class _Claimed:
    """offsets: for each adaptation, (gaussians, dimensions)"""

    offsets: tuple[Floats, ...]
    place: int = 0


def score_methods(runner: Runner) -> dict[tuple[str, str], Floats]:
    """Every method is scored in one band, the widest that most enrolment takes fill."""
    widest, _ = runner.enrol(partial(_widest_band, runner.model))
    band = max(runner.model.bands, key=list(widest.values()).count)
    adapted, _ = runner.enrol(partial(_adapt, runner.model, band))
    known = {name: replace(each, place=n) for n, (name, each) in enumerate(adapted.items())}
    scores = np.full((len(runner.trial_list.trials), len(ADAPTATIONS), len(NORMALISATIONS)), np.nan)
    for place, outcome in runner.score(known, _Scorer(runner.model, band, tuple(known.values()))):
        if not isinstance(outcome, TpsvError):
            scores[place] = outcome
    return {
        (adaptation, normalisation): scores[:, row, column]
        for row, adaptation in enumerate(ADAPTATIONS)
        for column, normalisation in enumerate(NORMALISATIONS)
    }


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
    models: SpeakerModels, frames: FrameFeatures
) -> list[tuple[TiedMixtures, FrameFeatures]]:
    """The same features under each adaptation's models."""
    untied, tied = _models(models.mixtures)
    log_joint = untied.codebook.log_densities(frames.features) + np.log(untied.weights)
    free, log_likelihoods = posteriors(log_joint)
    own = replace(frames, posteriors=free, log_likelihood=float(log_likelihoods.mean()))
    return [(untied, own), (tied, frames)]


@lru_cache(maxsize=1)
def _sentences(models: SpeakerModels, utterance: AlignedUtterance) -> list[SentencePosteriors]:
    classes = utterance.alignment.classes[utterance.voice_frames]
    variants = _frames(models, models.frames(utterance))
    return [mixtures.sentence(frames, classes) for mixtures, frames in variants]


def _widest_band(model: Model, _: str, takes: Sequence[Take]) -> Band | None:
    return next((model.bands_of(t.spectrogram)[0] for t in align_takes(model, takes[:1])), None)


def _adapt(model: Model, band: Band, _: str, takes: Sequence[Take]) -> _Claimed:
    models = model.speaker_models(band)
    variants = _models(models.mixtures)
    totals = [Statistics(np.zeros_like(m.weights), np.zeros_like(m.soft_means)) for m in variants]
    for take in align_takes(model, takes):
        for number, sentence in enumerate(_sentences(models, take)):
            means = variants[number].codebook.means
            totals[number] += Statistics.of(sentence.features, sentence.posteriors, means)
    relevance = model.description.constants.hmm_relevance
    return _Claimed(tuple(total.offsets(relevance) for total in totals))


@dataclass(frozen=True, eq=False)
class _Scorer:
    model: Model
    band: Band
    references: tuple[_Claimed, ...]

    @property
    def models(self) -> SpeakerModels:
        return self.model.speaker_models(self.band)

    def __call__(
        self, test: AnalysedUtterance | None, claimed: _Claimed, _: Claim
    ) -> Floats | float:
        """(adaptations, normalisations), each a log-likelihood a frame."""
        if not (isinstance(test, AlignedUtterance) and test.has_voice):
            return np.nan
        universal = self.models.frames(test)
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
            ratio = logsumexp(others * count) / count if len(others) else np.nan
            posterior = logsumexp(references * count) / count
            rows.append(own - np.array([0, ratio, posterior, universal.log_likelihood]))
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
