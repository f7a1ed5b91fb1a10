"""Why an answer got its decision: the evidence of each word and phoneme, and of the references."""

from dataclasses import dataclass

import numpy as np

from tpsv.audio.decode import AudioSource, load_channels
from tpsv.audio.spectrogram import Band, Spectrogram
from tpsv.cohort.lead import embedding_level, supervector_level
from tpsv.decision.calibration import CloneCalibration
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.evidence import measure
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS
from tpsv.engine.results import Verification
from tpsv.engine.voice import VoiceMeasures
from tpsv.hmm.sentence import PAUSE
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats, Seconds
from tpsv.verifier import Verifier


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
    """What could not be had is None or empty: silence has no spectrogram, for one."""

    speaker: str
    model: str
    result: Verification
    spectrogram: Spectrogram | None = None
    band: Band | None = None
    words: tuple[Stretch, ...] = ()
    phonemes: tuple[Stretch, ...] = ()
    speaker_term: float | None = None
    text_term: float | None = None
    likenesses: tuple[Likeness, ...] = ()
    cues: CloneCues | None = None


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
) -> Explanation:
    """As `verify` with a prompt would decide. Nothing is spent, counted or recorded."""
    judge = verifier.judge.speaking(verifier.answers.language_of(speaker, language))
    model, voiceprint = judge.model, verifier.voiceprint(speaker)
    samples = load_channels(audio, sample_rate, max_seconds=MAX_ATTEMPT_SECONDS, channel=channel)
    test, source = analyse_prompted(model, samples, prompt), verifier.references.source(speaker)
    result = judge.stricter(strict=strict).verify(prompt, test, voiceprint, source)
    if not isinstance(test, AlignedUtterance):
        return Explanation(speaker, model.id, result, test.spectrogram if test else None)
    measured = measure(model, test, voiceprint, source)
    voice = measured.voice
    if voice and voice.with_learned and voice.score(model) > voice.enrolment_score(model):
        voice = voice.with_learned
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
        speaker,
        model.id,
        result,
        test.spectrogram,
        band,
        tuple(words),
        tuple(phonemes),
        _mean(terms[0]),
        _mean(terms[1]),
        _likenesses(voice) if voice else (),
        _cues(model.voice_calibration.clones, measured.columns()) if measured.clone else None,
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
