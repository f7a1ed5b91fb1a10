"""The demo's voices on an enrolment's own channel: with its filter, and its steady noise."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tpsv.audio.features import BIN_HERTZ, HOP, power_spectra
from tpsv.audio.spectrogram import Spectrogram, analyse, uncut
from tpsv.cohort.demo_voices import VOICES, demo_clip
from tpsv.scoring.utterance import AnalysedUtterance
from tpsv.scoring.voice.mixtures import FrameFeatures, TiedMixtures
from tpsv.units import SAMPLE_RATE, Floats, Mask, Samples

# None is at its own speed, or a demo voice that enrols would be its own impostor.
_SPEEDS = (0.88, 0.8, 1.14)
_CLIP_SAMPLES = 2**16
_CLIP_HERTZ = np.fft.rfftfreq(_CLIP_SAMPLES, 1 / SAMPLE_RATE)
# The usual Hamming window leaks so much that it would hide a missing band.
_WINDOW = np.blackman(2 * (len(BIN_HERTZ) - 1)).astype(np.float32)
_LEAST_SPEECH_SHARE = 0.05


class MatchedVoices:
    """Keeps their frames under each band's mixtures, which an enrolment needs several times."""

    def __init__(self, takes: Sequence[AnalysedUtterance]) -> None:
        self._voices = [*matched_voices(takes)]
        self._frames: dict[TiedMixtures, list[FrameFeatures]] = {}

    def frames(self, mixtures: TiedMixtures) -> list[FrameFeatures]:
        if mixtures not in self._frames:
            self._frames[mixtures] = [*map(mixtures.frames, self._voices)]
        return self._frames[mixtures]


def matched_voices(takes: Sequence[AnalysedUtterance]) -> Iterator[Spectrogram]:
    """Nine clips, with the takes' long-term spectrum and the sound of their pauses."""
    spectra, pauses = [], []
    for take in takes:
        heard, is_quiet = take.spectrogram, take.spectrogram.quietest
        speech, noise = (_spectrum(take.samples, heard, own) for own in (heard.active, is_quiet))
        spectra.append(np.maximum(speech - noise, _LEAST_SPEECH_SHARE * speech) / speech.sum())
        level = heard.power[heard.active].mean() - heard.power[is_quiet].mean()
        pauses.append(heard.power[is_quiet] / max(level, _LEAST_SPEECH_SHARE * heard.power.mean()))
    wanted, noise = np.mean(spectra, axis=0), np.concatenate(pauses)
    for number, (transform, spectrum, is_speech) in enumerate(_clips()):
        gains = np.interp(_CLIP_HERTZ, BIN_HERTZ, np.sqrt(wanted / spectrum)).astype(np.float32)
        power = power_spectra(np.fft.irfft(transform * gains).astype(np.float32, copy=False))[
            : len(is_speech)
        ]
        added = noise.take(np.arange(len(power)) + number * len(power), axis=0, mode="wrap")
        if voice := uncut(power / power[is_speech].mean() + added):
            yield voice


def _spectrum(samples: Samples, heard: Spectrogram, frames: Mask) -> Floats:
    """(bins,): the mean power of those frames."""
    windows = sliding_window_view(np.pad(samples, (0, len(_WINDOW))), len(_WINDOW))[::HOP]
    spectra = np.fft.rfft(windows[heard.first_frame + np.flatnonzero(frames)[::2]] * _WINDOW)
    return np.asarray(np.mean(spectra.real**2 + spectra.imag**2, axis=0))


@cache
def _clips() -> list[tuple[NDArray[Any], Floats, Mask]]:
    """Each one's Fourier transform, long-term spectrum and frames of speech."""
    clips = []
    for number, (speed, voice) in enumerate(product(_SPEEDS, VOICES)):
        samples = demo_clip(voice, number, speed)[:_CLIP_SAMPLES]
        heard = analyse(samples)
        assert heard
        is_speech = np.pad(heard.active, (heard.first_frame, 0))
        spectrum = _spectrum(samples, heard, heard.active)
        clips.append((np.fft.rfft(samples, _CLIP_SAMPLES), spectrum, is_speech))
    return clips
