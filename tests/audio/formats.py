"""Audio files as other programs write them."""

import io
import struct

import av
import numpy as np
import soundfile


def saved(samples, rate=16000, format="WAV", subtype=None, endian=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=format, subtype=subtype, endian=endian)
    return file.getvalue()


def muxed(samples, rate, format, codec, **options):
    file = io.BytesIO()
    with av.open(file, "w", format=format, container_options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def of_unknown_length(flac):
    return flac[:21] + bytes([flac[21] & 0xF0]) + bytes(20) + flac[42:]


def piped(wav, size):
    """A program that writes to a pipe cannot go back to fill in the sizes."""
    stated = struct.pack("<I", size)
    return wav[:4] + stated + wav[8:40] + stated + wav[44:]


def amr(band, kinds):
    """A voice note with a frame of each kind: speech at the lowest rate, comfort noise, or none."""
    magic, speech, noise = {"nb": (b"#!AMR\n", 12, 8), "wb": (b"#!AMR-WB\n", 17, 9)}[band]
    frames = {"s": (0, speech), "c": (noise, 5), "-": (15, 0)}
    return magic + b"".join(
        bytes([kind << 3 | 4]) + b"\x55" * size for kind, size in map(frames.get, kinds)
    )
