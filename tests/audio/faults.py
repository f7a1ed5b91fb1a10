"""What microphones, headsets and lines do to a recording."""

import numpy as np
from scipy import signal

RATE = 16_000


def with_lines(samples, hertz, decibels=15, drift=0.0):
    """Sinusoids, together so far below the speech. They swing by `drift` of their frequency."""
    times = np.arange(len(samples)) / RATE
    clock = np.cumsum(1 + drift * np.sin(times)) / RATE
    lines = sum(np.sin(2 * np.pi * each * clock + number**2) for number, each in enumerate(hertz))
    return np.float32(samples + lines * samples.std() / lines.std() * 10 ** (-decibels / 20))


def in_a_room(samples, decibels=40):
    """With half a second before and after, and a rumbling noise so far down."""
    padded = np.pad(samples, RATE // 2)
    noise = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=len(padded)))
    return np.float32(padded + noise * samples.std() / noise.std() * 10 ** (-decibels / 20))


def with_middle(samples, change):
    """`change` takes all that came before and the middle second, and gives that second anew."""
    start = (len(samples) - RATE) // 2
    before, middle, after = np.split(samples, [start, start + RATE])
    return np.concatenate([before, change(before, middle), after], dtype=np.float32)
