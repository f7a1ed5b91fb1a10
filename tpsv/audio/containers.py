"""Opening an untrusted audio file with PyAV and decoding its frames."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO, cast

import av
from av.container import InputContainer

from tpsv.audio.joined_wavs import as_one_wav
from tpsv.errors import TpsvError
from tpsv.units import Seconds

_OPTIONS = {
    # Only formats that hold their own samples: a playlist would open other files and URLs.
    "format_whitelist": "wav,w64,flac,mp3,ogg,matroska,mov,aac,nistsphere,aiff,au,caf,amr",
    "protocol_whitelist": "none",
    # With no decoder allowed while probing, a picture or a video in the file is never unpacked.
    "codec_whitelist": "none",
    # Searching 16-bit WAV for a compressed stream in disguise takes longer than decoding it.
    "max_probe_packets": "1",
}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_IGNORE_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)
# In these a timestamp is an exact count of samples, and the decoder soon forgets its past. Others
# estimate the time from the bit rate, round it, or allow gaps, so a seek lands on the wrong audio.
_EXACT_SEEKING = re.compile(
    r"(wav|w64|aiff|au|caf|nistsphere)/pcm_.*|flac/flac|mp3/mp3.*|ogg/(lib)?opus"
)
# Lossy decoders and the resampler need a run-up before their output is right.
_RUN_UP: Seconds = 0.5
_AMR_FRAME_RATE = 50


@dataclass(frozen=True, slots=True)
class Span:
    """A part of a recording. With no `end` it runs to the end. Channels count from 0."""

    start: Seconds
    end: Seconds | None = None
    channel: int | None = None


def read_frames(file: BinaryIO, name: str, start: Seconds) -> Generator[av.AudioFrame, None, None]:
    """Yield the first audio stream, from `start` or earlier.

    A frame's `pts` is the number of samples in the stream before it.
    """
    try:
        file = as_one_wav(file, name)
        is_big_endian_wav = file.read(4) == b"RIFX"
        file.seek(0)
        with av.open(file, "r", container_options=_OPTIONS, **_IGNORE_TAGS) as container:
            if not container.streams.audio:
                raise TpsvError("no_audio", f"{name} has no audio track. Give a recording.")
            stream = container.streams.audio[0]
            if stream.codec_context is None:
                raise _not_audio(name)
            decoder = _big_endian(stream) if is_big_endian_wav else stream.codec_context
            decoder.thread_count = 1
            position, frames = _seek(container, stream, decoder, name, start - _RUN_UP)
            for frame in frames:
                frame.pts, position = position, position + frame.samples
                if position > (start - _RUN_UP) * frame.sample_rate:
                    yield frame
    except (av.FFmpegError, OSError) as error:
        raise _not_audio(name) from error


def silent_frame(
    format_name: str, layout: str | av.AudioLayout, rate: int, samples: int
) -> av.AudioFrame:
    frame = av.AudioFrame(format_name, layout, samples)
    frame.sample_rate = rate
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame


def _not_audio(name: str) -> TpsvError:
    return TpsvError(
        "no_audio",
        f"{name} is not a recording that tpsv can read. "
        "Give a WAV, FLAC, MP3, Ogg, WebM, M4A, AMR or SPHERE file.",
    )


def _big_endian(stream: av.AudioStream) -> av.AudioCodecContext:
    """FFmpeg reads the header of a big-endian WAV, but takes its samples for little-endian."""
    stated = stream.codec_context
    if not re.fullmatch(r"pcm_[sf](16|24|32|64)le", stated.name):
        return stated
    decoder = cast(av.AudioCodecContext, av.CodecContext.create(f"{stated.name[:-2]}be", "r"))
    decoder.sample_rate, decoder.layout = stated.sample_rate, stated.layout
    return decoder


def _seek(
    container: InputContainer,
    stream: av.AudioStream,
    decoder: av.AudioCodecContext,
    name: str,
    time: Seconds,
) -> tuple[int, Iterator[av.AudioFrame]]:
    """Return a number of samples skipped, no later than `time`, and the frames that follow."""
    frames = _decode(container, stream, decoder, name)
    if time <= 0 or not _EXACT_SEEKING.fullmatch(f"{container.format.name}/{decoder.name}"):
        return 0, frames
    if (first := next(frames, None)) is None or first.pts is None or not stream.time_base:
        raise _not_audio(name)
    try:
        container.seek(first.pts + int(time / stream.time_base), stream=stream)
    except av.FFmpegError:  # FFmpeg cannot seek near or past the end of some FLAC files.
        container.seek(first.pts, stream=stream)
    frames = _decode(container, stream, decoder, name)
    if (landed := next(frames, None)) is None or landed.pts is None:
        return 0, iter(())
    skipped = round((landed.pts - first.pts) * stream.time_base * first.sample_rate)
    return skipped, chain([landed], frames)


def _decode(
    container: InputContainer, stream: av.AudioStream, decoder: av.AudioCodecContext, name: str
) -> Iterator[av.AudioFrame]:
    """Skip a tag or a cut-off packet at either end, but refuse a hole in the middle."""
    begun = broken_off = False
    for packet in container.demux(stream):
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            if not (decoder.name.startswith("amr") and packet.size):
                broken_off = begun
                continue
            # A phone sends no speech in its pauses, and an older FFmpeg cannot decode the rest.
            rate = decoder.sample_rate
            frames = [silent_frame("fltp", "mono", rate, rate // _AMR_FRAME_RATE)]
        if frames and broken_off:
            raise TpsvError("bad_audio", f"{name} is damaged. Copy or export it again.")
        begun = begun or bool(frames)
        yield from frames
