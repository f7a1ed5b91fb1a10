"""A recording as the model hears it. What does not depend on the speaker is computed once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tpsv.audio.recording import Band, Recording, analyse
from tpsv.audio.trimming import without_far_sounds
from tpsv.corpus.textgrids import Segment
from tpsv.hmm.alignment import Alignment, Hearing
from tpsv.hmm.loop import free_transcript
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.hmm.sentence import PAUSE, SentenceHmm, sentence_hmm
from tpsv.hmm.word_order import has_swapped_words
from tpsv.hmm.wording import wording_measures
from tpsv.model.model import Model
from tpsv.speaker.mixtures import Frames, Sentence
from tpsv.speaker.space import Voice
from tpsv.speaker.voiceprint import Circumstances
from tpsv.text.transcript import Transcript
from tpsv.units import FRAME_RATE, Decibels, Floats, Ints, Samples, Seconds
from tpsv.verifier.results import WordScore

_CLEAN: Decibels = 45.0
"""Beyond this, cleaner is no better."""
# Breaths and hesitations stay under one of these.
_EXTRA_SECONDS = 1.0
_EXTRA_SHARE = 0.4
_ASIDE: Seconds = 0.05
"""Less speech than this in the pauses is the edge of a word."""
_SURELY_SPEECH = 0.95
"""The network gives a loud rumble up to 0.9, and nine frames of speech in ten more than this."""
_SYLLABLE_FRAMES = 14
"""A knock passes for speech too, but not for this long."""
# A cost, not a ban: a labelled phoneme may be shorter than its three states.
_STRAYING = -100.0
_SHORTEST_WORD: Seconds = 0.15
_STEADY_SOUND: Decibels = 5.0
"""Hiss and tones rise no further than this above their own quietest frames."""


@dataclass(frozen=True, eq=False)
class Speech:
    model: Model
    recording: Recording
    hearing: Hearing
    _frames: dict[Band, Frames] = field(default_factory=dict)
    _voices: dict[Band, Voice] = field(default_factory=dict)

    @cached_property
    def seconds(self) -> Seconds:
        return float(self.hearing.speech.sum()) / FRAME_RATE

    @property
    def holds_speech(self) -> bool:
        return self.seconds >= _SHORTEST_WORD and self.recording.snr >= _STEADY_SOUND

    @cached_property
    def bands(self) -> tuple[Band, ...]:
        """Those of the model's that the recording fills, the widest first."""
        filled = {Band.WIDE: tuple(Band), Band.NARROW: (Band.NARROW,), None: ()}
        return tuple(band for band in self.model.bands if band in filled[self.recording.band])

    def frames(self, band: Band) -> Frames:
        if band not in self._frames:
            self._frames[band] = self.model.stream(band).mixtures.frames(
                self.recording, self._emphasis()
            )
        return self._frames[band]

    def voice(self, band: Band) -> Voice:
        if band not in self._voices:
            self._voices[band] = self.model.stream(band).space.heard(self.frames(band).statistics)
        return self._voices[band]

    def _emphasis(self) -> Floats | None:
        weights = self.model.description.phoneme_weights
        if not weights:
            return None
        phonemes = self.hearing.network_fit.argmax(axis=0) // STATES_PER_PHONEME
        return np.asarray(np.array(weights, np.float32)[phonemes])


@dataclass(frozen=True, eq=False)
class Reading:
    """Speech aligned with one text."""

    speech: Speech
    transcript: Transcript
    hmm: SentenceHmm
    alignment: Alignment
    guide: Floats | float = 0.0
    """(classes, frames): what each frame costs that strays from a TextGrid."""
    _sentences: dict[Band, Sentence] = field(default_factory=dict)

    @cached_property
    def wording(self) -> dict[str, float]:
        return wording_measures(self.speech.hearing, self.alignment)

    @cached_property
    def seconds(self) -> Seconds:
        return float((self.alignment.tokens != PAUSE).sum()) / FRAME_RATE

    @cached_property
    def _speech_in_pauses(self) -> Seconds:
        is_speech = self.speech.hearing.speech > _SURELY_SPEECH
        return float(is_speech[self.alignment.tokens == PAUSE].sum()) / FRAME_RATE

    @property
    def has_stray_speech(self) -> bool:
        """Any at all, where the text has only pauses."""
        return self._speech_in_pauses > _ASIDE

    @property
    def has_extra_speech(self) -> bool:
        """More than an honest reader's hesitations."""
        return self._speech_in_pauses > max(_EXTRA_SECONDS, _EXTRA_SHARE * self.seconds)

    @cached_property
    def has_swapped_words(self) -> bool:
        models, hearing = self.speech.model.aligner.phonemes, self.speech.hearing
        return has_swapped_words(models, self.transcript, hearing, self.alignment)

    def words_alone(self) -> "Reading":
        """The same reading, with no voice heard in its pauses."""
        speech = self.speech
        active = speech.recording.active & (self.alignment.tokens != PAUSE)
        alone = Speech(speech.model, replace(speech.recording, active=active), speech.hearing)
        return replace(self, speech=alone, _sentences={})

    @cached_property
    def phoneme_counts(self) -> Ints:
        """(phonemes,), with none for the pause."""
        symbols = self.speech.model.aligner.phonemes.symbols
        return np.bincount(self.alignment.spoken_phonemes, minlength=len(symbols))

    @cached_property
    def words(self) -> tuple[WordScore, ...]:
        fit = self.alignment.fit
        words = []
        for number, token in enumerate(self.transcript):
            frames = self.alignment.frames_of(number)
            start, end = self.speech.recording.times_of(frames)
            words.append(WordScore(token.text, start, end, float(fit[frames].mean())))
        return tuple(words)

    @cached_property
    def circumstances(self) -> Circumstances:
        return circumstances_of([self])

    def sentence(self, band: Band) -> Sentence:
        if band not in self._sentences:
            mixtures = self.speech.model.stream(band).mixtures
            classes = self.alignment.classes[self.speech.recording.active]
            self._sentences[band] = mixtures.sentence(self.speech.frames(band), classes)
        return self._sentences[band]


@dataclass(frozen=True, eq=False)
class Attempt:
    """No `speech` if there is no sound; no `reading` if it is too short to hold the words."""

    speech: Speech | None
    reading: Reading | None


def circumstances_of(readings: Sequence[Reading]) -> Circumstances:
    frames = [int(reading.speech.recording.active.sum()) for reading in readings]
    snr = np.average([min(r.speech.recording.snr, _CLEAN) for r in readings], weights=frames)
    counts = np.sum([reading.phoneme_counts for reading in readings], axis=0)
    seconds = sum(reading.seconds for reading in readings)
    usual = readings[0].speech.model.description.phoneme_shares
    return Circumstances(
        log_frames=math.log(sum(frames)),
        snr=float(snr),
        fall=float(np.average([r.speech.recording.fall for r in readings], weights=frames)),
        slowness=math.log(seconds * FRAME_RATE / counts.sum()),
        phoneme_bias=(np.sqrt(counts / counts.sum()) - np.sqrt(usual)).astype(np.float32),
    )


def listen(
    model: Model,
    samples: Samples,
    transcripts: Sequence[Transcript],
    labelled: Sequence[Segment] = (),
) -> Iterator[Attempt]:
    """The recording as an attempt at each of the texts, keeping to any `labelled` phonemes."""
    recording = analyse(samples)
    if recording is None:
        yield from (Attempt(None, None) for _ in transcripts)
        return
    hmms = [sentence_hmm(model.aligner.phonemes, transcript) for transcript in transcripts]
    speech = Speech(model, recording, model.aligner.hear(recording, hmms))
    guide = _guide(speech, labelled) if labelled else 0.0
    for transcript, hmm in zip(transcripts, hmms, strict=True):
        reading = _read(speech, transcript, hmm, guide)
        if reading and not labelled:
            reading = _trimmed(reading, samples)
        yield Attempt(reading.speech if reading else speech, reading)


def hear_freely(model: Model, samples: Samples) -> Attempt:
    """The recording as a reading of the phonemes that it seems to hold."""
    recording = analyse(samples)
    transcript = free_transcript(model.aligner, recording) if recording else ()
    return next(listen(model, samples, [transcript])) if transcript else Attempt(None, None)


def _read(
    speech: Speech, transcript: Transcript, hmm: SentenceHmm, guide: Floats | float = 0.0
) -> Reading | None:
    alignment = speech.hearing.align(hmm, guide)
    return Reading(speech, transcript, hmm, alignment, guide) if alignment else None


def _trimmed(reading: Reading, samples: Samples) -> Reading:
    """Other speech is never cut off, since it has to be noticed."""
    model, is_speech = reading.speech.model, reading.speech.hearing.speech > _SURELY_SPEECH
    lasts = np.convolve(is_speech, np.ones(_SYLLABLE_FRAMES), "same") == _SYLLABLE_FRAMES
    wanted = lasts | (reading.alignment.tokens != PAUSE)
    shorter = without_far_sounds(samples, reading.speech.recording, wanted)
    if shorter is None:
        return reading
    speech = Speech(model, shorter, model.aligner.hear(shorter, [reading.hmm]))
    return _read(speech, reading.transcript, reading.hmm) or reading


def _guide(speech: Speech, labelled: Sequence[Segment]) -> Floats:
    models, recording = speech.model.aligner.phonemes, speech.recording
    phonemes = np.full(len(recording.power), models.silence)
    for segment in labelled:
        phonemes[recording.frames_between(segment.start, segment.end)] = models.index[segment.label]
    classes = np.arange(models.plain_states.size)[:, None]
    return np.where(classes // STATES_PER_PHONEME == phonemes, 0, _STRAYING).astype(np.float32)
