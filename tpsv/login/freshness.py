"""Reads what a speaker was heard to say before, and adds their accepted answers to it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from tpsv.engine.enrolment.enrol import align_stored
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.scoring.freshness.fingerprint import FRAME
from tpsv.scoring.freshness.memory import (
    HeardWord,
    Memory,
    fingerprints_of,
    label,
    pack,
    remember,
    unpack,
)
from tpsv.store.store import Store
from tpsv.store.tables.speakers import unknown_speaker

# The stand-in's memory is about half full, so that it is near every speaker's in cost.
_STAND_IN_SENTENCES = 30
_STAND_IN_DIGIT_STRINGS = 30
_STAND_IN_WORD_FRAMES = 30


def with_answer(
    words: Sequence[HeardWord], stored: bytes | None, first: Memory | None = None
) -> bytes:
    """`first` holds the words of the login's first answer, if these are its second's."""
    return pack(remember(unpack(stored) + (first or []), words))


class StoredMemories:
    def __init__(self, model: Model, store: Store) -> None:
        self._model, self._store = model, store

    def of(self, speaker: str) -> Memory:
        """A speaker whose takes have no fingerprints yet gains them now."""
        stored = self._store.fingerprints(speaker)
        if stored is None:
            raise unknown_speaker(speaker)
        takes = stored.takes
        if takes is None:
            takes = fingerprints_of(align_stored(self._model, speaker, self._store.takes(speaker)))
            self._store.save_take_fingerprints(speaker, takes, stored.revision)
        return unpack(takes) + unpack(stored.answers)

    def stand_in(self, speaker: str) -> Memory:
        """For a name that nobody has: random bits, which take as long to fetch and to search."""
        self._store.fingerprints(speaker)
        return unpack(self._random_memory)

    @cached_property
    def _random_memory(self) -> bytes:
        language, random = self._model.language, np.random.default_rng(0)
        prompts = [language.sentence() for _ in range(_STAND_IN_SENTENCES)]
        with suppress(TpsvError):  # Not every language has digits.
            prompts += [language.digits(8) for _ in range(_STAND_IN_DIGIT_STRINGS)]
        tokens = (token for transcript in language.transcribe_all(prompts) for token in transcript)
        size = _STAND_IN_WORD_FRAMES * FRAME.itemsize
        return pack([(label(token), random.bytes(size)) for token in tokens])
