"""Real lossy codecs, from FFmpeg and libsndfile."""

import io
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeAlias, cast

import av
import numpy as np
import scipy
import soundfile
from numpy.random import Generator

from tpsv.audio.channels.drawing import ChannelKind, Drawn, RealSounds, choose, with_length
from tpsv.audio.channels.levels import with_peak
from tpsv.audio.decode import load_audio
from tpsv.units import SAMPLE_RATE, Samples

# The quicker searches that real-time encoders use.
_QUICK = {"libopus": {"compression_level": "2"}, "aac": {"aac_coder": "fast"}}


@dataclass(frozen=True)
class FfmpegCodec:
    name: str
    encoder: str
    bits_per_second: int
    rate: int = SAMPLE_RATE

    def __str__(self) -> str:
        return f"{self.name} at {self.bits_per_second / 1000:g} kbit/s"

    def round_trip(self, samples: Samples) -> Samples:
        encoder = cast(av.AudioCodecContext, av.CodecContext.create(self.encoder, "w"))
        encoder.sample_rate, encoder.bit_rate = self.rate, self.bits_per_second
        encoder.layout, encoder.format = "mono", (encoder.codec.audio_formats or [])[0]
        encoder.options = dict(_QUICK.get(self.encoder, {}))
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = self.rate
        packets = [*encoder.encode(frame), *encoder.encode(None)]

        name = "mp3" if self.encoder == "libmp3lame" else self.encoder
        decoder = cast(av.AudioCodecContext, av.CodecContext.create(name, "r"))
        decoder.sample_rate, decoder.layout = self.rate, "mono"
        decoder.extradata = encoder.extradata
        frames = [frame for packet in packets for frame in decoder.decode(packet)]
        decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames], dtype=np.float32)
        return np.asarray(scipy.signal.resample_poly(decoded, self.rate, frames[0].sample_rate))


@dataclass(frozen=True)
class SndfileCodec:
    name: str
    container: str
    subtype: str
    rate: int = SAMPLE_RATE
    compression: float | None = None

    def __str__(self) -> str:
        return self.name

    def round_trip(self, samples: Samples) -> Samples:
        file = io.BytesIO()
        soundfile.write(
            file,
            samples,
            self.rate,
            self.subtype,
            format=self.container,
            compression_level=self.compression,
        )
        file.seek(0)
        return np.asarray(soundfile.read(file, dtype="float32")[0])


Codec: TypeAlias = FfmpegCodec | SndfileCodec


def transcode(samples: Samples, codec: Codec) -> Samples:
    """Encode and decode samples that are at the codec's rate, and keep their timing."""
    delay = _delay(codec)
    padded = np.pad(with_peak(samples, 0.5), (0, delay + codec.rate // 10))
    return with_length(codec.round_trip(padded)[delay:], len(samples))


@cache
def _delay(codec: Codec) -> int:
    """Measured with a burst of noise, since it depends on the codec and on the library's build."""
    burst = np.random.default_rng(0).normal(0, 0.05, codec.rate // 2).astype(np.float32)
    heard = codec.round_trip(np.pad(burst, (0, len(burst))))
    return int(np.abs(scipy.signal.correlate(heard, burst, "valid")).argmax())


def opus(samples: Samples, bits_per_second: int) -> Samples:
    """As an Ogg file at the encoder's best quality."""
    coded = io.BytesIO()
    with av.open(coded, "w", format="ogg") as container:
        stream = container.add_stream("libopus", rate=SAMPLE_RATE, layout="mono")
        stream.codec_context.bit_rate = bits_per_second
        frame = av.AudioFrame.from_ndarray(with_peak(samples, 0.5)[None], "flt", "mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return load_audio(coded.getvalue(), max_seconds=len(samples) / SAMPLE_RATE + 1)


def _one_of(codecs: list[Codec], random: Generator, _: RealSounds) -> Drawn:
    codec = choose(random, codecs)
    return Drawn(str(codec), lambda samples, _: transcode(samples, codec))


_CODECS: tuple[list[Codec], ...] = (
    [FfmpegCodec("Opus", "libopus", bits) for bits in (6000, 8000, 10_000, 12_000)],
    [FfmpegCodec("MP3", "libmp3lame", bits) for bits in (16_000, 24_000)],
    [FfmpegCodec("AAC", "aac", bits) for bits in (12_000, 16_000, 20_000)],
    [SndfileCodec("Vorbis at its lowest quality", "OGG", "VORBIS", compression=1.0)],
    [FfmpegCodec("G.722", "g722", 64_000), SndfileCodec("IMA ADPCM", "WAV", "IMA_ADPCM")],
    [FfmpegCodec("MP2", "mp2", bits) for bits in (24_000, 32_000)],
)
KINDS: tuple[ChannelKind, ...] = tuple(partial(_one_of, codecs) for codecs in _CODECS)
