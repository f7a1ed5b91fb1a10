"""Real recordings made into telephone calls. Typed, as benchmarks/phone.py uses them too."""

import io

import numpy as np
import soundfile
from scipy import signal

from tpsv.units import SAMPLE_RATE, Samples, Seconds

LINE_RATE = 8000
FRAME_BYTES = 160
_HANDSET = signal.butter(4, (250, 3500), "bandpass", fs=SAMPLE_RATE, output="sos")


def room(samples: Samples, seconds: Seconds) -> Samples:
    """Noise with the spectrum and level of the recording's quietest tenth of a second."""
    size, length = SAMPLE_RATE // 10, round(seconds * SAMPLE_RATE)
    blocks = samples[: len(samples) // size * size].reshape(-1, size)
    quiet = blocks[blocks.std(axis=1).argmin()]
    white = np.random.default_rng(length).standard_normal(length + size)
    noise = signal.fftconvolve(white, quiet * np.hanning(size), "valid")[:length]
    return np.asarray(noise * quiet.std() / (noise.std() + 1e-12), np.float32)


def padded(samples: Samples, before: Seconds = 0.7, after: Seconds = 4.5) -> Samples:
    return np.concatenate([room(samples, before), samples, room(samples, after)])


def with_pause(samples: Samples, at: Seconds, seconds: Seconds) -> Samples:
    cut = round(at * SAMPLE_RATE)
    return np.concatenate([samples[:cut], room(samples, seconds), samples[cut:]])


def key_tone(key: str, seconds: Seconds = 0.15, tuning: float = 1.0) -> Samples:
    row, column = divmod("123456789*0#".index(key), 3)
    hertz = tuning * np.array([(697, 770, 852, 941)[row], (1209, 1336, 1477)[column]])
    times = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    return np.asarray((0.2, 0.3) @ np.sin(2 * np.pi * np.outer(hertz, times)), np.float32)


def on_the_line(samples: Samples, subtype: str = "ULAW") -> bytes:
    """Through a handset's filter, as bare samples at 8 kHz."""
    narrow = signal.resample_poly(signal.sosfilt(_HANDSET, samples), LINE_RATE, SAMPLE_RATE)
    file = io.BytesIO()
    peak = np.abs(narrow).max() or 1.0
    soundfile.write(file, narrow * 0.5 / peak, LINE_RATE, subtype, format="RAW")
    return file.getvalue()
