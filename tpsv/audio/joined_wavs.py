"""A browser's recorder may give a whole WAV file each second, and a page then joins their bytes."""

import io
import re
from typing import BinaryIO

from tpsv.errors import TpsvError

_START = re.compile(rb"RIFF....WAVE", re.DOTALL)
_START_BYTES = 12
# A piece's stated size may be wrong, so the second is also sought this far into the file.
_SEARCHED_BYTES = 2**22
_MOST_BYTES = 2**27
_MOST_CHUNKS = 16
_UNKNOWN_SIZE = b"\xff" * 4


def as_one_wav(file: BinaryIO, name: str) -> BinaryIO:
    """With the first header, and the samples of every piece. Any other file is only rewound."""
    is_joined = _is_joined(file)
    file.seek(0)
    if not is_joined:
        return file
    data = file.read(_MOST_BYTES)
    if file.read(1):
        raise _refused(name, "that are too large together")
    pieces = (_format_and_samples(piece, name) for piece in _START.split(data)[1:])
    formats, samples = zip(*pieces, strict=True)
    if len(set(formats)) > 1:
        raise _refused(name, "of different formats")
    header = b"RIFF", _UNKNOWN_SIZE, b"WAVE", formats[0], b"data", _UNKNOWN_SIZE
    return io.BytesIO(b"".join(header + samples))


def _is_joined(file: BinaryIO) -> bool:
    if not _START.match(start := file.read(_START_BYTES)):
        return False
    stated_end = 8 + int.from_bytes(start[4:8], "little")
    if stated_end == file.seek(0, io.SEEK_END):
        return False
    file.seek(stated_end)
    if _START.match(file.read(_START_BYTES)):
        return True
    file.seek(_START_BYTES)
    return bool(_START.search(file.read(_SEARCHED_BYTES)))


def _format_and_samples(chunks: bytes, name: str) -> tuple[bytes, bytes]:
    """The whole of the format's chunk, and what the data's chunk holds."""
    start, described = 0, b""
    for _ in range(_MOST_CHUNKS):
        kind, size = (
            chunks[start : start + 4],
            int.from_bytes(chunks[start + 4 : start + 8], "little"),
        )
        if kind == b"data":
            return described, chunks[start + 8 :][: size or None]
        stop = start + 8 + size + size % 2
        start, described = stop, chunks[start:stop] if kind == b"fmt " else described
    raise _refused(name, "of which one is damaged")


def _refused(name: str, fault: str) -> TpsvError:
    return TpsvError(
        "bad_audio",
        f"{name} is several WAV files joined together, {fault}. Record it as one file.",
    )
