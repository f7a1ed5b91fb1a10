"""Simulated rooms, lines, codecs and noises."""

import io
from collections.abc import Callable
from typing import TypeAlias

import av
import numpy as np
from scipy import fft, signal

from tpsv.audio.decode import load_audio
from tpsv.units import SAMPLE_RATE, Decibels, Floats, Hertz, Samples, Seconds

Channel: TypeAlias = Callable[[Samples, np.random.Generator], Samples]

HANDSET = (300.0, 3400.0)
_TELEPHONE_RATE = 8000
_MU = 255


def shape_spectrum(samples: Floats, gain: Callable[[Floats], Floats]) -> Samples:
    """Filter with no delay; `gain` takes hertz to decibels."""
    size = fft.next_fast_len(len(samples) + SAMPLE_RATE // 10, real=True)
    response = 10 ** (gain(fft.rfftfreq(size, 1 / SAMPLE_RATE)) / 20)
    shaped: Floats = fft.irfft(fft.rfft(samples, size) * response.astype(np.float32), size)
    return shaped[: len(samples)].astype(np.float32)


def equalise(samples: Samples, random: np.random.Generator, spread: Decibels) -> Samples:
    """Another microphone: a smooth random response, and a random loss of bass."""
    knots = random.normal(0, spread, random.integers(4, 13))
    corner = random.uniform(10, 200)

    def gain(hertz: Floats) -> Floats:
        place = np.log1p(hertz / 300)
        ripple = np.interp(place / place[-1], np.linspace(0, 1, len(knots)), knots)
        return np.asarray(ripple - 10 * np.log10(1 + (corner / (hertz + 1)) ** 4))

    return shape_spectrum(samples, gain)


def add_noise(
    samples: Samples, random: np.random.Generator, snr: Decibels, slope: Decibels = 0
) -> Samples:
    """Steady noise that falls by `slope` an octave: 0 is white and 3 is pink."""
    noise = random.standard_normal(len(samples), np.float32)
    if slope:
        noise = shape_spectrum(noise, lambda hertz: -slope * np.log2(np.maximum(hertz, 100)))
    scale = np.sqrt(np.mean(samples**2) / np.mean(noise**2)) * 10 ** (-snr / 20)
    return np.asarray(samples + scale * noise, np.float32)


def reverberate(
    samples: Samples, random: np.random.Generator, decay: Seconds, direct: Decibels
) -> Samples:
    """A room whose echo falls 60 dB in `decay` and lies `direct` below the direct sound."""
    time = np.arange(int(decay * SAMPLE_RATE)) / SAMPLE_RATE
    response = random.standard_normal(len(time)) * 10 ** (-3 * time / decay)
    response *= 10 ** (-direct / 20) / np.linalg.norm(response)
    response[0] = 1
    echoed: Floats = signal.fftconvolve(samples, response.astype(np.float32))
    return echoed[: len(samples)].astype(np.float32)


def telephone(samples: Samples, passband: tuple[Hertz, Hertz] | None = None) -> Samples:
    """8 kHz and 8-bit μ-law, after a handset's band-pass filter if one is given."""
    if passband:
        handset = signal.butter(6, passband, "bandpass", fs=SAMPLE_RATE, output="sos")
        samples = signal.sosfilt(handset, samples)
    narrow = _at_half_scale(signal.resample_poly(samples, _TELEPHONE_RATE, SAMPLE_RATE))
    steps = np.round(127 * np.log1p(_MU * np.abs(narrow)) / np.log1p(_MU))
    heard = np.sign(narrow) * np.expm1(steps / 127 * np.log1p(_MU)) / _MU
    return load_audio(heard.astype(np.float32), _TELEPHONE_RATE, max_seconds=_room_for(samples))


def opus(samples: Samples, bits_per_second: int) -> Samples:
    coded = io.BytesIO()
    with av.open(coded, "w", format="ogg") as container:
        stream = container.add_stream("libopus", rate=SAMPLE_RATE, layout="mono")
        stream.codec_context.bit_rate = bits_per_second
        frame = av.AudioFrame.from_ndarray(_at_half_scale(samples)[None], "flt", "mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return load_audio(coded.getvalue(), max_seconds=_room_for(samples))


def change_speed(samples: Samples, percent: int) -> Samples:
    """Played faster or slower, which moves pitch and formants as another vocal tract would."""
    changed: Floats = signal.resample_poly(samples, 100, percent)
    return changed.astype(np.float32)


def _at_half_scale(samples: Floats) -> Samples:
    return (samples / max(2 * float(np.abs(samples).max()), 1e-9)).astype(np.float32)


def _room_for(samples: Samples) -> Seconds:
    return len(samples) / SAMPLE_RATE + 1
