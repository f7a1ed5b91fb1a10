"""An utterance, analysed once and aligned with its text, whoever is claimed to have spoken it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from tpsv.audio.denoising import denoised
from tpsv.audio.dropouts import begins_loudly, has_dropout
from tpsv.audio.interference import without_interference
from tpsv.audio.spectrogram import Spectrogram, analyse
from tpsv.audio.trimming import without_far_sounds
from tpsv.audio.voicing import Voicing, voicing
from tpsv.hmm.alignment import FILLER_FIT, Aligner, Alignment, StateScores
from tpsv.hmm.loop import free_transcript
from tpsv.hmm.phonemes import STATES_PER_PHONEME, PhonemeModels
from tpsv.hmm.sentence import PAUSE, SentenceHmm, sentence_hmm
from tpsv.text.groups import Group
from tpsv.text.transcript import Transcript
from tpsv.units import FRAME_RATE, Floats, Ints, Mask, Samples, Seconds

T = TypeVar("T")

TimedPhoneme: TypeAlias = tuple[str, Seconds, Seconds]
"""A symbol, with its start and end."""

Times: TypeAlias = tuple[tuple[Seconds, Seconds], ...]
"""The start and end of each of some stretches."""

# The network gives a loud rumble a probability of up to 0.9, and most speech more than this.
_SURELY_SPEECH = 0.95
# A knock can pass for speech too, but not for as long as a syllable.
SYLLABLE_FRAMES = 14
# Leaving a TextGrid's phoneme is costly but allowed: it may be shorter than its three states.
_OFF_LABEL_COST = -100.0


@dataclass(frozen=True)
class WordScore:
    """`score` is the word's mean log-likelihood less that of the best-fitting sounds."""

    word: str
    start: Seconds
    end: Seconds
    score: float


@dataclass(frozen=True)
class SetAside:
    """What was taken out of a recording to leave its text alone, apart from background talk.

    around, inside: of other speech before and after the text, and between its words
    interruptions: restarts, and stretches of other speech between its words
    may_hide_wrong_word: a word beside what was taken out fits far worse than the rest
    has_other_digits: the text is a string of digits, and more were said that are no repeat
    """

    around: Seconds
    inside: Seconds
    interruptions: int
    may_hide_wrong_word: bool
    has_other_digits: bool
    times: Times


@dataclass(frozen=True, eq=False)
class AnalysedUtterance:
    """The samples, their spectrogram, and how well each phoneme state fits each frame."""

    aligner: Aligner
    samples: Samples
    spectrogram: Spectrogram
    state_scores: StateScores
    _shared: dict[Hashable, Any] = field(default_factory=dict, kw_only=True)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For a small result that serves every text with which this analysis is aligned."""
        return _remembered(self._shared, key, compute)

    @cached_property
    def speech_seconds(self) -> Seconds:
        return float(self.state_scores.speech.sum()) / FRAME_RATE

    @cached_property
    def is_speech(self) -> Mask:
        return self.state_scores.speech > _SURELY_SPEECH

    @property
    def voicing(self) -> Voicing:
        return self.shared(voicing, self._voicing)

    def _voicing(self) -> Voicing:
        # Automatic gain can make the noise of a long pause as loud as the speech.
        heard, speech = self.spectrogram, self.spectrogram.active & self.is_speech
        is_enough = speech.sum() >= SYLLABLE_FRAMES
        return voicing(self.samples, replace(heard, active=speech) if is_enough else heard)

    @cached_property
    def has_dropout(self) -> bool:
        return begins_loudly(self.spectrogram) or self._lost_sound

    @property
    def _lost_sound(self) -> bool:
        given = self.samples, self.spectrogram, self.is_speech
        return self.shared(has_dropout, lambda: has_dropout(*given))


@dataclass(frozen=True, eq=False)
class AlignedUtterance(AnalysedUtterance):
    """The voice is scored on the words alone, since any other sound could be anybody's.

    voice_frames: (frames,), the active ones within the words
    label_costs: (classes, frames), for a state that disagrees with a TextGrid
    is_guessed: the transcript is what the phoneme network heard, since there was no text
    is_denoised: the mixtures hear it less its noise. An embedding has learnt to ignore noise.
    groups: if digits were said together, the text's tokens with the transcript's words for them
    is_other_number: the digits or their groups fit, but were not quite what was said
    """

    transcript: Transcript
    hmm: SentenceHmm
    alignment: Alignment
    voice_frames: Mask
    label_costs: Floats | float = 0.0
    set_aside: SetAside | None = None
    background_talk: Times = ()
    is_guessed: bool = False
    is_denoised: bool = False
    groups: tuple[Group, ...] = ()
    is_other_number: bool = False
    _cache: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def has_background_talk(self) -> bool:
        return bool(self.background_talk)

    @property
    def written(self) -> Transcript:
        return tuple(token for group in self.groups for token in group.written) or self.transcript

    @cached_property
    def in_words(self) -> Mask:
        in_words: Mask = self.alignment.tokens != PAUSE
        return in_words

    @cached_property
    def word_seconds(self) -> Seconds:
        return float(self.in_words.sum()) / FRAME_RATE

    @cached_property
    def stray_speech_seconds(self) -> Seconds:
        """Speech where the text has only pauses."""
        return float(self.is_speech[~self.in_words].sum()) / FRAME_RATE

    @cached_property
    def phoneme_counts(self) -> Ints:
        """(phonemes,), with none for the pause."""
        symbols = self.aligner.phonemes.symbols
        return np.bincount(self.alignment.spoken_phonemes, minlength=len(symbols))

    @cached_property
    def words(self) -> tuple[WordScore, ...]:
        """Those of the text. Digits that were said together share their times and score."""
        groups = self.groups or [Group((token,), (token,)) for token in self.transcript]
        fit, frames_of, words = self.alignment.fit, self.alignment.frames_of, []
        bounds = pairwise(accumulate((len(group.said) for group in groups), initial=0))
        for group, (first, stop) in zip(groups, bounds, strict=True):
            span = slice(frames_of(first).start, frames_of(stop - 1).stop)
            found = *self.spectrogram.times_of(span), float(fit[span].mean())
            words += [WordScore(token.text, *found) for token in group.written]
        return tuple(words)

    @cached_property
    def has_dropout(self) -> bool:
        """The words must show the loss too: a gate or a tight trim can sound like one."""
        fit, heard = self.alignment.fit[self.in_words], self.spectrogram
        is_spoilt = [word.score < FILLER_FIT for word in self.words]
        ends_well = fit[len(fit) // 2 :].mean() > FILLER_FIT
        if any(is_spoilt[:2]) and ends_well and begins_loudly(heard):
            return True
        return any(is_spoilt) and self._lost_sound

    @cached_property
    def voice_seconds(self) -> Seconds:
        return float(self.voice_frames.sum()) / FRAME_RATE

    @property
    def voice_spectrogram(self) -> Spectrogram:
        heard = denoised(self.spectrogram) if self.is_denoised else self.spectrogram
        return replace(heard, active=self.voice_frames)

    @cached_property
    def denoised(self) -> Self:
        return replace(self, is_denoised=True, _cache={})

    @property
    def has_voice(self) -> bool:
        """Enough for the voice scorers to work on."""
        return bool(self.voice_frames.sum() >= SYLLABLE_FRAMES)

    def without_gaussian_scores(self) -> Self:
        """For a take of a long enrolment: its large tables are computed again whenever needed."""
        return replace(self, state_scores=replace(self.state_scores, gaussian_fit=np.zeros((0, 0))))

    @property
    def has_gaussian_scores(self) -> bool:
        return self.state_scores.gaussian_fit.size > 0

    def realigned(self, bias: Floats) -> Self:
        """bias: as in `StateScores.align`"""
        scores = self.state_scores
        if not self.has_gaussian_scores:
            scores = self.aligner.score(self.spectrogram, [self.hmm])
        return replace(self, alignment=scores.align(self.hmm, bias) or self.alignment)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Lets a scorer compute its features once, however many speakers they are scored with."""
        return _remembered(self._cache, key, compute)


def _remembered(cache: dict[Hashable, Any], key: Hashable, compute: Callable[[], T]) -> T:
    if key not in cache:
        cache[key] = compute()
    value: T = cache[key]
    return value


def analyse_utterance(
    aligner: Aligner,
    samples: Samples,
    transcripts: Sequence[Transcript],
    labelled: Sequence[TimedPhoneme] = (),
    *,
    is_restored: bool = False,
) -> Iterator[AnalysedUtterance | None]:
    """For each text, an `AlignedUtterance` that keeps to any `labelled` phonemes.

    One that is too short to hold the words is only an `AnalysedUtterance`. Silence gives None.

    is_restored: the samples are another utterance's, so their interference is out already
    """
    samples = samples if is_restored else without_interference(samples)
    spectrogram = analyse(samples)
    if spectrogram is None:
        yield from (None for _ in transcripts)
        return
    hmms = [sentence_hmm(aligner.phonemes, transcript) for transcript in transcripts]
    utterance = AnalysedUtterance(aligner, samples, spectrogram, aligner.score(spectrogram, hmms))
    costs = _label_costs(aligner.phonemes, spectrogram, labelled) if labelled else 0.0
    for transcript, hmm in zip(transcripts, hmms, strict=True):
        aligned = _align(utterance, transcript, hmm, costs)
        yield _trimmed(aligned) if aligned and not labelled else aligned or utterance


def analyse_without_text(aligner: Aligner, samples: Samples) -> AnalysedUtterance | None:
    """Aligned with the phonemes that it seems to hold."""
    samples = without_interference(samples)
    spectrogram = analyse(samples)
    if not (transcript := free_transcript(aligner, spectrogram) if spectrogram else ()):
        return None
    [found] = analyse_utterance(aligner, samples, [transcript], is_restored=True)
    return replace(found, is_guessed=True) if isinstance(found, AlignedUtterance) else found


def _align(
    utterance: AnalysedUtterance,
    transcript: Transcript,
    hmm: SentenceHmm,
    label_costs: Floats | float = 0.0,
) -> AlignedUtterance | None:
    alignment = utterance.state_scores.align(hmm, label_costs)
    if alignment is None:
        return None
    analysis = utterance.aligner, utterance.samples, utterance.spectrogram, utterance.state_scores
    voice_frames = utterance.spectrogram.active & (alignment.tokens != PAUSE)
    return AlignedUtterance(
        *analysis, transcript, hmm, alignment, voice_frames, label_costs, _shared=utterance._shared
    )


def _trimmed(utterance: AlignedUtterance) -> AlignedUtterance:
    """Cuts off far sounds. Other speech is never cut off, since it has to be noticed."""
    syllable = np.ones(SYLLABLE_FRAMES)
    is_lasting = np.convolve(utterance.is_speech, syllable, "same") == SYLLABLE_FRAMES
    aligner, samples, hmm = utterance.aligner, utterance.samples, utterance.hmm
    shorter = without_far_sounds(samples, utterance.spectrogram, is_lasting | utterance.in_words)
    if shorter is None:
        return utterance
    trimmed = AnalysedUtterance(aligner, samples, shorter, aligner.score(shorter, [hmm]))
    return _align(trimmed, utterance.transcript, hmm) or utterance


def _label_costs(
    models: PhonemeModels, spectrogram: Spectrogram, labelled: Sequence[TimedPhoneme]
) -> Floats:
    phonemes = np.full(len(spectrogram.power), models.silence)
    for symbol, start, end in labelled:
        phonemes[spectrogram.frames_between(start, end)] = models.index[symbol]
    classes = np.arange(models.plain_states.size)[:, None]
    costs = np.where(classes // STATES_PER_PHONEME == phonemes, 0, _OFF_LABEL_COST)
    return costs.astype(np.float32)
