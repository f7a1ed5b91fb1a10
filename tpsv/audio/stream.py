"""Bare samples that arrive a frame at a time, some frames perhaps never."""

from dataclasses import dataclass

import av
import numpy as np

from tpsv.audio.headerless import LAYOUTS, Encoding, as_wav, check_rate, decode
from tpsv.units import SAMPLE_RATE, Samples, Seconds

# Timestamps are in whole milliseconds, and no carrier's frame is shorter than this.
_SHORTEST_GAP: Seconds = 0.01
# Across a gap this short the two sides are joined. Silence there would be a click in a word.
_JOINED_GAP: Seconds = 0.1
_BLOCK: Seconds = 0.02
_LOUD_BLOCKS = 10
_SPEECH_RANGE = 10 ** (-20 / 20)


@dataclass(frozen=True)
class Loss:
    """The share of the speech that never came, and its longest stretch."""

    share: float = 0.0
    longest: Seconds = 0.0


class AudioStream:
    """It takes up to `max_seconds`, and hands each sample over once, at `SAMPLE_RATE`."""

    def __init__(self, encoding: Encoding, sample_rate: int, max_seconds: Seconds) -> None:
        check_rate(sample_rate)
        self._encoding, self._rate, self._max_seconds = encoding, sample_rate, max_seconds
        self._silence = LAYOUTS[encoding].silence
        self._bytes = bytearray()
        self._read = 0
        self._cut = 0
        self._resampler = av.AudioResampler(format="flt", rate=SAMPLE_RATE)
        self._next_time: Seconds | None = None
        self._gaps: list[tuple[int, Seconds]] = []

    @property
    def seconds_read(self) -> Seconds:
        return self._seconds(self._read + self._cut)

    @property
    def seconds_kept(self) -> Seconds:
        return self._seconds(self._read)

    def add(self, samples: bytes, time: Seconds | None = None) -> None:
        """`time` is the frame's timestamp, if the carrier gives one."""
        if time is not None:
            expected = time if self._next_time is None else self._next_time
            if time - expected >= _SHORTEST_GAP:
                self._skip(time - expected)
                expected = time
            self._next_time = expected + self._seconds(len(samples))
        self._append(samples)

    def holds(self, seconds: Seconds) -> bool:
        """Whether so much is unread."""
        return len(self._bytes) - self._read >= self._size(seconds)

    def read(self, seconds: Seconds) -> Samples:
        """Less, if less has come."""
        size = min(self._size(seconds), len(self._bytes) - self._read)
        size -= size % len(self._silence)
        piece = bytes(self._bytes[self._read : self._read + size])
        self._read += size
        frames = self._resampler.resample(decode(piece, self._encoding, self._rate)) if size else []
        blocks = [np.zeros(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)]
        return np.concatenate(blocks, dtype=np.float32)

    def cut(self, seconds: Seconds, before: Seconds = 0.0) -> None:
        """Drop so much of what has been read, from `before` the latest so many seconds of it."""
        stop = max(self._read - self._size(before), 0)
        size = min(self._size(seconds), stop)
        del self._bytes[stop - size : stop]
        self._read -= size
        self._cut += size
        kept = [(at, lost) for at, lost in self._gaps if not stop - size < at <= stop]
        self._gaps = [(at - size if at > stop else at, lost) for at, lost in kept]

    def wav(self) -> bytes:
        """All that has been read and kept, as a file."""
        return as_wav(bytes(self._bytes[: self._read]), self._encoding, self._rate)

    def loss(self) -> Loss:
        """In what has been read. A gap after a quiet frame is a suppressed silence."""
        block = self._size(_BLOCK)
        gaps = [(at // block - 1, lost) for at, lost in self._gaps if block <= at <= self._read]
        if not gaps:
            return Loss()
        whole = bytes(self._bytes[: self._read // block * block])
        samples = decode(whole, self._encoding, self._rate).to_ndarray()
        levels = samples.reshape(len(whole) // block, -1).std(axis=1)
        is_loud = levels > _SPEECH_RANGE * np.sort(levels)[-_LOUD_BLOCKS:][0]
        lost = [seconds for before, seconds in gaps if is_loud[before]]
        heard = _BLOCK * int(is_loud.sum())
        return Loss(sum(lost) / (sum(lost) + heard), max(lost)) if lost else Loss()

    def _skip(self, seconds: Seconds) -> None:
        seconds = min(seconds, self._max_seconds)
        self._gaps.append((len(self._bytes), seconds))
        if seconds > _JOINED_GAP:
            self._append(self._silence * round(seconds * self._rate))

    def _append(self, samples: bytes) -> None:
        self._bytes += samples[: self._size(self._max_seconds) - self._cut - len(self._bytes)]

    def _size(self, seconds: Seconds) -> int:
        return round(seconds * self._rate) * len(self._silence)

    def _seconds(self, size: int) -> Seconds:
        return size / len(self._silence) / self._rate
