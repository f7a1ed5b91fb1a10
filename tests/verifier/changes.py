"""What happens to a recording on its way to tpsv, and must not matter. Each gives a file."""

import numpy as np
from scipy.signal import lfilter, resample_poly

from tests.audio.formats import muxed, of_unknown_length, piped, saved

RATE = 16_000


def room_noise(seconds, level):
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=int(seconds * RATE)))
    return noise * level / noise.std()


def _at(rate, samples):
    return 0.8 * resample_poly(samples, rate, RATE)


def _around(sound, samples):
    return saved(np.concatenate([sound, samples, sound]), subtype="FLOAT")


def _bang(length):
    fading = np.random.default_rng(0).uniform(-1, 1, length) * np.exp(-np.linspace(0, 4, length))
    return np.pad(fading, 3 * RATE // 2)


LOSSLESS = {
    "22.05 kHz": lambda x: saved(_at(22_050, x), 22_050),
    "44.1 kHz, float": lambda x: saved(_at(44_100, x), 44_100, subtype="FLOAT"),
    "96 kHz, 24-bit": lambda x: saved(_at(96_000, x), 96_000, subtype="PCM_24"),
    "SPHERE": lambda x: saved(x, format="NIST"),
    "piped, size 0": lambda x: piped(saved(x), 0),
    "piped, size 0xFFFFFFFF": lambda x: piped(saved(x), 0xFFFFFFFF),
    "FLAC of unknown length": lambda x: of_unknown_length(saved(x, format="FLAC")),
    "one channel of two": lambda x: saved(np.c_[np.resize(room_noise(1, 0.01), len(x)), x]),
    "opposite phase": lambda x: saved(np.c_[-x, x]),
    "20 dB quieter": lambda x: saved(x / 10),
    "DC offset": lambda x: saved(x / 2 + 0.2),
}
SURROUNDED = {
    "digital silence": lambda x: _around(np.zeros(3 * RATE), x),
    "digital silence and an offset": lambda x: _around(np.zeros(RATE), x / 2 + 0.05),
    "room noise": lambda x: _around(room_noise(2, x.std() / 50), x),
    "loud room noise": lambda x: _around(room_noise(2, x.std() / 6), x),
    "click": lambda x: _around(_bang(8), x),
    "knock": lambda x: _around(_bang(RATE // 10), x),
}
LOSSY = {
    "MP3": lambda x: muxed(_at(44_100, x), 44_100, "mp3", "libmp3lame"),
    "Ogg": lambda x: saved(x, format="OGG"),
    "WebM": lambda x: muxed(_at(48_000, x), 48_000, "webm", "libopus"),
    "M4A": lambda x: muxed(_at(44_100, x), 44_100, "ipod", "aac"),
}
CHANGES = LOSSLESS | SURROUNDED | LOSSY
