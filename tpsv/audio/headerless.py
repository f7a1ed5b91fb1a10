"""Bare samples, as telephone systems and browsers hand them over."""

import struct
from enum import StrEnum

from tpsv.audio.decode import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from tpsv.errors import TpsvError


class Encoding(StrEnum):
    MULAW = "mulaw"
    ALAW = "alaw"
    S16LE = "s16le"


# WAV's format tag, and the bytes in a sample.
_FORMATS = {Encoding.S16LE: (1, 2), Encoding.ALAW: (6, 1), Encoding.MULAW: (7, 1)}


def as_wav(samples: bytes, encoding: Encoding, sample_rate: int) -> bytes:
    """Put a header on one channel, so that PyAV decodes it just as it would the same file."""
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        raise TpsvError(
            "bad_sample_rate", f"State a sample rate of {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz."
        )
    if samples[:4] == b"RIFF" and samples[8:12] == b"WAVE":
        raise TpsvError("bad_audio", "This is a WAV file. Send it with no encoding or sample rate.")
    tag, width = _FORMATS[encoding]
    # Older versions of FFmpeg drop the whole packet that ends in half a sample.
    samples = samples[: len(samples) // width * width]
    form = struct.pack("<HHIIHH", tag, 1, sample_rate, sample_rate * width, width, 8 * width)
    return _chunk(b"RIFF", b"WAVE" + _chunk(b"fmt ", form) + _chunk(b"data", samples))


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content
