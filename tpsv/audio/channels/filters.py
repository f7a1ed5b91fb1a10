"""Linear filters: band limits, notches, combs and cheap microphones."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.random import Generator

from tpsv.audio.channels.drawing import ChannelKind, Drawn, RealSounds, whole_number
from tpsv.units import SAMPLE_RATE, Decibels, Floats, Hertz, Samples

NYQUIST = SAMPLE_RATE // 2


def shape_spectrum(samples: Floats, gain: Callable[[Floats], Floats]) -> Samples:
    """Filter with no delay; `gain` takes hertz to decibels."""
    size = scipy.fft.next_fast_len(len(samples) + SAMPLE_RATE // 10, real=True)
    response = 10 ** (gain(scipy.fft.rfftfreq(size, 1 / SAMPLE_RATE)) / 20)
    shaped: Floats = scipy.fft.irfft(
        scipy.fft.rfft(samples, size) * response.astype(np.float32), size
    )
    return shaped[: len(samples)].astype(np.float32)


def equalise(samples: Samples, random: Generator, spread: Decibels) -> Samples:
    """Another microphone: a smooth random response, and a random loss of bass."""
    knots = random.normal(0, spread, random.integers(4, 13))
    corner = random.uniform(10, 200)

    def gain(hertz: Floats) -> Floats:
        place = np.log1p(hertz / 300)
        ripple = np.interp(place / place[-1], np.linspace(0, 1, len(knots)), knots)
        return np.asarray(ripple - 10 * np.log10(1 + (corner / (hertz + 1)) ** 4))

    return shape_spectrum(samples, gain)


def steep_filter(
    samples: Samples, low: Hertz, high: Hertz, transition: Hertz, attenuation: Decibels
) -> Samples:
    """A windowed sinc with no delay, 6 dB down at `low` and `high`, which may be 0 and NYQUIST."""
    length, beta = scipy.signal.kaiserord(attenuation, transition / NYQUIST)
    edges = [edge for edge in (low, high) if 0 < edge < NYQUIST]
    taps = scipy.signal.firwin(
        length | 1, edges, window=("kaiser", beta), pass_zero=low == 0, fs=SAMPLE_RATE
    )
    return np.asarray(scipy.signal.oaconvolve(samples, taps.astype(np.float32), "same"), np.float32)


def _steep(name: str, random: Generator, low: int, high: int) -> Drawn:
    transition, attenuation = whole_number(random, 80, 300), whole_number(random, 50, 90)
    return Drawn(
        f"steep {name} filter for {low} to {high} Hz, {attenuation} dB down outside",
        lambda samples, _: steep_filter(samples, low, high, transition, attenuation),
    )


def _low_pass(random: Generator, _: RealSounds) -> Drawn:
    return _steep("low-pass", random, 0, whole_number(random, 3600, 7000))


def _high_pass(random: Generator, _: RealSounds) -> Drawn:
    return _steep("high-pass", random, whole_number(random, 180, 500), NYQUIST)


def _band_pass(random: Generator, _: RealSounds) -> Drawn:
    return _steep(
        "band-pass", random, whole_number(random, 150, 400), whole_number(random, 4500, 7200)
    )


def _bumps(hertz: Floats, centres: Floats, octaves: Floats, gains: Floats) -> Floats:
    """Bell curves in decibels, each `octaves` wide at about half its height."""
    distances = np.log2(hertz.astype(np.float32)[:, None] + 1) - np.log2(centres, dtype=np.float32)
    return np.asarray(np.exp(-3 * (distances / octaves.astype(np.float32)) ** 2) @ gains)


def _centres(random: Generator, low: Hertz, high: Hertz, count: int) -> Floats:
    return np.sort(np.exp(random.uniform(np.log(low), np.log(high), count)))


def _listed(centres: Floats) -> str:
    return ", ".join(f"{centre:.0f}" for centre in centres)


def _notches(random: Generator, _: RealSounds) -> Drawn:
    count = whole_number(random, 1, 3)
    centres = _centres(random, 500, 6000, count)
    octaves, gains = random.uniform(0.1, 0.35, count), random.uniform(-45, -20, count)
    return Drawn(
        f"notches up to {-gains.min():.0f} dB deep at {_listed(centres)} Hz",
        lambda samples, _: shape_spectrum(samples, lambda f: _bumps(f, centres, octaves, gains)),
    )


def _cheap_microphone(random: Generator, _: RealSounds) -> Drawn:
    count = whole_number(random, 2, 4)
    centres = _centres(random, 600, 6000, count)
    octaves, gains = random.uniform(0.15, 0.6, count), random.uniform(6, 15, count)
    low, high = whole_number(random, 150, 500), whole_number(random, 4000, 7000)

    def gain(hertz: Floats) -> Floats:
        roll_off = (1 + (low / (hertz + 1)) ** 4) * (1 + (hertz / high) ** 8)
        return np.asarray(_bumps(hertz, centres, octaves, gains) - 10 * np.log10(roll_off))

    return Drawn(
        f"microphone for {low} to {high} Hz that resonates at {_listed(centres)} Hz",
        lambda samples, _: shape_spectrum(samples, gain),
    )


def _comb(random: Generator, _: RealSounds) -> Drawn:
    delay, strength = whole_number(random, 6, 80), float(random.uniform(0.6, 0.95))
    return Drawn(
        f"comb filter: a copy {1000 * delay / SAMPLE_RATE:.1f} ms late, at {strength:.0%}",
        lambda samples, _: samples + strength * np.pad(samples, (delay, 0))[:-delay],
    )


KINDS: tuple[ChannelKind, ...] = (
    _band_pass,
    _cheap_microphone,
    _notches,
    _low_pass,
    _comb,
    _high_pass,
)
