"""Furui and Matsui's experiment: one score for voice and words, by adaptation and normalisation.

The reference speakers are those whom the list enrols. Their likelihoods are to be summed over all
texts, so each is taken under that speaker's adapted models with the words left free.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from scipy.special import logsumexp

from tpsv.audio.recording import Band
from tpsv.errors import TpsvError
from tpsv.evaluation.results import NO_NORMALISATION
from tpsv.evaluation.runner import Runner
from tpsv.hmm.mixture import Gaussians, shares
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.model.model import Model
from tpsv.speaker.mixtures import Frames, Sentence, Statistics, TiedMixtures
from tpsv.units import Floats
from tpsv.verifier.adaptation import RELEVANCE
from tpsv.verifier.enrolment import hear_unchecked
from tpsv.verifier.speech import Attempt, Reading, Speech
from tpsv.verifier.takes import Take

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
    for place, outcome in runner.score(known, _Scorer(band, tuple(known.values()))):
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
    return TiedMixtures(tied.front_end, codebook, states.mean(axis=0), states, codebook.means)


@lru_cache(maxsize=1)
def _models(tied: TiedMixtures) -> tuple[TiedMixtures, ...]:
    return untie(tied), tied


@lru_cache(maxsize=1)
def _frames(speech: Speech, band: Band) -> list[tuple[TiedMixtures, Frames]]:
    """The same features under each adaptation's models."""
    untied, tied = _models(speech.model.stream(band).mixtures)
    frames = speech.frames(band)
    log_joint = untied.codebook.log_densities(frames.features) + np.log(untied.weights)
    free, log_likelihoods = shares(log_joint)
    own = replace(frames, shares=free, log_likelihood=float(log_likelihoods.mean()))
    return [(untied, own), (tied, frames)]


@lru_cache(maxsize=1)
def _sentences(reading: Reading, band: Band) -> list[Sentence]:
    classes = reading.alignment.classes[reading.speech.recording.active]
    return [models.sentence(frames, classes) for models, frames in _frames(reading.speech, band)]


def _widest_band(model: Model, _: str, takes: Sequence[Take]) -> Band | None:
    return next((reading.speech.bands[0] for reading in hear_unchecked(model, takes[:1])), None)


def _adapt(model: Model, band: Band, _: str, takes: Sequence[Take]) -> _Claimed:
    all_models = _models(model.stream(band).mixtures)
    totals = [
        Statistics(np.zeros_like(models.weights), np.zeros_like(models.soft_means))
        for models in all_models
    ]
    for reading in hear_unchecked(model, takes):
        for number, sentence in enumerate(_sentences(reading, band)):
            means = all_models[number].codebook.means
            totals[number] += Statistics.of(sentence.features, sentence.shares, means)
    return _Claimed(tuple(total.offsets(RELEVANCE) for total in totals))


@dataclass(frozen=True, eq=False)
class _Scorer:
    band: Band
    references: tuple[_Claimed, ...]

    def __call__(self, _: str, attempt: Attempt, claimed: _Claimed) -> Floats | float:
        """(adaptations, normalisations), each a log-likelihood a frame."""
        reading = attempt.reading
        if reading is None:
            return np.nan
        universal = reading.speech.frames(self.band)
        count = len(universal.features)
        rows = []
        for (models, frames), sentence, offsets, references in zip(
            _frames(reading.speech, self.band),
            _sentences(reading, self.band),
            claimed.offsets,
            _reference_likelihoods(self, reading.speech),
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
def _reference_likelihoods(scorer: _Scorer, speech: Speech) -> Floats:
    """(adaptations, references), a frame."""
    rows = []
    for number, (models, frames) in enumerate(_frames(speech, scorer.band)):
        free = Sentence(frames.features, frames.shares, text_term=0)
        terms = [models.speaker_term(free, each.offsets[number]) for each in scorer.references]
        rows.append(frames.log_likelihood + np.array(terms))
    return np.array(rows)
