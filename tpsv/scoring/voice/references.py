"""Normalises a cosine against reference speakers: the other people whom the system knows.

A channel that enrolment and answer share raises every speaker's cosine alike. As Furui and Matsui
do, we therefore ask how far the claimed speaker stands out from others on that channel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.channel import ChannelPrint
from tpsv.scoring.voice.embedding import EmbeddingScorer
from tpsv.scoring.voice.embedding_references import (
    EMBEDDING_MEASURES,
    ReferenceEmbeddings,
    other_people,
)
from tpsv.scoring.voice.space import Supervector
from tpsv.scoring.voice.supervector import CosineScorer, EnrolledVoice, reliability
from tpsv.units import Floats, Ints

MAX_REFERENCES = 20

# Two enrolments are one person's if their cosine is this far from a stranger's towards the highest
# that their reliabilities allow.
_SAME_PERSON = 0.45
# Some of the nearest will prove to be one person twice, so more than are needed are compared.
_SHORTLIST = 30
_BEST = 5
_VERY_BEST = 2
_NEAR = 3
# The cosine of two enrolments on ordinary channels of their own.
_ORDINARY_COSINE = 0.03

NO_REFERENCES: Measures = dict.fromkeys(
    (
        "references",
        "consistency_excess",
        "channel_excess",
        "channel_gap",
        "occupancy_excess",
        "nearest_excess",
        "enrolment_best_lead",
        "t_norm",
        "lead_over_mean",
        "lead_over_best",
        "best_lead",
        "reference_spread",
        *EMBEDDING_MEASURES,
    ),
    0.0,
)


@dataclass(frozen=True, eq=False)
class ReferenceTemplates:
    """What others need of an enrolment in one band. embedding: empty if the model has none"""

    voice: EnrolledVoice
    channel: ChannelPrint
    embedding: Floats

    @cached_property
    def record_type(self) -> np.dtype[np.void]:
        supervector = self.voice.supervector
        return np.dtype(
            [
                ("scale", "<f4"),
                ("frames", "<f4"),
                ("consistency", "<f4"),
                ("along", "<f4", supervector.along.shape),
                ("occupancy", "<f4", supervector.occupancy.shape),
                ("channel", "<f4", self.channel.vector.shape),
                ("embedding", "<f4", self.embedding.shape),
                ("vector", "i1", supervector.vector.shape),
            ]
        )

    def packed(self) -> bytes:
        """The supervector takes a byte a number."""
        voice, supervector = self.voice, self.voice.supervector
        scale = np.abs(supervector.vector).max() / 127
        fields = scale, voice.frames, voice.consistency, supervector.along, supervector.occupancy
        record = (*fields, self.channel.vector, self.embedding, np.rint(supervector.vector / scale))
        return np.array(record, self.record_type).tobytes()


@dataclass(frozen=True, eq=False)
class ReferencePool:
    """Packed references of one band. Each one's number is its place here."""

    packed: Sequence[bytes]

    def records(self, numbers: Ints, record_type: np.dtype[np.void]) -> NDArray[np.void]:
        return np.frombuffer(b"".join([self.packed[n] for n in numbers.tolist()]), record_type)


class _Comparison(NamedTuple):
    """The places of the references in use, and what they say of the enrolment."""

    places: Ints
    measures: Measures
    embeddings: ReferenceEmbeddings | None


@dataclass(frozen=True, eq=False)
class References:
    """One speaker's references, the nearest first. There is one to spare, for `without`.

    numbers, cosines, scales: (references,): places in the pool, cosines with the enrolment, and the
        factors that bring their cosines to those of an enrolment as long as the speaker's
    """

    scorer: CosineScorer
    embedder: EmbeddingScorer | None
    pool: ReferencePool
    enrolled: ReferenceTemplates
    numbers: Ints
    cosines: Floats
    scales: Floats
    limit: int
    _compared: dict[int | None, _Comparison] = field(default_factory=dict)

    def measure(
        self, test: AlignedUtterance, cosine: float, without: int | None = None
    ) -> Measures:
        """cosine: the test's with the enrolment; without: the number of a reference to leave out"""
        without = without if without in self.numbers else None
        if without not in self._compared:
            kept = np.flatnonzero(self.numbers != without)[: self.limit]
            self._compared[without] = self._compare(kept)
        places, measures, embeddings = self._compared[without]
        if len(places) == 0:
            return measures
        if embeddings and self.embedder:
            measures = measures | embeddings.measure(self.embedder.embedding(test))
        others = np.sort(self._test_cosines(test, self.numbers[places]) * self.scales[places])
        mean, best = float(others.mean()), float(others[-_best_count(len(others)) :].mean())
        very_best, spread = (
            float(others[-_very_best_count(len(others)) :].mean()),
            float(others.std()),
        )
        # Unrelated vectors have cosines of about 1 / sqrt(size), so a lower spread is only luck.
        least_spread = 2 / len(self.enrolled.voice.supervector.vector) ** 0.5
        return measures | {
            "t_norm": (cosine - mean) / (spread**2 + least_spread**2) ** 0.5,
            "lead_over_mean": (cosine - mean) / self.enrolled.voice.consistency**0.5,
            "lead_over_best": (cosine - very_best) / self.enrolled.voice.consistency,
            "best_lead": best - mean,
            "reference_spread": spread,
        }

    def cosines_of(self, test: AlignedUtterance) -> dict[str, Floats]:
        """The test's with each reference in use, under the names that its speaker's have."""
        places, _, embeddings = self._compare(np.arange(len(self.numbers))[: self.limit])
        cosines = self._test_cosines(test, self.numbers[places]) * self.scales[places]
        found: dict[str, Floats] = {"cosine": cosines}
        if embeddings and self.embedder:
            found["embedding_cosine"] = embeddings.others @ self.embedder.embedding(test)
        return found

    def _test_cosines(self, test: AlignedUtterance, numbers: Ints) -> Floats:
        known = test.cached(self.pool, lambda: np.full(len(self.pool.packed), np.nan))
        if len(missing := numbers[np.isnan(known[numbers])]):
            voice = self.scorer.supervector(test)
            known[missing] = _cosines(self.scorer, self._records(missing), voice)
        return known[numbers]

    def _records(self, numbers: Ints) -> NDArray[np.void]:
        return self.pool.records(numbers, self.enrolled.record_type)

    def _compare(self, places: Ints) -> _Comparison:
        records, embeddings = self._records(self.numbers[places]), None
        if self.embedder and len(places):
            others = np.array(records["embedding"])
            best = _very_best_count(len(places))
            embeddings = ReferenceEmbeddings.of(self.enrolled.embedding, others, best)
        measures = self._compare_enrolments(records, self.cosines[places])
        return _Comparison(places, measures, embeddings)

    def _compare_enrolments(self, records: NDArray[np.void], cosines: Floats) -> Measures:
        """Each "excess" and "gap" rises if the speaker is not like one of these references.

        They are then on another channel, or only a few of them are on the speaker's.
        """
        count, voice, channel = len(records), self.enrolled.voice, self.enrolled.channel
        if count < 2:
            return NO_REFERENCES | {"references": count}
        channels = _distances(channel.vector, records["channel"])
        channels /= np.sqrt(len(channel.vector))
        occupancies = _distances(voice.supervector.occupancy, records["occupancy"])
        best, mean = cosines[: _best_count(count)].mean(), cosines.mean()
        measures = {
            "references": count,
            "consistency_excess": np.log(voice.consistency / records["consistency"]).mean(),
            "channel_excess": channels[0].mean() - channels[1:, :-1].mean(),
            "channel_gap": channels[0].mean() - channels[0, :_NEAR].mean(),
            "occupancy_excess": occupancies[0, :_NEAR].mean()
            - occupancies[1:, :-1][:, :_NEAR].mean(),
            "nearest_excess": best - 2 * max(mean, _ORDINARY_COSINE),
            "enrolment_best_lead": best - mean,
        }
        return NO_REFERENCES | {name: float(value) for name, value in measures.items()}


def choose_references(
    scorer: CosineScorer,
    enrolled: ReferenceTemplates,
    pool: ReferencePool,
    candidates: Ints,
    limit: int = MAX_REFERENCES,
    embedder: EmbeddingScorer | None = None,
) -> References:
    """The candidates whose voices are nearest: each person once, and never the speaker."""
    voice, records = enrolled.voice, pool.records(candidates, enrolled.record_type)
    cosines = _cosines(scorer, records, voice.supervector)
    order = np.argsort(-cosines, kind="stable")[:_SHORTLIST]
    if embedder:
        order = order[other_people(enrolled.embedding, records["embedding"][order])]
    order = order[_different_people(scorer, voice, records[order], cosines[order])][: limit + 1]
    own = reliability(voice.frames, voice.consistency)
    scales = np.sqrt(own / reliability(records["frames"][order], voice.consistency))
    chosen = candidates[order], cosines[order] * scales, scales
    return References(scorer, embedder, pool, enrolled, *chosen, limit)


def _different_people(
    scorer: CosineScorer, enrolled: EnrolledVoice, records: NDArray[np.void], cosines: Floats
) -> Ints:
    """The places of those who are neither the enrolled speaker nor an earlier one of `records`."""
    vectors, along = _vectors(records), records["along"]
    among = vectors @ vectors.T * np.outer(records["scale"], records["scale"])
    among += (along * scorer.models.space.axis_weights) @ along.T
    roots = np.sqrt(reliability(records["frames"], records["consistency"]))
    among /= np.outer(roots, roots)
    with_speaker = cosines / roots / np.sqrt(reliability(enrolled.frames, enrolled.consistency))
    # A shared channel makes strangers alike too. The fourth nearest is most likely a stranger.
    stranger = np.clip(with_speaker[3], 0, 0.6) if len(records) > 3 else 0.0
    least = stranger + _SAME_PERSON * (1 - stranger)
    kept: list[int] = []
    for place in np.flatnonzero(with_speaker < least).tolist():
        if (among[place, kept] < least).all():
            kept.append(place)
    return np.array(kept, int)


def _cosines(scorer: CosineScorer, records: NDArray[np.void], voice: Supervector) -> Floats:
    unshrunk: Floats = _vectors(records) @ voice.vector * records["scale"]
    weighted = voice.along * scorer.models.space.axis_weights
    return np.asarray(unshrunk + records["along"] @ weighted)


def _vectors(records: NDArray[np.void]) -> Floats:
    return records["vector"].astype(np.float32)


def _best_count(references: int) -> int:
    """About half are of the speaker's sex, and only those stand for an impostor."""
    return min(max(round(0.4 * references), 1), _BEST)


def _very_best_count(references: int) -> int:
    """Where only a few share the speaker's channel, a mean of more would take in the others."""
    return min(_best_count(references), _VERY_BEST)


def _distances(own: Floats, others: Floats) -> Floats:
    """(1 + others, others): from `own`, then from each of the others, the nearest first.

    The distance of one of the others from itself comes last, as NaN.
    """
    points = np.vstack([own, others]).astype(float)
    squares = (points**2).sum(axis=1)
    distances = np.sqrt((squares[:, None] + squares[1:] - 2 * points @ points[1:].T).clip(min=0))
    np.fill_diagonal(distances[1:], np.nan)
    return np.sort(distances, axis=1)
