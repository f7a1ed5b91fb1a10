"""Decoding a file, its bytes or an array into one channel at 16 kHz."""

import io
import os
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import av
import numpy as np
from numpy.typing import NDArray

from tpsv.audio.containers import Span, read_frames, silent_frame
from tpsv.errors import TpsvError
from tpsv.files import check_size, read_bytes, reading
from tpsv.units import SAMPLE_RATE, Samples, Seconds

AudioSource: TypeAlias = str | os.PathLike[str] | bytes | NDArray[Any]
Block: TypeAlias = NDArray[Any]
"""(n, channels) at `SAMPLE_RATE`."""

MAX_AUDIO_BYTES = 512 * 2**20
MIN_SAMPLE_RATE = 8_000
MAX_SAMPLE_RATE = 192_000
MAX_CHANNELS = 8
MAX_VOICE_CHANNELS = 2

# Half an hour in stereo. A call with more channels is cut shorter, which bounds its memory.
_MOST_VALUES = 3600 * SAMPLE_RATE
_SHORTEST_PADDING = SAMPLE_RATE // 10
_LEVEL_WINDOW = SAMPLE_RATE // 50
# Lossy codecs and the removal of an offset overshoot full scale, but not by this much.
_LARGEST_PEAK = 2.0
# Two microphones in one room give levels that correlate at least so well.
_SAME_SOUND = 0.8
# A channel whose level varies less than this share of the other's holds only noise or an echo.
_SECOND_VOICE = 0.05


def load_audio(
    source: AudioSource,
    sample_rate: int | None = None,
    *,
    max_seconds: Seconds,
    span: Span | None = None,
) -> Samples:
    """Return the voice's channel at `SAMPLE_RATE`, less its DC offset.

    An array is (n,), (n, channels) or (channels, n), and needs its `sample_rate`. A `span` keeps
    a part of the recording, and is all that `max_seconds` then limits.
    """
    channels = _decode(source, sample_rate, max_seconds, span)
    if span is None or span.channel is None or channels.shape[1] == 1:
        return _centre(_voice_channels(channels)[0])
    return _centre(_one_channel(channels, span.channel, _name_of(source)))


def load_one_voice(source: AudioSource, sample_rate: int | None, span: Span) -> Samples:
    """As `load_audio`, for a `span` with an end, where no text can show which channel is meant."""
    seconds = (span.end or 0) - span.start + 1
    channels = _decode(source, sample_rate, seconds, span, _MOST_VALUES)
    if span.channel is not None and channels.shape[1] > 1:
        return _centre(_one_channel(channels, span.channel, _name_of(source)))
    first, *others = _voice_channels(channels)
    if any(
        _variation(_levels(each)) > _SECOND_VOICE * _variation(_levels(first)) for each in others
    ):
        raise TpsvError(
            "two_voices",
            f"{_name_of(source)} has another voice on each channel, as a call does. Save the "
            "speaker's side by itself, or name its `channel` in a corpus's table.",
        )
    return _centre(first)


def load_channels(
    source: AudioSource,
    sample_rate: int | None = None,
    *,
    max_seconds: Seconds,
    channel: int | None = None,
) -> Samples:
    """Return (1 or 2, n): the given `channel`, or else those that may each hold a voice.

    The first is the one that `load_audio` returns.
    """
    if isinstance(channel, bool) or not isinstance(channel, Integral | None):
        raise TpsvError("bad_request", f"Give `channel` as a number from 0, not as {channel!r}.")
    channels = _decode(source, sample_rate, max_seconds, None)
    if channel is not None:
        return _centre(_one_channel(channels, channel, _name_of(source)))[None]
    return np.stack([_centre(each) for each in _voice_channels(channels)])


def _name_of(source: AudioSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The audio"


def _decode(
    source: AudioSource,
    sample_rate: int | None,
    max_seconds: Seconds,
    span: Span | None,
    most_values: float = np.inf,
) -> Block:
    """Reading stops once all channels together have `most_values` samples."""
    name = _name_of(source)
    if isinstance(source, np.ndarray):
        return _load_frames(
            _array_frames(source, sample_rate), name, max_seconds, span, most_values
        )
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise TpsvError(
            "bad_audio",
            f"A {type(source).__name__} is not audio. Give a path, bytes or a NumPy array.",
        )
    if sample_rate is not None:
        raise TpsvError(
            "bad_sample_rate", f"{name} states its own sample rate. Give one only with an array."
        )
    with (
        _open(source, name, whole=span is None) as file,
        closing(read_frames(file, name, span.start if span else 0.0)) as frames,
    ):
        return _load_frames(frames, name, max_seconds, span, most_values)


def to_16_bits(samples: Samples) -> NDArray[np.int16]:
    """Scaled to full scale, so that quantisation loses least."""
    peak = float(np.abs(samples).max())
    return np.rint(samples.astype(np.float64) * (32767 / (peak or 1.0))).astype(np.int16)


def encode_flac(samples: Samples) -> bytes:
    frame = av.AudioFrame.from_ndarray(to_16_bits(samples)[None], format="s16", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    file = io.BytesIO()
    with av.open(file, "w", format="flac", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("flac", rate=SAMPLE_RATE, layout="mono", format="s16")
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def _open(source: str | os.PathLike[str] | bytes, name: str, *, whole: bool) -> BinaryIO:
    if not isinstance(source, str | os.PathLike):
        check_size(len(source), MAX_AUDIO_BYTES, name)
        return io.BytesIO(source)
    path = Path(source)
    with reading(name):
        if not path.is_file():  # A pipe cannot be rewound, which some formats need.
            return io.BytesIO(read_bytes(path, MAX_AUDIO_BYTES))
        if whole:
            check_size(path.stat().st_size, MAX_AUDIO_BYTES, name)
        return path.open("rb")


def _check_shape(rate: int, channels: int, name: str) -> None:
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise TpsvError(
            "bad_sample_rate",
            f"{name} has a sample rate of {rate} Hz. "
            f"Record at {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz.",
        )
    if channels > MAX_CHANNELS:
        raise TpsvError(
            "bad_audio", f"{name} has {channels} channels. Save it with at most {MAX_CHANNELS}."
        )


def _array_frames(array: NDArray[Any], rate: int | None) -> Iterator[av.AudioFrame]:
    if rate is None:
        raise TpsvError("bad_sample_rate", "An array has no sample rate. Give `sample_rate` too.")
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise TpsvError(
            "bad_audio",
            f"An array of {array.dtype} with shape {array.shape} is not audio. "
            "Give real numbers as (samples,) or (samples, channels).",
        )
    if array.size == 0:
        return
    columns = array.reshape(len(array), -1)
    if columns.shape[1] > len(columns):
        columns = columns.T
    _check_shape(rate, columns.shape[1], "The audio")
    for first in range(0, len(columns), 2**16):
        block = _to_unit_scale(columns[first : first + 2**16])
        layout = f"{block.shape[1]}c"
        frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), format="flt", layout=layout)
        frame.sample_rate = int(rate)
        yield frame


def _to_unit_scale(block: NDArray[Any]) -> NDArray[np.float32]:
    if block.dtype.kind != "f":
        half_range = np.float32(2.0 ** (8 * block.itemsize - 1))
        block = block / half_range - (block.dtype.kind == "u")
    with np.errstate(over="ignore"):  # What overflows is refused later, as an infinity.
        return np.ascontiguousarray(block, dtype=np.float32)


def _load_frames(
    frames: Iterator[av.AudioFrame],
    name: str,
    max_seconds: Seconds,
    span: Span | None,
    most_values: float,
) -> Block:
    blocks = []
    length = 0
    for block in _blocks(frames, name, span):
        length += len(block)
        if length > max_seconds * SAMPLE_RATE:
            raise TpsvError(
                "too_long", f"{name} is longer than the limit of {max_seconds:g} s. Cut it."
            )
        blocks.append(block)
        if length * block.shape[1] >= most_values:
            break
    if length == 0:
        raise TpsvError(
            "no_audio",
            f"{name} holds no samples from {span.start:g} s on. Check the times."
            if span
            else f"{name} holds no samples. Record it again.",
        )
    channels = _to_unit_scale(np.concatenate(blocks))
    if not np.isfinite(channels).all():
        raise TpsvError("bad_audio", f"{name} holds NaN or infinite samples. Export it again.")
    return channels


def _resample(first: av.AudioFrame, rest: Iterator[av.AudioFrame], name: str) -> Iterator[Block]:
    setup = _setup(first)
    # The usual 16 kHz, 16-bit file passes straight through, which halves the time taken.
    is_usual = (first.sample_rate, first.format.name) == (SAMPLE_RATE, "s16")
    resampler = av.AudioResampler(format="s16" if is_usual else "flt", rate=SAMPLE_RATE)
    for frame in chain([first], rest, [None]):
        try:
            if frame is not None and _setup(frame) != setup:
                raise ValueError("the format changes")
            parts = resampler.resample(frame)
        except (ValueError, av.FFmpegError) as error:
            raise TpsvError(
                "bad_audio", f"{name} has an invalid or changing rate or layout. Export it again."
            ) from error
        for part in parts:
            yield part.to_ndarray().reshape(part.samples, -1)


def _setup(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _blocks(frames: Iterator[av.AudioFrame], name: str, span: Span | None) -> Iterator[Block]:
    first = next(frames, None)
    if first is None:
        return iter(())
    _check_shape(first.sample_rate, first.layout.nb_channels, name)
    # Starting on a whole second puts the resampled points where they are in the whole recording.
    seconds, rest = divmod(first.pts or 0, first.sample_rate)
    if rest:
        padding = silent_frame(first.format.name, first.layout, first.sample_rate, rest)
        first, frames = padding, chain([first], frames)
    blocks = _resample(first, frames, name)
    return _cut(blocks, seconds * SAMPLE_RATE, span) if span else blocks


def _cut(blocks: Iterator[Block], position: int, span: Span) -> Iterator[Block]:
    for block in blocks:
        first = round(span.start * SAMPLE_RATE) - position
        last = len(block) if span.end is None else round(span.end * SAMPLE_RATE) - position
        if last <= 0:
            return
        if first < len(block):
            yield block[max(first, 0) : last]
        position += len(block)


def _one_channel(channels: NDArray[Any], channel: int, name: str) -> NDArray[Any]:
    if not 0 <= channel < channels.shape[1]:
        raise TpsvError("bad_audio", f"{name} has no channel {channel}. Count them from 0.")
    return channels[:, channel]


def _voice_channels(channels: NDArray[Any]) -> list[NDArray[Any]]:
    """Of (n, channels), the one whose level varies most, and the next that holds another sound.

    Hum and hiss are steady. A mix would cancel a voice in opposite phase, and comb-filter one from
    spaced microphones.
    """
    if channels.shape[1] == 1 or len(channels) < _LEVEL_WINDOW:
        return [channels[:, 0]]
    levels = np.array([_levels(each) for each in channels.T])
    variation = np.array([_variation(each) for each in levels])
    first, *rest = np.argsort(-variation, kind="stable")
    levels -= levels.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(levels, axis=1)
    is_other = levels @ levels[first] < _SAME_SOUND * norms * norms[first]
    chosen = [first, *(each for each in rest if is_other[each])]
    return [channels[:, each] for each in chosen[:MAX_VOICE_CHANNELS]]


def _levels(channel: NDArray[Any]) -> NDArray[np.float64]:
    whole = channel[: len(channel) // _LEVEL_WINDOW * _LEVEL_WINDOW]
    return np.asarray(whole.reshape(-1, _LEVEL_WINDOW).std(axis=1, dtype=np.float64))


def _variation(levels: NDArray[np.float64]) -> float:
    return float(np.abs(levels - np.median(levels)).mean())


def _centre(channel: NDArray[Any]) -> Samples:
    centred = channel.astype(np.float64)
    sound = centred[_leading_silence(channel) : len(channel) - _leading_silence(channel[::-1])]
    sound -= sound.mean()
    peak = max(centred.max(), -centred.min())
    if peak > _LARGEST_PEAK:  # The floats were saved on the scale of integers.
        centred /= peak
    samples: Samples = centred.astype(np.float32)
    return samples


def _leading_silence(channel: NDArray[Any]) -> int:
    """Count the samples of digital silence at the start, which carry no DC offset."""
    length = int((channel != 0).argmax())
    return length if length >= _SHORTEST_PADDING else 0
