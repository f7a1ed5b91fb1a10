"""Finds the stored voices that are nearest to a given one, by their sketches."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import msgspec
import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.model.model import Model
from tpsv.parallel import batches
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.sketch import distances, sketch_embedding, sketch_supervector
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.store.records import NewReference

Sketches: TypeAlias = dict[Band, bytes]
"""One for each band that the voice fills, the widest first."""

_DECODER: msgspec.msgpack.Decoder[Sketches] = msgspec.msgpack.Decoder(Sketches)
_READ_AT_ONCE = 500


def sketch_group(model: Model) -> str:
    return f"{model.voiceprint_id} sketches"


def as_sketches(model: Model, voiceprint: Voiceprint) -> NewReference:
    data = msgspec.msgpack.encode(sketch_voiceprint(model, voiceprint))
    return NewReference(sketch_group(model), (), data)


def sketch_voiceprint(model: Model, voiceprint: Voiceprint) -> Sketches:
    def sketch(band: Band) -> bytes:
        if embedder := model.embedding_scorer(band):
            return sketch_embedding(voiceprint.template(embedder).vector)
        scorer = model.cosine_scorer(band)
        return sketch_supervector(scorer.models.space, voiceprint.template(scorer).supervector)

    return {band: sketch(band) for band in voiceprint.bands}


def sketch_utterance(model: Model, test: AlignedUtterance, band: Band) -> bytes:
    if embedder := model.embedding_scorer(band):
        return sketch_embedding(embedder.embedding(test))
    scorer = model.cosine_scorer(band)
    return sketch_supervector(scorer.models.space, scorer.supervector(test))


class SketchIndex:
    """The sketches of a store's speakers or watched voices, in memory. Threads may share it.

    versions: gives each voice's id, with a token that changes when the voice does
    read: gives the stored sketches of those of some ids that have any
    """

    def __init__(
        self,
        versions: Callable[[], Mapping[str, str]],
        read: Callable[[Sequence[str]], Mapping[str, bytes]],
    ) -> None:
        self._versions, self._read = versions, read
        self._known: dict[tuple[str, str], Sketches] = {}
        self._lock = threading.Lock()

    def refresh(self) -> tuple[int, int]:
        """Read what has changed. Counts the voices, and those of them that have no sketches."""
        with self._lock:
            versions = self._versions()
            known = {key: self._known[key] for key in versions.items() if key in self._known}
            new = [
                voice_id
                for voice_id, version in versions.items()
                if (voice_id, version) not in known
            ]
            for some in batches(new, _READ_AT_ONCE):
                for voice_id, data in self._read(some).items():
                    known[voice_id, versions[voice_id]] = _DECODER.decode(data)
            self._known = known
        return len(versions), len(versions) - len(known)

    def nearest(
        self, bands: Sequence[Band], sketch: Callable[[Band], bytes], count: int
    ) -> list[str]:
        """The ids of the `count` nearest in each band, since distances in two do not compare.

        Each voice is compared in the first of `bands` that it has.
        """
        groups: dict[Band, dict[str, bytes]] = defaultdict(dict)
        for (voice_id, _), own in self._known.items():
            if band := next((band for band in bands if band in own), None):
                groups[band][voice_id] = own[band]
        found = []
        for band, group in groups.items():
            ids, order = (
                [*group],
                np.argsort(distances(sketch(band), [*group.values()]), stable=True),
            )
            found += [ids[place] for place in order[:count]]
        return found
