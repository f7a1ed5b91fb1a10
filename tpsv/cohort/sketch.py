"""A voice in little over a kilobyte, so that the nearest among thousands can be found quickly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tpsv.units import Floats

_BITS = 8192


@dataclass(frozen=True)
class Sketch:
    """embedding: in float16, after WCCN; signs: of sums of a few of the supervector's numbers"""

    embedding: bytes
    signs: bytes

    @classmethod
    def of(cls, embedding: Floats, supervector: Floats) -> Self:
        # A small model's is repeated, since signs that are always the same would make all alike.
        filled = np.resize(supervector, max(len(supervector), _BITS))
        sums = np.pad(filled, (0, -len(filled) % _BITS)).reshape(-1, _BITS).sum(axis=0)
        return cls(embedding.astype("<f2").tobytes(), np.packbits(sums > 0).tobytes())

    def cosines(self, others: Sequence[Self]) -> tuple[Floats, Floats]:
        """Each (others,): with their embeddings, and roughly with their supervectors.

        The share of signs that differ is the angle between two vectors, over π (Charikar, 2002).
        """
        own, everyone = np.frombuffer(self.embedding, "<f2"), len(others)
        embeddings = np.frombuffer(b"".join(each.embedding for each in others), "<f2")
        signs = np.frombuffer(b"".join(each.signs for each in others), np.uint64)
        differing = np.bitwise_count(signs.reshape(everyone, -1) ^ np.frombuffer(self.signs, "u8"))
        return (
            embeddings.reshape(everyone, -1).astype(np.float32) @ own.astype(np.float32),
            np.cos(np.pi / _BITS * differing.sum(axis=1)),
        )
