"""How references are filed, so that those on a speaker's channel are found at a fixed cost."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import msgspec
import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.model.model import Model
from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.channel import ChannelScorer
from tpsv.scoring.voice.references import (
    MAX_REFERENCES,
    NO_REFERENCES,
    ReferencePool,
    References,
    ReferenceTemplates,
    choose_references,
)
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.store.ranking import rank
from tpsv.store.records import NewReference
from tpsv.units import Ints

MAX_CANDIDATES = 60
"""So many are found by their channels, and the references are those of them nearest in voice."""

# Each reference also has one of these keys, and a search has all, so a small store finds everyone.
_COMMON_KEYS = range(1 << 40, (1 << 40) + 4)

Normaliser: TypeAlias = Callable[[Voiceprint, Band, AlignedUtterance, float], Measures]
"""Measures a test, and its cosine with a voiceprint, against that voiceprint's references."""


def no_references(_: Voiceprint, band: Band, test: AlignedUtterance, cosine: float) -> Measures:
    return NO_REFERENCES


def group_of(model: Model, band: Band) -> str:
    return f"{model.voiceprint_id} {band}"


def as_references(model: Model, voiceprint: Voiceprint) -> list[NewReference]:
    """The speaker as a reference for others, in each band."""
    if model.channel_scorer is None:
        return []
    channel, made = voiceprint.template(model.channel_scorer), []
    for band in voiceprint.bands:
        data = _templates(model, model.channel_scorer, voiceprint, band).packed()
        common = _COMMON_KEYS[zlib.crc32(data) % len(_COMMON_KEYS)]
        keys = (*model.channel_scorer.hash_keys(channel), common)
        made.append(NewReference(group_of(model, band), keys, data))
    return made


def search_keys(model: Model, voiceprint: Voiceprint) -> tuple[int, ...]:
    scorer = model.channel_scorer
    return (*scorer.hash_keys(voiceprint.template(scorer)), *_COMMON_KEYS) if scorer else ()


def references_among(
    model: Model,
    voiceprint: Voiceprint,
    band: Band,
    pool: ReferencePool,
    candidates: Ints,
    limit: int = MAX_REFERENCES,
) -> References | None:
    if model.channel_scorer is None or len(candidates) == 0:
        return None
    templates = _templates(model, model.channel_scorer, voiceprint, band)
    scorer, embedder = model.cosine_scorer(band), model.embedding_scorer(band)
    return choose_references(scorer, templates, pool, candidates, limit, embedder)


def _templates(
    model: Model, channel: ChannelScorer, voiceprint: Voiceprint, band: Band
) -> ReferenceTemplates:
    embedder = model.embedding_scorer(band)
    return ReferenceTemplates(
        voiceprint.template(model.cosine_scorer(band)),
        voiceprint.template(channel),
        voiceprint.template(embedder).vector if embedder else np.zeros(0),
    )


@dataclass(frozen=True, eq=False)
class ListedReferences:
    """Enrolled speakers as each other's references in one band, in memory and not in a store."""

    names: tuple[str, ...]
    keys: tuple[tuple[int, ...], ...]
    pool: ReferencePool

    def search(self, keys: Iterable[int], among: Iterable[int]) -> Ints:
        """The candidates that a store would find which held only the speakers `among`."""
        holders = defaultdict(list)
        for number in among:
            for key in self.keys[number]:
                holders[key].append(number)
        return np.array(rank((holders[key] for key in keys), MAX_CANDIDATES), int)


def list_references(
    model: Model, voiceprints: Iterable[tuple[str, Voiceprint]]
) -> Mapping[Band, ListedReferences]:
    groups: dict[str, list[tuple[str, NewReference]]] = defaultdict(list)
    for name, voiceprint in voiceprints:
        # A copy, so that the unpacked templates are not kept.
        for each in as_references(model, msgspec.structs.replace(voiceprint)):
            groups[each.group].append((name, each))
    return {
        band: ListedReferences(
            tuple(name for name, _ in own),
            tuple(each.keys for _, each in own),
            ReferencePool([each.data for _, each in own]),
        )
        for band in model.bands
        for own in [groups[group_of(model, band)]]
    }
