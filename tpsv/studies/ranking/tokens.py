"""Cuts a speaker's phonemes into tokens of one length, so that long sounds have no advantage."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from tpsv.audio.features import HOP, WINDOW, power_spectra
from tpsv.audio.spectrogram import Band, Spectrogram, analyse
from tpsv.corpus.problems import Problem
from tpsv.corpus.records import Utterance
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, map_work
from tpsv.studies.ranking.cepstra import SILENCE, lpc_cepstra, mel_cepstra
from tpsv.studies.segments import Phone, Role, Segmented, Segmenter
from tpsv.studies.split import Split
from tpsv.units import SAMPLE_RATE, Floats, Ints, Seconds

TOKEN_FRAMES = 6
MAX_TOKENS = 20
"""The most tokens of one phoneme from one speaker, for training and again for tests."""
MAX_SECONDS: Seconds = 60.0
"""The most speech from one speaker, for training and again for tests."""
_BAND_PROBES = 9

# Where in its phoneme each frame of a token lies, from 0 to 1.
WHOLE = (np.arange(TOKEN_FRAMES) + 0.5) / TOKEN_FRAMES
_MIDDLE_HALF = WHOLE / 2 + 0.25
_OUTER_QUARTERS = WHOLE / 2 + 0.5 * (WHOLE > 0.5)


class View(Enum):
    """Which frames of a phoneme a token takes, and in which features."""

    MEL = auto()
    LPC = auto()
    MIDDLE = auto()
    EDGES = auto()
    MODEL = auto()


_CEPSTRA = {
    View.MEL: (mel_cepstra, WHOLE),
    View.LPC: (lpc_cepstra, WHOLE),
    View.MIDDLE: (mel_cepstra, _MIDDLE_HALF),
    View.EDGES: (mel_cepstra, _OUTER_QUARTERS),
}


@dataclass(frozen=True, slots=True)
class TokenTimes:
    """Where a token lies, timed from the start of the audio file."""

    utterance: str
    start: Seconds
    end: Seconds


@dataclass(frozen=True, eq=False)
class Tokens:
    """frames: each (tokens, TOKEN_FRAMES, dimensions)"""

    places: tuple[TokenTimes, ...]
    frames: dict[View, Floats]

    def in_runs(self, run: int) -> "Tokens":
        """Join each `run` tokens into one, with the times of the first. Drop any left over."""
        end = len(self.places) // run * run
        frames = {
            view: each[:end].reshape(-1, run * TOKEN_FRAMES, each.shape[-1])
            for view, each in self.frames.items()
        }
        return Tokens(self.places[:end:run], frames)


@dataclass(frozen=True, eq=False)
class SpeakerTokens:
    """`training` and `test` are by phoneme."""

    speaker: str
    sex: str | None
    training: dict[str, Tokens]
    test: dict[str, Tokens]
    skipped: tuple[Problem, ...]


@dataclass(frozen=True)
class TokenExtractor:
    segmenter: Segmenter
    band: Band
    views: tuple[View, ...]

    def __call__(self, split: Split) -> SpeakerTokens:
        skipped: list[Problem] = []
        gather = self.segmenter.gather
        training, used = self._cut(
            gather(split.training, Role.TRAINING, skipped.append, MAX_SECONDS)
        )
        test, _ = self._cut(gather(split.tests_after(used), Role.TEST, skipped.append, MAX_SECONDS))
        return SpeakerTokens(split.speaker, split.sex, training, test, tuple(skipped))

    def _cut(self, speech: Iterable[Segmented]) -> tuple[dict[str, Tokens], list[Utterance]]:
        places: defaultdict[str, list[TokenTimes]] = defaultdict(list)
        frames: defaultdict[tuple[str, View], list[Floats]] = defaultdict(list)
        used = []
        for segmented in speech:
            utterance, power = segmented.utterance, power_spectra(segmented.samples)
            if len(power) == 0:
                continue
            used.append(utterance)
            kept = []
            for phone in segmented.phones:
                if len(places[phone.label]) < MAX_TOKENS:
                    times = (utterance.start + phone.start, utterance.start + phone.end)
                    places[phone.label].append(TokenTimes(utterance.id, *times))
                    kept.append(phone)
            for view in self.views if kept else ():
                tokens = self._frames(view, power, kept, segmented.phones)
                for phone, token in zip(kept, tokens, strict=True):
                    frames[phone.label, view].append(token)
        return {
            phoneme: Tokens(tuple(at), {v: np.array(frames[phoneme, v]) for v in self.views})
            for phoneme, at in places.items()
        }, used

    def _frames(
        self, view: View, power: Floats, kept: Sequence[Phone], spoken: Sequence[Phone]
    ) -> Floats:
        if view in _CEPSTRA:
            cepstra, positions = _CEPSTRA[view]
            return cepstra(power[frames_at(kept, positions, len(power))], self.band)
        # The verifier's own features, with the channel estimated from all the phonemes.
        active = np.zeros(len(power), bool)
        for first, last in frames_at(spoken, np.array([0.0, 1.0]), len(power)):
            active[first : last + 1] = True
        recording = Spectrogram(power + np.float32(SILENCE), active, 0, np.inf, self.band)
        features = self.segmenter.model.mixtures(self.band).frames(recording).features
        rows = np.cumsum(active)[frames_at(kept, WHOLE, len(power))] - 1
        return np.asarray(features[rows])


def frames_at(phones: Sequence[Phone], positions: Floats, frame_count: int) -> Ints:
    """(phones, positions): the frames whose centres are nearest."""
    starts, ends = np.array([(phone.start, phone.end) for phone in phones]).T[:, :, None]
    samples = (starts + (ends - starts) * positions) * SAMPLE_RATE
    frames: Ints = np.rint((samples - WINDOW / 2) / HOP).astype(int).clip(0, frame_count - 1)
    return frames


def usual_band(splits: Sequence[Split], segmenter: Segmenter, progress: Progress) -> Band:
    """Find the commonest band in a few tests. Features of an empty band would measure noise."""
    probes = [split.test[0] for split in splits[:: len(splits) // _BAND_PROBES + 1]]
    bands = Counter(map_work(partial(_band_of, segmenter), probes, "Finding the band", progress))
    by_telephone = bands[Band.NARROW] + bands[Band.HANDSET]
    return Band.WIDE if bands[Band.WIDE] >= by_telephone else Band.NARROW


def _band_of(segmenter: Segmenter, utterance: Utterance) -> Band | None:
    try:
        recording = analyse(segmenter.degraded(utterance.load(), Role.TEST))
    except TpsvError:
        return None  # It is listed as skipped when the study reaches it.
    return recording.band if recording else None
