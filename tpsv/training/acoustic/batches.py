"""Draws the phoneme network's batches. Each recording gets a new tempo and channel every time.

They are simulated on filter-bank energies, which costs little beside the network.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from tpsv.audio.features import PRE_EMPHASIS, power_spectra
from tpsv.hmm.network import FRAME_STEP, NetworkInput
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Decibels, Floats, Ints, Mask

_CROPS, _CROP_OUTPUTS = 20, 80
# So many batches are cut from one run of recordings, and shuffled.
_BATCHES_A_RUN = 24
_WIDEST_MASK = 5
_SHARE_OF_NOISE_ALONE = 0.03
# Log energies are held in a byte each.
_LOG_STEP, _LEAST_LOG = 0.1, -17.0
_ENERGIES = np.exp(_LEAST_LOG + _LOG_STEP * np.arange(256, dtype=np.float32))


@dataclass(frozen=True, eq=False)
class Labelled:
    """One recording. levels: (copies, frames, bands); classes, near_active: (frames,)"""

    levels: NDArray[np.uint8]
    classes: Ints
    near_active: Mask

    @classmethod
    def of(cls, energies: Floats, classes: Ints, near_active: Mask) -> Self:
        logs = np.log(energies / energies.mean() + _ENERGIES[0])
        levels = np.rint((logs - _LEAST_LOG) / _LOG_STEP).clip(0, 255).astype(np.uint8)
        return cls(levels, classes.astype(np.int16), near_active)


class Batches:
    """noises: the energies of real ones; pause: the class of a noise alone"""

    def __init__(
        self, shape: NetworkInput, noises: Sequence[Floats], pause: int, random: Generator
    ) -> None:
        self._shape, self._noises, self._pause, self._random = shape, noises, pause, random
        white = random.standard_normal(60 * SAMPLE_RATE, np.float32)
        hiss = shape.filters.energies(power_spectra(white))
        self._white = hiss.mean(axis=0)
        self._hiss = hiss / self._white
        corners = shape.filters.corners.astype(np.float32)
        self._hertz = corners[1:-1]
        emphasis = np.abs(1 - PRE_EMPHASIS * np.exp(2j * np.pi * self._hertz / SAMPLE_RATE)) ** 2
        # Each band's part in the power of the waveform.
        self._weights = ((corners[2:] - corners[:-2]) / emphasis).astype(np.float32)

    def draw(self, speech: Sequence[Labelled], reach: int) -> Iterator[tuple[Floats, Ints]]:
        """Without end, as `gradients` takes them. Each copy of a recording is equally likely."""
        random, context = self._random, np.array(self._shape.context)
        copies = [(each, copy) for each in speech for copy in range(len(each.levels))]
        span, crops = FRAME_STEP * _CROP_OUTPUTS, _CROPS * _BATCHES_A_RUN
        centres = FRAME_STEP * np.arange(-reach, _CROP_OUTPUTS + reach)
        while True:
            heard, frames = [], 0
            while frames < crops * span:
                heard.append(self._heard(*copies[random.integers(len(copies))]))
                frames += len(heard[-1][1])
            inputs, classes = map(np.concatenate, zip(*heard, strict=True))
            for starts in span * random.permutation(crops).reshape(-1, _CROPS, 1):
                batch = inputs.take((starts + centres)[..., None] + context, axis=0, mode="clip")
                batch *= self._unmasked()[:, None, None]
                labelled = starts + np.arange(0, span, FRAME_STEP)
                yield batch.reshape(_CROPS, len(centres), -1), classes[labelled]

    def _unmasked(self) -> Mask:
        """Hides a few neighbouring bands of each crop, so that none is relied on."""
        bands = np.arange(len(self._hertz))
        first = self._random.integers(-_WIDEST_MASK, len(bands), (_CROPS, 1))
        last = first + self._random.integers(0, _WIDEST_MASK + 1, first.shape)
        return np.asarray((bands < first) | (bands >= last))

    def _heard(self, recording: Labelled, copy: int) -> tuple[Floats, Ints]:
        random = self._random
        tempo = np.exp(random.uniform(-0.2, 0.25)) if random.random() < 0.6 else 1
        frames = np.arange(0, len(recording.classes) - 0.5, tempo).round().astype(int)
        energies = _ENERGIES[recording.levels[copy, frames]]
        classes, near_active = recording.classes[frames], recording.near_active[frames]
        if random.random() < _SHARE_OF_NOISE_ALONE:
            energies = self._noise(len(frames)) * self._bursts(len(frames))
            classes = np.full_like(classes, self._pause)
        energies = self._through_microphone(self._in_room(energies))
        if random.random() < 0.27:
            energies = self._on_line(energies)
        return self._shape.of_energies(energies.astype(np.float32), near_active), classes

    def _in_room(self, speech: Floats) -> Floats:
        random = self._random
        if random.random() < 0.25:
            kept = _power(-60 / FRAME_RATE / random.uniform(0.1, 0.6))
            echo = lfilter([0, 1 - kept], [1, -kept], speech, axis=0).astype(np.float32)
            speech = speech + echo * self._fluctuation(len(speech)) * _power(-random.uniform(0, 15))
        if random.random() < 0.55:
            noise = self._noise(len(speech))
            ratio = speech.mean(axis=0) @ self._weights / (noise.mean(axis=0) @ self._weights)
            noise *= ratio * _power(-random.uniform(5, 40))
            speech = speech + noise
            if random.random() < 0.15:  # Spectral subtraction.
                gain = 1 - random.uniform(1, 3) * noise.mean(axis=0) / speech
                speech *= np.maximum(gain, _power(-random.uniform(10, 30)))
        return speech

    def _through_microphone(self, speech: Floats) -> Floats:
        random = self._random
        if random.random() < 0.12:  # Distortion, as from an overload or a codec.
            colour = self._response(6) * speech.mean(axis=0) ** random.uniform(0, 1)
            speech = speech + self._following(speech, -random.uniform(10, 30)) * (
                colour / colour.mean()
            )
        if random.random() < 0.06:  # Automatic gain.
            speech = speech * speech.mean(axis=1, keepdims=True) ** -random.uniform(0.1, 0.4)
        return speech * self._response(random.uniform(1, 5))

    def _on_line(self, speech: Floats) -> Floats:
        """The empty bands keep only what the window leaks into them."""
        random = self._random
        gains = 1 / (1 + (self._hertz / random.uniform(3300, 4000)) ** random.uniform(24, 70))
        if random.random() < 0.6:
            gains /= 1 + (random.uniform(200, 330) / self._hertz) ** random.uniform(6, 20)
        speech = speech * gains
        return np.asarray(speech + self._following(speech, -random.uniform(38, 62)))

    def _following(self, speech: Floats, level: Decibels) -> Floats:
        """Noise that rises and falls with the speech."""
        loudness: Floats = speech.mean(axis=1, keepdims=True)
        return loudness * self._fluctuation(len(speech)) * _power(level)

    def _noise(self, frames: int) -> Floats:
        random = self._random
        if self._noises and random.random() < 0.4:
            return self._looped(self._noises[int(random.integers(len(self._noises)))], frames)
        slope = self._hertz ** -(random.uniform(-0.3, 2) * (random.random() < 0.8))
        colour = self._white * slope * self._response(random.uniform(0, 6))
        return np.asarray(self._fluctuation(frames) * colour / colour.mean(), np.float32)

    def _bursts(self, frames: int) -> Floats:
        """(frames, 1): the level of a noise that comes and goes."""
        knots = self._random.normal(0, self._random.uniform(0, 15), frames // 12 + 2)
        levels = np.interp(np.arange(frames) / 12, np.arange(len(knots)), knots)
        return np.asarray(10 ** (levels[:, None] / 10), np.float32)

    def _fluctuation(self, frames: int) -> Floats:
        return self._looped(self._hiss, frames)

    def _looped(self, rows: Floats, frames: int) -> Floats:
        return rows.take(self._random.integers(len(rows)) + np.arange(frames), axis=0, mode="wrap")

    def _response(self, spread: Decibels) -> Floats:
        """(bands,): smooth random gains."""
        knots = self._random.normal(0, spread, self._random.integers(3, 10))
        places = np.linspace(0, len(knots) - 1, len(self._hertz))
        return np.asarray(10 ** (np.interp(places, np.arange(len(knots)), knots) / 10), np.float32)


def _power(decibels: Decibels) -> float:
    return float(10 ** (decibels / 10))
