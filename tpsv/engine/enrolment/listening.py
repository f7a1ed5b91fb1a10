"""Listens to one person's recordings, and says who and what is heard in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tpsv.engine.enrolment.clustering import Similarities
from tpsv.engine.enrolment.diarisation import Diarisation
from tpsv.engine.enrolment.recordings import Recording
from tpsv.engine.enrolment.segments import (
    Segment,
    embeddings_of,
    segments_of,
    supervectors_of,
)
from tpsv.model.model import Model
from tpsv.units import Floats, Ints, Mask, Seconds

# A sample takes so many segments in a row, so that turns can be seen and whole phrases kept.
_RUN = 5
# Two playings of one message have about 0.75, and other segments seldom 0.2.
_COPY_COSINE = 0.5
# The built-in embedding finds one person's segments less alike than CAM++ does.
_SAME_BY_BUILT_IN, _SAME_BY_ONNX = 0.55, 0.7


@dataclass(frozen=True, eq=False)
class Heard:
    """places, repeated: numbers of segments; those that the diarisation has, and those played twice

    share: of the speech, that was listened to
    """

    diarisation: Diarisation
    places: Ints
    repeated: Ints
    share: float

    @property
    def sampling_error(self) -> float:
        """The standard error of a voice's share of the speech, at most."""
        return math.sqrt((1 - self.share) * _RUN / len(self.places)) / 2


class Listening:
    """Each segment is embedded once, however many samples it is in."""

    def __init__(self, model: Model, recordings: Sequence[Recording]) -> None:
        self._model, self._embeddings = model, dict[Segment, Floats]()
        self.recordings = recordings
        self.segments = [each for recording in recordings for each in segments_of(recording)]

    @cached_property
    def seconds(self) -> Floats:
        return np.array([each.seconds for each in self.segments])

    @cached_property
    def is_music(self) -> Mask:
        return np.array([each.is_music for each in self.segments], bool)

    @cached_property
    def numbers(self) -> Ints:
        """Of each segment's recording."""
        numbers = {recording: number for number, recording in enumerate(self.recordings)}
        return np.array([numbers[each.recording] for each in self.segments], int)

    def listen(self, seconds: Seconds) -> Heard | None:
        """To about so much speech, spread evenly. None if too little is left to compare."""
        speech = np.flatnonzero(~self.is_music)
        if len(speech) < 2:
            return None
        share = min(seconds / self.seconds[speech].sum(), 1.0)
        runs = np.arange(len(speech)) // _RUN + 0.5 / share
        sample = speech[np.floor((runs + 1) * share) > np.floor(runs * share)]
        supervectors = supervectors_of(self._model, [self.segments[n] for n in sample])
        is_copy = (supervectors @ supervectors.T > _COPY_COSINE) & ~np.eye(len(sample), dtype=bool)
        is_repeated = (is_copy & (self.numbers[sample, None] == self.numbers[sample])).any(axis=1)
        if len(places := sample[~is_repeated]) < 2:
            return None
        embeddings = self._embedded([self.segments[n] for n in places])
        diarisation = Diarisation(
            Similarities.of(embeddings, supervectors[~is_repeated], self.seconds[places]),
            embeddings,
            self.numbers[places],
            _SAME_BY_ONNX if self._model.onnx_embedding else _SAME_BY_BUILT_IN,
        )
        return Heard(diarisation, places, sample[is_repeated], share)

    def _embedded(self, segments: list[Segment]) -> Floats:
        if new := [each for each in segments if each not in self._embeddings]:
            self._embeddings.update(zip(new, embeddings_of(self._model, new), strict=True))
        return np.array([self._embeddings[each] for each in segments])
