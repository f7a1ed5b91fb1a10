"""The words that a speaker was heard to say, and whether an answer reuses them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import msgspec

from tpsv.scoring.freshness.fingerprint import FRAME, Fingerprint, fingerprint
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.text.transcript import Token, Word
from tpsv.units import FRAME_RATE

MAX_REMEMBERED_SECONDS = 300
"""Of the words of a speaker's accepted answers. The oldest are forgotten first."""
REUSED = 10.0
"""The least `reuse` that is refused. Honest repeats reach 9.9 in benchmarks/heard_before.py."""
# One clean copy among so many words is enough, and one honest word's chance likeness is not.
_DECIDING_WORDS = 3

Memory: TypeAlias = list[tuple[str, bytes]]
"""Each word's label and fingerprint, the oldest first."""


@dataclass(frozen=True, eq=False)
class HeardWord:
    token: Token
    fingerprint: Fingerprint


def heard_words(utterance: AlignedUtterance) -> list[HeardWord]:
    words, first = [], utterance.spectrogram.first_frame
    for number, token in enumerate(utterance.transcript):
        span = utterance.alignment.frames_of(number)
        frames = slice(first + span.start, first + span.stop)
        words.append(HeardWord(token, fingerprint(utterance.samples, frames)))
    return words


def memory_of(words: Iterable[HeardWord]) -> Memory:
    return [(label(word.token), word.fingerprint.to_bytes()) for word in words]


def remember(memory: Memory, words: Iterable[HeardWord]) -> Memory:
    """With the words added, and without the oldest for which there is then no room."""
    memory = memory + memory_of(words)
    room = MAX_REMEMBERED_SECONDS * FRAME_RATE * FRAME.itemsize
    excess, oldest = sum(len(bits) for _, bits in memory) - room, 0
    while excess > 0:
        excess -= len(memory[oldest][1])
        oldest += 1
    return memory[oldest:]


def is_heard_before(words: Sequence[HeardWord], memory: Memory) -> bool:
    return not reuse(likenesses(words, memory)) < REUSED


def reuse(likenesses: Iterable[float]) -> float:
    """The mean likeness of an answer's most alike words."""
    return sum(sorted(likenesses)[-_DECIDING_WORDS:]) / _DECIDING_WORDS


def likenesses(words: Sequence[HeardWord], memory: Memory) -> list[float]:
    """Each word is compared only with the earlier words that it could have been cut from."""
    by_label = defaultdict(list)
    for known, bits in memory:
        by_label[known].append(bits)

    def sources(token: Token) -> bytes:
        keys = _keys(token)
        fitting = {known: None for key in keys for known in by_label if key in known}
        return b"".join(bits for known in fitting for bits in by_label[known])

    return [word.fingerprint.likeness(sources(word.token)) for word in words]


def label(token: Token) -> str:
    """Every spelling and pronunciation that it may have, such as `<six>| S IH K S |`."""
    return "".join(_keys(token, whole=True))


def _keys(token: Token, *, whole: bool = False) -> list[str]:
    """What the label of a word that holds this one would contain.

    Phonemes find "four" in "for" and "before", and in a take that was labelled by a TextGrid.
    Spellings find it when a new model has other phonemes.
    """
    words = dict.fromkeys(word for reading in token.readings for word in reading)
    return [key for word in words for key in (f"<{word.spelling}>", *_sounds(word, whole))]


def _sounds(word: Word, whole: bool) -> list[str]:
    """A word of one phoneme is always sought whole, as it could be found in a great many."""
    return [
        f"| {' '.join(sounds)} |" if whole or len(sounds) == 1 else f" {' '.join(sounds)} "
        for sounds in word.pronunciations
    ]


def pack(memory: Memory) -> bytes:
    return msgspec.msgpack.encode(memory)


def unpack(data: bytes | None) -> Memory:
    """None is an empty memory."""
    return [] if data is None else msgspec.msgpack.decode(data, type=Memory)


def fingerprints_of(takes: Iterable[AlignedUtterance]) -> bytes:
    return pack(memory_of(word for take in takes for word in heard_words(take)))
