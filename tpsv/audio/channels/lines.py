"""Telephone lines: a pass band, 8 kHz sampling and a narrow-band codec."""

from functools import partial

import numpy as np
import scipy
from numpy.random import Generator

from tpsv.audio.channels.codecs import Codec, FfmpegCodec, SndfileCodec, transcode
from tpsv.audio.channels.drawing import (
    ChannelKind,
    Drawn,
    RealSounds,
    whole_number,
    with_length,
)
from tpsv.audio.channels.filters import steep_filter
from tpsv.audio.channels.levels import with_peak
from tpsv.audio.decode import load_audio
from tpsv.audio.narrowing import mu_law
from tpsv.units import SAMPLE_RATE, Floats, Hertz, Samples

HANDSET = (300.0, 3400.0)
_RATE = 8000

_MU_LAW = SndfileCodec("μ-law", "WAV", "ULAW", _RATE)
_A_LAW = SndfileCodec("A-law", "WAV", "ALAW", _RATE)
_GSM = SndfileCodec("GSM", "WAV", "GSM610", _RATE)
_G726_24 = SndfileCodec("G.726 at 24 kbit/s", "AU", "G723_24", _RATE)
_G726_32 = SndfileCodec("G.726 at 32 kbit/s", "AU", "G721_32", _RATE)
_OPUS = FfmpegCodec("Opus", "libopus", 8000, _RATE)


def telephone(samples: Samples, passband: tuple[Hertz, Hertz] | None = None) -> Samples:
    """8 kHz and 8-bit μ-law, after a handset's band-pass filter if one is given."""
    narrow = with_peak(
        _downsample(_butterworth(samples, 6, passband) if passband else samples), 0.5
    )
    return _upsample(mu_law(narrow))


def steep_telephone(samples: Samples) -> Samples:
    """As `sox IN -r 8000 -e u-law OUT sinc 300-3400` treats a 16 kHz file."""
    return _transmit(steep_filter(samples, *HANDSET, transition=400, attenuation=120), _MU_LAW)


def _butterworth(samples: Samples, order: int, passband: tuple[Hertz, Hertz]) -> Floats:
    sections = scipy.signal.butter(order, passband, "bandpass", fs=SAMPLE_RATE, output="sos")
    return np.asarray(scipy.signal.sosfilt(sections, samples))


def _downsample(samples: Floats) -> Floats:
    return np.asarray(scipy.signal.resample_poly(samples, _RATE, SAMPLE_RATE))


def _upsample(narrow: Floats) -> Samples:
    """As an 8 kHz file is read."""
    return load_audio(narrow.astype(np.float32), _RATE, max_seconds=len(narrow) / _RATE + 1)


def _transmit(samples: Floats, codec: Codec) -> Samples:
    heard = transcode(_downsample(samples).astype(np.float32), codec)
    return with_length(_upsample(with_peak(heard, 0.5)), len(samples))


def _steep_line(codec: Codec, random: Generator, _: RealSounds) -> Drawn:
    low, high = whole_number(random, 180, 400), whole_number(random, 3100, 3700)
    transition = whole_number(random, 100, 400)
    return Drawn(
        f"{codec} after a steep {low} to {high} Hz filter",
        lambda samples, _: _transmit(steep_filter(samples, low, high, transition, 80), codec),
    )


def _gentle_line(codec: Codec, random: Generator, _: RealSounds) -> Drawn:
    low, high = whole_number(random, 80, 400), whole_number(random, 3000, 3900)
    order = whole_number(random, 2, 6)
    return Drawn(
        f"{codec} after a {low} to {high} Hz filter of {6 * order} dB an octave",
        lambda samples, _: _transmit(_butterworth(samples, order, (low, high)), codec),
    )


KINDS: tuple[ChannelKind, ...] = (
    partial(_steep_line, _A_LAW),
    partial(_gentle_line, _GSM),
    partial(_steep_line, _G726_24),
    partial(_gentle_line, _MU_LAW),
    partial(_steep_line, _GSM),
    partial(_gentle_line, _OPUS),
    partial(_steep_line, _MU_LAW),
    partial(_gentle_line, _G726_32),
)
