"""Opening an untrusted audio file with PyAV and decoding its frames."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from tpsv.errors import TpsvError
from tpsv.units import Seconds

_OPTIONS = {
    # Only formats that hold their own samples: a playlist would open other files and URLs.
    "format_whitelist": "wav,w64,flac,mp3,ogg,matroska,mov,aac,nistsphere,aiff,au,caf",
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
# Lossy decoders and the resampler need a run-up before their output is right.
_RUN_UP: Seconds = 0.5


@dataclass(frozen=True, slots=True)
class Span:
    """A part of a recording. With no `end` it runs to the recording's."""

    start: Seconds
    end: Seconds | None = None


def read_frames(file: BinaryIO, name: str, start: Seconds) -> Generator[av.AudioFrame, None, None]:
    """Yield the first audio stream from `start` or earlier, timed from the stream's beginning."""
    try:
        with av.open(file, "r", container_options=_OPTIONS, **_IGNORE_TAGS) as container:
            if not container.streams.audio:
                raise TpsvError("no_audio", f"{name} has no audio track. Give a recording.")
            stream = container.streams.audio[0]
            if stream.codec_context is None:
                raise _not_audio(name)
            stream.codec_context.thread_count = 1
            _seek(container, stream, start - _RUN_UP)
            for frame in _decode(container, stream, name):
                if frame.pts is not None:
                    frame.pts -= stream.start_time or 0
                yield frame
    except (av.FFmpegError, OSError) as error:
        raise _not_audio(name) from error


def _not_audio(name: str) -> TpsvError:
    return TpsvError(
        "no_audio",
        f"{name} is not a recording that tpsv can read. "
        "Give a WAV, FLAC, MP3, Ogg, WebM, M4A or SPHERE file.",
    )


def _seek(container: InputContainer, stream: av.AudioStream, time: Seconds) -> None:
    # Shorten, which old SPHERE files use, can only be decoded from its beginning.
    if time > 0 and stream.time_base and stream.codec_context.name != "shorten":
        with suppress(av.FFmpegError):  # Decoding then starts at the beginning.
            container.seek(int(time / stream.time_base) + (stream.start_time or 0), stream=stream)


def _decode(
    container: InputContainer, stream: av.AudioStream, name: str
) -> Iterator[av.AudioFrame]:
    """Pass over a tag or a cut-off packet at either end, but not over a hole in the middle."""
    begun = broken_off = False
    for packet in container.demux(stream):
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            broken_off = begun
            continue
        if frames and broken_off:
            raise TpsvError("bad_audio", f"{name} is damaged. Copy or export it again.")
        begun = begun or bool(frames)
        yield from frames
