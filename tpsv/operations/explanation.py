"""Why an answer got its decision: the evidence of each word and phoneme, and of the references."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from tpsv.audio.decode import AudioSource, load_channels
from tpsv.audio.spectrogram import Band, Spectrogram
from tpsv.cohort.lead import embedding_level, supervector_level
from tpsv.cohort.references import ReferenceSource
from tpsv.decision.calibration import CloneCalibration
from tpsv.decision.evidence import Gate
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.evidence import Measurement, weigh
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS, Judge
from tpsv.engine.results import Verification
from tpsv.engine.voice import VoiceMeasures
from tpsv.hmm.sentence import PAUSE
from tpsv.operations.cause import Case, cause_of, other_speech
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance, Times
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import Floats, Seconds
from tpsv.verifier import Verifier

UNNAMED = "another enrolled speaker"


@dataclass(frozen=True)
class Stretch:
    """A word or a phoneme. Each figure is a mean over its frames, in nats.

    voice, text_term: equation 1's two terms; None if none of its frames was scored for the voice
    fit: the log-likelihood of the prompt's sound less that of the best-fitting one
    """

    label: str
    word: str
    start: Seconds
    end: Seconds
    voice: float | None
    text_term: float | None
    fit: float


@dataclass(frozen=True)
class Likeness:
    """The answer's cosines with the claimed speaker and the references, and the impostor level."""

    measure: str
    claimed: float
    references: tuple[float, ...]
    level: float


@dataclass(frozen=True)
class Cue:
    """A cue to a clone: the answer's value, and what it is set beside.

    deviations: how far above the usual that puts it, in standard deviations of honest answers
    """

    value: float
    beside: float
    deviations: float


@dataclass(frozen=True)
class CloneCues:
    """The cosine beside this person's usual one, and the naturalness beside the enrolment's."""

    closeness: Cue
    naturalness: Cue


@dataclass(frozen=True, eq=False)
class Explanation:
    """What could not be had is None or empty: silence has no spectrogram, for one.

    cause: one sentence, which names the gate or check that decided and gives its evidence
    margins: by how much each gate passed, or failed if it is negative
    """

    speaker: str
    model: str
    result: Verification
    cause: str
    margins: Mapping[Gate, float]
    spectrogram: Spectrogram | None = None
    band: Band | None = None
    words: tuple[Stretch, ...] = ()
    phonemes: tuple[Stretch, ...] = ()
    speaker_term: float | None = None
    text_term: float | None = None
    likenesses: tuple[Likeness, ...] = ()
    cues: CloneCues | None = None
    other_speech: Times = ()


def explain(
    verifier: Verifier,
    speaker: str,
    audio: AudioSource,
    prompt: str,
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
    strict: bool = False,
    language: str | None = None,
    names: bool = False,
) -> Explanation:
    """As `verify` with a prompt would decide. Nothing is spent, counted or recorded.

    names: name another speaker who is closer. That identifies a voice, so it has to be asked for.
    """
    judge = verifier.judge.speaking(verifier.answers.language_of(speaker, language))
    judge, voiceprint = judge.stricter(strict=strict), verifier.voiceprint(speaker)
    samples = load_channels(audio, sample_rate, max_seconds=MAX_ATTEMPT_SECONDS, channel=channel)
    test = analyse_prompted(judge.model, samples, prompt)
    source = verifier.references.source(speaker)

    def name_of(owner: str) -> str:
        if not owner:
            return "a reference recording"
        return (names and verifier.store.name_of(owner)) or UNNAMED

    measured = weigh(judge.model, test, voiceprint, source)
    return explanation_of(judge, speaker, prompt, test, voiceprint, measured, source, name_of)


def explanation_of(
    judge: Judge,
    speaker: str,
    prompt: str,
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    measured: Measurement,
    source: ReferenceSource,
    name_of: Callable[[str], str],
) -> Explanation:
    """name_of: what to call a reference, given its owner in the pool"""
    model, voice = judge.model, measured.voice
    references = source(voice.band, voice.voice) if voice else None
    owners = [*compress(references.pool.owners, references.used)] if references else []
    if voice and voice.with_learned and voice.score(model) > voice.enrolment_score(model):
        voice = voice.with_learned
    case = Case(judge, speaker, voiceprint, test, measured, voice, lambda n: name_of(owners[n]))
    result = judge.verdict(prompt, test, measured)
    result = result if prompt else replace(result, text_score=None, posterior_score=None)
    decided = speaker, model.id, result, cause_of(result.reason, case), case.margins
    if not isinstance(test, AlignedUtterance):
        return Explanation(*decided, test.spectrogram if test else None)
    band, terms = voice.band if voice else None, np.full((2, len(test.voice_frames)), np.nan)
    if voice:
        scorer = model.hmm_scorer(voice.band)
        terms[:, test.voice_frames] = scorer.frame_terms(test, voice.voice.offsets)
    alignment, symbols = test.alignment, model.aligner.phonemes.symbols
    starts = alignment.phoneme_starts.tolist()
    phonemes = (
        _stretch(test, terms, symbols[alignment.phonemes[start]], slice(start, end))
        for start, end in zip(starts, [*starts[1:], len(alignment.nodes)], strict=True)
        if alignment.tokens[start] != PAUSE
    )
    words = (
        _stretch(test, terms, token.text, alignment.frames_of(number))
        for number, token in enumerate(test.transcript)
    )
    return Explanation(
        *decided,
        test.spectrogram,
        band,
        tuple(words),
        tuple(phonemes),
        _mean(terms[0]),
        _mean(terms[1]),
        _likenesses(voice) if voice else (),
        _cues(model.voice_calibration.clones, measured.columns()) if measured.clone else None,
        tuple(sorted([*other_speech(test), *test.background_talk])),
    )


def _stretch(test: AlignedUtterance, terms: Floats, label: str, frames: slice) -> Stretch:
    word = test.transcript[test.alignment.tokens[frames.start]].text
    voice, text_term = map(_mean, terms[:, frames])
    fit = float(test.alignment.fit[frames].mean())
    return Stretch(label, word, *test.spectrogram.times_of(frames), voice, text_term, fit)


def _mean(values: Floats) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))


def _cues(clones: CloneCalibration, measures: dict[str, float]) -> CloneCues:
    usual, enrolled = float(clones.usual_cosine(measures)), measures["enrolled_naturalness"]
    return CloneCues(
        Cue(measures["cosine"], usual, float(clones.closeness(measures))),
        Cue(measures["naturalness"], enrolled, float(clones.naturalness(measures))),
    )


def _likenesses(voice: VoiceMeasures) -> tuple[Likeness, ...]:
    return tuple(
        Likeness(name, cosines.claimed, tuple(cosines.references.tolist()), level(cosines))
        for name, cosines, level in (
            ("supervector", voice.supervector, supervector_level),
            ("embedding", voice.embedding, embedding_level),
        )
    )
