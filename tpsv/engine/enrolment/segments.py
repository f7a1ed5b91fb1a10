"""Cuts a recording into segments that are too short for two turns, and describes their voices."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.features import HOP, WINDOW, power_spectra
from tpsv.audio.music import MUSICAL, steadiness
from tpsv.audio.spectrogram import Band, Spectrogram, analyse, running_speech
from tpsv.engine.enrolment.recordings import Recording
from tpsv.engine.enrolment.takes import pieces_of, quietest_cuts
from tpsv.model.model import Model
from tpsv.scoring.voice.embedding import embed
from tpsv.scoring.voice.mixtures import Statistics
from tpsv.units import FRAME_RATE, Decibels, Floats, Mask, Samples, Seconds

# Every recording fills it, so all voices can be compared, and a microphone matters least.
_BAND = Band.HANDSET
_STEADY_NOISE: Decibels = 8.0
_PAUSE_FRAMES, _SHORTEST_FRAMES, _LONGEST_FRAMES = 15, 60, 190
_LEAST_ACTIVE_FRAMES = 20
_SEGMENTS_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class Segment:
    """start: in samples; active: (frames,), those that stand out from the noise"""

    recording: Recording
    start: int
    active: Mask
    is_music: bool

    @property
    def end(self) -> int:
        return self.start + len(self.active) * HOP

    @property
    def seconds(self) -> Seconds:
        return len(self.active) / FRAME_RATE

    def heard(self) -> tuple[Samples, Spectrogram]:
        """At one level, whoever speaks."""
        samples = self.recording.samples[self.start : self.end + WINDOW]
        samples = samples / np.abs(samples).max()
        power = power_spectra(samples)[: len(self.active)]
        active = self.active[: len(power)]
        return samples, Spectrogram(power / power[active].mean(), active, 0, math.inf, None)


def segments_of(recording: Recording) -> list[Segment]:
    """In order. Silence and steady noise give none."""
    pieces, start = [], 0
    for piece in pieces_of(recording.samples):
        if (heard := analyse(piece)) and heard.snr >= _STEADY_NOISE and heard.active.any():
            pieces.append((steadiness(heard), start + heard.first_frame * HOP, [*_cut(heard)]))
        start += len(piece)
    if not pieces:
        return []
    # Music lasts, and one drawn-out word does not.
    steady = np.pad([piece[0] for piece in pieces], 1, "reflect")
    are_music = np.median(sliding_window_view(steady, 3), axis=1) > MUSICAL
    return [
        Segment(recording, start + first * HOP, active, bool(is_music))
        for (_, start, cut), is_music in zip(pieces, are_music, strict=True)
        for first, active in cut
    ]


def _cut(heard: Spectrogram) -> Iterator[tuple[int, Mask]]:
    """Each segment's first frame, and which of its frames are active."""
    first, last = np.flatnonzero(heard.active)[[0, -1]].tolist()
    power = 10 ** (heard.levels[first : last + 1] / 10)
    cuts = quietest_cuts(power, _PAUSE_FRAMES, _SHORTEST_FRAMES, _LONGEST_FRAMES)
    for start, end in pairwise(first + cut for cut in (0, *cuts, len(power))):
        if heard.active[start:end].sum() >= _LEAST_ACTIVE_FRAMES:
            spoken = start + running_speech(heard.active[start:end])
            yield int(spoken[0]), heard.active[spoken[0] : spoken[-1] + 1]


def embeddings_of(model: Model, segments: Sequence[Segment]) -> Floats:
    """(segments, size), after WCCN."""
    heard = (segment.heard() for segment in segments)
    vectors = [embed(model.embedder, samples, own, own.active, _BAND) for samples, own in heard]
    return model.cohort.normalised(np.array(vectors))


def supervectors_of(model: Model, segments: Sequence[Segment]) -> Floats:
    """(segments, size)

    The channel is taken out of each recording as a whole. What is left of it, the difference
    between the two ends of a call, then helps to tell them apart.
    """
    scorer, by_recording = model.supervector_scorer(_BAND), defaultdict(list)
    mixtures = scorer.mixtures
    vectors = np.empty((len(segments), len(scorer.space.centre)), np.float32)
    for number, segment in enumerate(segments):
        by_recording[segment.recording].append(number)
    for own in by_recording.values():
        batches = math.ceil(len(own) / _SEGMENTS_AT_ONCE)
        for numbers in (own[first::batches] for first in range(batches)):
            heard = [segments[number].heard()[1] for number in numbers]
            power = np.concatenate([each.power for each in heard])
            active = np.concatenate([each.active for each in heard])
            frames = mixtures.frames(Spectrogram(power, active, 0, math.inf, None))
            soft = frames.posteriors ** np.float32(mixtures.softening)
            soft /= soft.sum(axis=1, keepdims=True)
            ends = np.cumsum([0, *(each.active.sum() for each in heard)])
            for number, (start, end) in zip(numbers, pairwise(ends), strict=True):
                part = frames.features[start:end], soft[start:end], mixtures.soft_means
                vectors[number] = scorer.pooled([Statistics.of(*part)])
    return vectors
