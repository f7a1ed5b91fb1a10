"""Added sounds: steady noise, hum, babble, recorded noises and a beep."""

from pathlib import Path

import numpy as np
import scipy
from numpy.random import Generator

from tpsv.audio.channels.drawing import (
    ChannelKind,
    Drawn,
    RealSounds,
    choose,
    sound_files,
    whole_number,
)
from tpsv.audio.channels.filters import equalise, shape_spectrum
from tpsv.audio.channels.levels import apply_frame_gains, frame_powers, speech_rms
from tpsv.audio.decode import load_audio
from tpsv.audio.features import HOP
from tpsv.errors import TpsvError
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Decibels, Floats, Hertz, Samples, Seconds

_LOOP = 15 * SAMPLE_RATE
_LONGEST_FILE: Seconds = 600
_FILES_IN_A_LOOP = 3
_QUIET_FRAMES = 10


def add_noise(samples: Samples, random: Generator, snr: Decibels, slope: Decibels = 0) -> Samples:
    """Steady noise that falls by `slope` an octave: 0 is white and 3 is pink."""
    noise = random.standard_normal(len(samples), np.float32)
    if slope:
        noise = shape_spectrum(noise, lambda hertz: -slope * np.log2(np.maximum(hertz, 100)))
    return _mix(samples, noise, snr)


def after_beep(
    samples: Samples, random: Generator, hertz: Hertz = 1000, seconds: Seconds = 0.4
) -> Samples:
    """Put a tone as loud as the speech in front, over noise like that of the quietest moment."""
    length = round(seconds * SAMPLE_RATE)
    tone = np.sin(2 * np.pi * hertz * np.arange(length) / SAMPLE_RATE)
    tone *= scipy.signal.windows.tukey(length, 0.05)
    beep = tone * speech_rms(samples) / tone.std() + _background(samples, random, length)
    return np.concatenate([beep, samples], dtype=np.float32)


def _background(samples: Samples, random: Generator, length: int) -> Floats:
    start = HOP * np.convolve(frame_powers(samples), np.ones(_QUIET_FRAMES), "valid").argmin()
    quiet = samples[start : start + _QUIET_FRAMES * HOP]
    spectrum = np.abs(np.fft.rfft(quiet * np.hanning(len(quiet)), length))
    noise = np.fft.irfft(spectrum * np.fft.rfft(random.standard_normal(length)), length)
    return np.asarray(noise * quiet.std() / max(noise.std(), 1e-12))


def _mix(samples: Samples, noise: Samples, snr: Decibels) -> Samples:
    scale = np.sqrt(np.mean(samples**2) / np.mean(noise**2)) * 10 ** (-snr / 20)
    return np.asarray(samples + scale * noise, np.float32)


def _looped(name: str, loop: Samples, random: Generator) -> Drawn:
    """Each recording hears its own stretch of the loop."""
    snr = whole_number(random, 10, 25)

    def channel(samples: Samples, own: Generator) -> Samples:
        stretch = np.resize(np.roll(loop, own.integers(len(loop))), len(samples))
        return _mix(samples, stretch, snr)

    return Drawn(f"{name} at {snr} dB", channel)


def _recorded(random: Generator, sounds: RealSounds) -> Drawn:
    if sounds.noises is None:
        return _machine(random)
    files = sound_files(sounds.noises)
    first = choose(random, files)
    # A short clip alone would put the same samples under every recording.
    alike = [path for path in files if path.parent == first.parent]
    chosen = (alike[alike.index(first) :] + alike)[: min(_FILES_IN_A_LOOP, len(alike))]
    loop = np.concatenate([read_noise(path) for path in chosen])
    return _looped(f"real noise {first.relative_to(sounds.noises).as_posix()}", loop, random)


def read_noise(path: Path) -> Samples:
    """At unit power, and without the digital silence that pads short clips."""
    noise = load_audio(path, max_seconds=_LONGEST_FILE)
    powers = frame_powers(noise)
    noise = noise[np.repeat(powers > powers.max() * 1e-7, HOP)[: len(noise)]][:_LOOP]
    if not noise.any():
        raise TpsvError("bad_audio", f"{path} is silent. Take it out of the folder of noises.")
    return np.asarray(noise / noise.std(), np.float32)


def _machine(random: Generator) -> Drawn:
    beats = random.uniform(2, 25)
    throb = 1 + 0.7 * np.sin(2 * np.pi * beats * np.arange(_LOOP) / SAMPLE_RATE)
    loop = equalise(random.standard_normal(_LOOP, np.float32), random, spread=10) * throb
    return _looped(f"machine that beats {beats:.0f} times a second", loop.astype("f4"), random)


def _hum(random: Generator, _: RealSounds) -> Drawn:
    mains = choose(random, (50, 60))
    orders = np.arange(1, 4000 // mains)
    sizes = random.lognormal(0, 0.7, len(orders)) / orders ** random.uniform(0.5, 1.5)
    spectrum = np.zeros(SAMPLE_RATE // 2 + 1, complex)
    spectrum[mains * orders] = sizes * np.exp(2j * np.pi * random.random(len(orders)))
    return _looped(f"{mains} Hz hum and buzz", np.fft.irfft(spectrum).astype(np.float32), random)


def _babble(random: Generator, _: RealSounds) -> Drawn:
    talkers = whole_number(random, 4, 8)
    loop = np.sum([_murmur(random) for _ in range(talkers)], axis=0)
    return _looped(f"babble of {talkers} buzzing voices", loop, random)


def _murmur(random: Generator) -> Samples:
    """A sawtooth whose pitch and level wander as those of syllables do."""

    def wander(changes_a_second: int) -> Floats:
        knots = random.standard_normal(changes_a_second * _LOOP // SAMPLE_RATE)
        return np.asarray(scipy.signal.resample(knots, FRAME_RATE * _LOOP // SAMPLE_RATE))

    pitch = np.repeat(random.uniform(95, 230) * np.exp(0.12 * wander(4)), HOP)
    buzz = (np.cumsum(pitch / SAMPLE_RATE) % 1 - 0.5).astype(np.float32)
    voice = apply_frame_gains(equalise(buzz, random, spread=6), np.maximum(wander(8), 0))
    return np.asarray(voice / voice.std(), np.float32)


def _coloured(random: Generator, _: RealSounds) -> Drawn:
    snr, slope = whole_number(random, 10, 25), whole_number(random, -1, 6)
    return Drawn(
        f"steady noise that slopes by {-slope} dB an octave, at {snr} dB",
        lambda samples, own: add_noise(samples, own, snr, slope),
    )


KINDS: tuple[ChannelKind, ...] = (_recorded, _hum, _babble, _coloured)
