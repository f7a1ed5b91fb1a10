"""tpsv for a script or a notebook. Every list of records goes into `pandas.DataFrame` as it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.audio.decode import AudioSource, load_audio
from tpsv.audio.degrade import CLEAN
from tpsv.corpus.pairs import read_any_trials
from tpsv.corpus.reader import read_corpus
from tpsv.engine.loading import judge_like_store
from tpsv.errors import TpsvError
from tpsv.evaluation import evaluate as evaluation
from tpsv.evaluation import one_trial
from tpsv.evaluation.metrics import Metrics, measure
from tpsv.evaluation.results import ScoredTrial
from tpsv.files import PathName
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.operations.explanation import Explanation, explain
from tpsv.studies import segments
from tpsv.studies.ranking import study
from tpsv.studies.ranking.method_names import Method
from tpsv.studies.split import Sessions
from tpsv.units import Floats, Seconds
from tpsv.verifier import Verifier

__all__ = ["adapted_hmm", "align", "evaluate", "explain", "explain_trial", "rank_phonemes"]


@dataclass(frozen=True)
class AlignedPhoneme:
    """`confidence` runs from 0 to 1."""

    phoneme: str
    word: str
    start: Seconds
    end: Seconds
    confidence: float


@dataclass(frozen=True)
class Evaluation:
    """`metrics` has the layout of metrics.json."""

    trials: list[ScoredTrial]
    metrics: Metrics


@dataclass(frozen=True)
class RankedPhoneme:
    """`eer` and its 95 % limits over speakers are in per cent. A thin one has too few tokens."""

    phoneme: str
    ipa: str
    group: str
    eer: float
    low: float
    high: float
    tokens: int
    speakers: int
    is_thin: bool


@dataclass(frozen=True)
class AdaptedState:
    """`shift` is how far the speaker moves its Gaussians: the root mean square, in deviations."""

    phoneme: str
    state: int
    stay_probability: float
    shift: float


@dataclass(frozen=True, eq=False)
class AdaptedHmm:
    """means, universal_means, variances: (gaussians, dimensions); weights: (states, gaussians)"""

    band: str
    states: list[AdaptedState]
    weights: Floats
    means: Floats
    universal_means: Floats
    variances: Floats


def align(
    audio: AudioSource,
    text: str,
    *,
    sample_rate: int | None = None,
    force: bool = False,
    model: PathName | None = None,
    lexicons: PathName | Sequence[PathName] = (),
) -> list[AlignedPhoneme]:
    """The phonemes of a recording. With `force`, also of one that fits its text badly."""
    loaded = judge_like_store(model, lexicons=lexicons).model
    samples = load_audio(audio, sample_rate, max_seconds=segments.MAX_ALIGNED_SECONDS)
    aligned = segments.align(loaded, loaded.language.transcribe_loosely(text), samples, force=force)
    ends = [word.end for word in aligned.words]
    return [
        AlignedPhoneme(
            each.label,
            aligned.words[np.searchsorted(ends, (each.start + each.end) / 2)].word,
            each.start,
            each.end,
            each.confidence,
        )
        for each in segments.aligned_phones(aligned)
    ]


def evaluate(
    trials: PathName,
    *,
    enroll_from: PathName | None = None,
    degrade: str = CLEAN,
    references: int | None = None,
    far: float | None = None,
    strict: bool = False,
    model: PathName | None = None,
    config: PathName | None = None,
    lexicons: PathName | Sequence[PathName] = (),
) -> Evaluation:
    """As `tpsv evaluate`, but it writes nothing."""
    judge, listed = (
        judge_like_store(model, config, far, lexicons),
        read_any_trials(trials, enroll_from),
    )
    scores = evaluation.evaluate(
        judge, listed, degrade=degrade, references=references, strict=strict
    )
    return Evaluation([*scores.rows()], measure(scores))


def explain_trial(
    trials: PathName,
    number: int,
    *,
    enroll_from: PathName | None = None,
    degrade: str = CLEAN,
    references: int | None = None,
    far: float | None = None,
    strict: bool = False,
    model: PathName | None = None,
    config: PathName | None = None,
    lexicons: PathName | Sequence[PathName] = (),
) -> Explanation | one_trial.Unscored:
    """Why the row whose `trial` is `number` got its decision from `evaluate`."""
    judge, listed = (
        judge_like_store(model, config, far, lexicons),
        read_any_trials(trials, enroll_from),
    )
    return one_trial.explain_trial(
        judge, listed, number, degrade=degrade, references=references, strict=strict
    )


def rank_phonemes(
    corpus: PathName,
    *,
    method: str = "vq",
    sessions: str = "same",
    degrade: str = CLEAN,
    seed: int = 0,
    model: PathName | None = None,
    lexicons: PathName | Sequence[PathName] = (),
) -> list[RankedPhoneme]:
    """As `tpsv phonemes`, the best first."""
    if method not in tuple(Method) or sessions not in tuple(Sessions):
        raise TpsvError(
            "bad_request",
            f"Give `method` as one of {', '.join(Method)}, and `sessions` as same or different.",
        )
    segmenter = segments.Segmenter(judge_like_store(model, lexicons=lexicons).model, degrade)
    found = study.rank_phonemes(
        read_corpus(corpus), segmenter, Method(method), Sessions(sessions), seed
    )
    return [
        RankedPhoneme(
            name,
            found.inventory[name].ipa,
            found.inventory[name].group,
            rate.eer,
            *(rate.bootstrap or (math.nan, math.nan)),
            rate.tokens,
            rate.speakers,
            rate.is_thin,
        )
        for name, rate in found.phonemes.items()
    ]


def adapted_hmm(verifier: Verifier, speaker: str) -> AdaptedHmm:
    """An enrolled speaker's phoneme HMMs, in the widest band that their enrolment fills."""
    voiceprint, phonemes = verifier.voiceprint(speaker), verifier.model.aligner.phonemes
    band = voiceprint.bands[0]
    mixtures, offsets = verifier.model.mixtures(band), voiceprint.voice(band).offsets
    codebook, weights = mixtures.codebook, mixtures.state_weights
    shifts = np.sqrt(weights @ (offsets**2 / codebook.variances).mean(axis=1))
    states = [
        AdaptedState(phonemes.symbols[phoneme], state, float(phonemes.stay[phoneme, state]), shift)
        for number, shift in enumerate(shifts.tolist())
        for phoneme, state in [divmod(number, STATES_PER_PHONEME)]
    ]
    arrays = weights, codebook.means + offsets, codebook.means, codebook.variances
    return AdaptedHmm(voiceprint.bands[0].value, states, *(each.copy() for each in arrays))
