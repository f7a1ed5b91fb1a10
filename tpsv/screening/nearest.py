"""Finds the stored voices that are nearest to a given one, by their sketches."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import msgspec
import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.cohort.index import VoiceIndex
from tpsv.cohort.sketch import Sketch
from tpsv.engine.voice import vectors_of
from tpsv.enrolled.voiceprints import Sketches, sketch_group, sketches_of
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint

_DECODER: msgspec.msgpack.Decoder[Sketches] = msgspec.msgpack.Decoder(Sketches)
# A supervector's lead is its cosine over a span of about this.
_USUAL_SPAN = 0.25


@dataclass(frozen=True)
class Query:
    """The voice to look for. It is sketched only in the bands where there is someone to find."""

    model: Model
    bands: Sequence[Band]
    sketch: Callable[[Band], Sketch]

    @classmethod
    def of_speech(cls, model: Model, test: AlignedUtterance) -> Self:
        return cls(model, test.spectrogram.bands, partial(_sketch_speech, model, test))

    @classmethod
    def of_voiceprint(cls, model: Model, voiceprint: Voiceprint) -> Self:
        return cls(model, voiceprint.bands, sketches_of(model, voiceprint).__getitem__)

    def nearest(self, voices: Mapping[str, Sketches], count: int) -> list[str]:
        """The ids of the `count` nearest in each band, since cosines in two do not compare.

        Each voice is compared in the widest band that both have.
        """
        groups: dict[Band, dict[str, Sketch]] = defaultdict(dict)
        for voice_id, own in voices.items():
            if band := next((band for band in self.bands if band in own), None):
                groups[band][voice_id] = own[band]
        found = []
        for band, group in groups.items():
            embeddings, supervectors = self.sketch(band).cosines([*group.values()])
            terms, ids = self.model.voice_calibration.regressions[band].terms, [*group]
            rough = terms["embedding_lead"].weight * embeddings
            rough = rough + terms["supervector_lead"].weight * supervectors / _USUAL_SPAN
            found += [ids[place] for place in np.argsort(-rough, stable=True)[:count]]
        return found


def sketch_index(
    model: Model,
    versions: Callable[[], Mapping[str, str]],
    read: Callable[[str, Sequence[str]], Mapping[str, bytes]],
) -> VoiceIndex[Sketches]:
    """read: takes a group's name and some ids"""

    def sketches(ids: Sequence[str]) -> dict[str, Sketches]:
        return {
            each: _DECODER.decode(data) for each, data in read(sketch_group(model), ids).items()
        }

    return VoiceIndex(versions, sketches)


def _sketch_speech(model: Model, test: AlignedUtterance, band: Band) -> Sketch:
    return Sketch.of(*vectors_of(model, band, test))
