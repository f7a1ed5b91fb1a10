"""An utterance's samples and phonemes, from its own TextGrid or else from the aligner."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np

from tpsv.audio.degrade import CLEAN, degradation
from tpsv.corpus.problems import Report, reporting
from tpsv.corpus.records import Utterance
from tpsv.corpus.textgrids import Segment, read_phonemes, textgrid_beside
from tpsv.decision.rule import holds_speech
from tpsv.engine.evidence import describe_sound
from tpsv.errors import TpsvError
from tpsv.hmm.sentence import PAUSE
from tpsv.model.model import Model
from tpsv.scoring.text.wording import wording
from tpsv.scoring.utterance import AlignedUtterance, analyse_utterance
from tpsv.text.phonemes import Phoneme
from tpsv.text.transcript import Transcript
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Samples, Seconds

MAX_ALIGNED_SECONDS = 180
MIN_CONFIDENCE = 0.3
"""Below this, a phoneme's alignment is unsure. In read speech about one in four is."""
# Labellers round the end of a recording up a little.
_OVERHANG: Seconds = 0.1


class Role(Enum):
    TRAINING = "training"
    TEST = "test"


@dataclass(frozen=True, slots=True)
class Phone(Segment):
    """One spoken phoneme, timed from the start of its utterance.

    confidence: the geometric mean over its frames of the aligned state's likelihood divided by the
    best state's, from 0 to 1. A phoneme from a TextGrid has 1.
    """

    confidence: float = 1.0


@dataclass(frozen=True, eq=False)
class Segmented:
    utterance: Utterance
    samples: Samples
    phones: tuple[Phone, ...]

    @property
    def seconds(self) -> Seconds:
        """The duration of the speech, without the pauses."""
        return sum(phone.end - phone.start for phone in self.phones)


@dataclass(frozen=True)
class Segmenter:
    """Finds an utterance's phonemes. It is small enough to send to a worker with each speaker."""

    model: Model
    degrade: str = CLEAN
    tier: str | None = None

    def __post_init__(self) -> None:
        if not degradation(self.degrade).keeps_timing:
            raise TpsvError(
                "unknown_degradation",
                f"{self.degrade} would move the phonemes in time. Use another condition.",
            )

    def degraded(self, samples: Samples, role: Role) -> Samples:
        condition = degradation(self.degrade)
        return condition.test(samples) if role is Role.TEST else condition.enrolment(samples)

    def segment(self, utterance: Utterance, role: Role) -> Segmented:
        """The samples are degraded, but the phonemes were found in the clean ones."""
        # Unknown words are found before any audio is decoded.
        words = () if textgrid_beside(utterance.path) else transcript_of(self.model, utterance)
        samples = utterance.load()
        phones = self.own_phones(utterance, len(samples) / SAMPLE_RATE)
        phones = phones or aligned_phones(align(self.model, words, samples))
        return Segmented(utterance, self.degraded(samples, role), phones)

    def gather(
        self,
        utterances: Iterable[Utterance],
        role: Role,
        skipped: Report,
        seconds: Seconds = math.inf,
    ) -> Iterator[Segmented]:
        """Segment one after another, until they hold `seconds` of speech."""
        for utterance in utterances:
            with reporting(utterance.id, skipped):
                segmented = self.segment(utterance, role)
                seconds -= segmented.seconds
                yield segmented
            if seconds <= 0:
                return

    def own_phones(self, utterance: Utterance, duration: Seconds) -> tuple[Phone, ...] | None:
        """None if the recording has no TextGrid. One covers all the utterances of its recording."""
        path = textgrid_beside(utterance.path)
        if path is None:
            return None
        segments = read_phonemes(path, self.model.language, self.tier)
        start, end = utterance.start, utterance.start + duration
        if utterance.end is None and segments[-1].end > end + _OVERHANG:
            raise TpsvError("bad_textgrid", f"{path} runs past its audio. Is it another file's?")
        phones = tuple(
            Phone(each.label, max(each.start, start) - start, min(each.end, end) - start)
            for each in segments
            if start <= (each.start + each.end) / 2 < end
        )
        if not phones:
            raise TpsvError("bad_textgrid", f"{path} has no phonemes at this time. Label them.")
        return phones


def inventory_of(model: Model) -> dict[str, Phoneme]:
    """Every phoneme but the pause, with whatever the language's phonemes.toml says of it."""
    phonemes, known = model.aligner.phonemes, model.language.inventory
    return {each: known.get(each, Phoneme()) for each in phonemes.symbols if each != phonemes.pause}


def transcript_of(model: Model, utterance: Utterance) -> Transcript:
    if utterance.text is None:
        raise TpsvError("no_transcript", "There is no transcript. Add the words that are spoken.")
    return model.language.transcribe_loosely(utterance.text)


def align(
    model: Model, transcript: Transcript, samples: Samples, *, force: bool = False
) -> AlignedUtterance:
    """With `force`, the best alignment is given however badly it fits."""
    check_length(samples)
    [utterance] = analyse_utterance(model.aligner, samples, [transcript])
    if not holds_speech(describe_sound(utterance)):
        raise TpsvError("no_speech", "There is no speech in the audio. Check the recording.")
    if not isinstance(utterance, AlignedUtterance):
        raise TpsvError(
            "text_mismatch", "The audio is too short for its text. Check the transcript."
        )
    if not (force or model.text_calibration.matches(vars(wording(utterance)))):
        raise TpsvError("text_mismatch", "The audio does not match its text. Check the transcript.")
    return utterance


def check_length(samples: Samples) -> None:
    """Aligning takes memory for every pair of a frame and a phoneme."""
    if len(samples) > MAX_ALIGNED_SECONDS * SAMPLE_RATE:
        raise TpsvError(
            "too_long",
            f"The audio is over the {MAX_ALIGNED_SECONDS} s that can be aligned at once. "
            "List its sentences in a table, each with a start and an end.",
        )


def aligned_phones(utterance: AlignedUtterance) -> tuple[Phone, ...]:
    alignment, first = utterance.alignment, utterance.spectrogram.first_frame
    symbols = utterance.aligner.phonemes.symbols
    starts = alignment.phoneme_starts
    lengths = np.diff(starts, append=len(alignment.nodes))
    confidences = np.exp(np.add.reduceat(alignment.network_fit, starts) / lengths)
    columns = (first + starts, lengths, alignment.phonemes[starts], confidences)
    spoken = alignment.tokens[starts] != PAUSE
    return tuple(
        Phone(symbols[phoneme], start / FRAME_RATE, (start + length) / FRAME_RATE, confidence)
        for start, length, phoneme, confidence in zip(
            *(column[spoken].tolist() for column in columns), strict=True
        )
    )
