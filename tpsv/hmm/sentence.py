"""Concatenates phoneme HMMs into the HMM of one sentence."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from tpsv.hmm.phonemes import STATES_PER_PHONEME, PhonemeModels, Position
from tpsv.hmm.viterbi import Graph
from tpsv.text.transcript import Token, Transcript, Word
from tpsv.units import Floats, Ints, Mask

PAUSE = -1
"""Stands for the token of a node that is part of no word."""
# An unknown word lasts at least as long as so many phonemes.
_FILLER_PHONEMES = 3
_LARGE_NODES = 10_000


@dataclass(frozen=True, eq=False)
class SentenceHmm:
    """Nodes 3n to 3n + 2 are one phoneme.

    states: (nodes,), the tied state in context
    classes: (nodes,), the state out of context, as 3 * phoneme + its place in the phoneme
    tokens: (nodes,), the place in the transcript, or `PAUSE`
    fillers: (nodes,), those of an unknown word, which fit any sound and are classed as a pause
    openings, closings: for each token, its first nodes after a pause and its last before one
    outline: of a large HMM, a small one with only the shortest way of saying each token
    """

    graph: Graph
    states: Ints
    classes: Ints
    tokens: Ints
    fillers: Mask
    openings: tuple[list[int], ...]
    closings: tuple[list[int], ...]
    outline: "SentenceHmm | None" = None

    def with_filler(
        self, fit: Floats, rows: Ints, filler_fit: Floats | float
    ) -> tuple[Floats, Ints]:
        """Gives the fillers their own row of `fit`, which is (states, frames)."""
        if not self.fillers.any():
            return fit, rows
        fit = np.vstack([fit, np.full(fit.shape[1], filler_fit, fit.dtype)])
        return fit, np.where(self.fillers, len(fit) - 1, rows)


@dataclass
class _Sound:
    """A phoneme of the sentence, before it is split by the contexts that it may stand in."""

    phoneme: int
    position: Position
    token: int
    sources: list[int]
    opens_token: bool = False
    closes_token: bool = False


def sentence_hmm(models: PhonemeModels, transcript: Transcript) -> SentenceHmm:
    """Every reading and pronunciation of the words in order, with optional pauses between."""
    whole = _concatenated(models, transcript)
    if len(whole.states) <= _LARGE_NODES:
        return whole
    return replace(whole, outline=_concatenated(models, tuple(map(_shortest, transcript))))


def _shortest(token: Token) -> Token:
    readings = (
        tuple(
            Word(word.spelling, tuple(sorted(word.pronunciations, key=len)[:1])) for word in reading
        )
        for reading in token.readings
    )
    shortest = min(readings, key=lambda words: sum(len(p) for w in words for p in w.pronunciations))
    return Token(token.text, (shortest,))


def _concatenated(models: PhonemeModels, transcript: Transcript) -> SentenceHmm:
    sounds, starts, ends = _lay_out(models, transcript)
    followers: list[set[int]] = [set() for _ in sounds]
    for sound in sounds:
        for source in sound.sources:
            followers[source].add(sound.phoneme)
    for end in ends:
        followers[end].add(models.silence)

    units: list[tuple[tuple[int, ...], int, int]] = []
    sources: list[tuple[int, ...]] = []
    first_nodes = set()
    openings: tuple[list[int], ...] = tuple([] for _ in transcript)
    closings: tuple[list[int], ...] = tuple([] for _ in transcript)
    # The last nodes of each sound's units, by the phoneme that may follow them.
    exits: list[defaultdict[int, list[int]]] = [defaultdict(list) for _ in sounds]
    for number, sound in enumerate(sounds):
        entries: defaultdict[int, list[int]] = defaultdict(list)
        for source in sound.sources:
            entries[sounds[source].phoneme] += exits[source][sound.phoneme]
        if number in starts:
            entries.setdefault(models.silence, [])
        for states, lefts, rights in _variants(models, sound, sorted(entries), followers[number]):
            first = len(sources)
            units.append((states, sound.phoneme, sound.token))
            sources.append(tuple(node for left in lefts for node in entries[left]))
            sources += [(first + step,) for step in range(STATES_PER_PHONEME - 1)]
            if number in starts and models.silence in lefts:
                first_nodes.add(first)
            if sound.opens_token and models.silence in lefts:
                openings[sound.token].append(first)
            if sound.closes_token and models.silence in rights:
                closings[sound.token].append(len(sources) - 1)
            for right in rights:
                exits[number][right].append(len(sources) - 1)

    unit_states, phonemes, tokens = (np.array(column) for column in zip(*units, strict=True))
    stay = models.stay[phonemes].ravel()
    last_nodes = tuple(node for end in ends for node in exits[end][models.silence])
    return SentenceHmm(
        Graph(tuple(sources), np.log(stay), np.log1p(-stay), frozenset(first_nodes), last_nodes),
        unit_states.ravel(),
        (STATES_PER_PHONEME * phonemes[:, None] + np.arange(STATES_PER_PHONEME)).ravel(),
        tokens.repeat(STATES_PER_PHONEME),
        ((phonemes == models.silence) & (tokens != PAUSE)).repeat(STATES_PER_PHONEME),
        openings,
        closings,
    )


def _lay_out(
    models: PhonemeModels, transcript: Transcript
) -> tuple[list[_Sound], set[int], list[int]]:
    """The sentence's sounds in order, and those that may start and end it."""
    sounds = [_Sound(models.silence, Position.ALONE, PAUSE, [])]

    def add(phoneme: int, position: Position, token: int, sources: list[int]) -> list[int]:
        opens_token = token != PAUSE and sources is frontier
        sounds.append(_Sound(phoneme, position, token, sources, opens_token))
        return [len(sounds) - 1]

    def add_word(word: tuple[tuple[str, ...], ...], token: int, sources: list[int]) -> list[int]:
        ends = []
        for pronunciation in word or [(models.pause,) * _FILLER_PHONEMES]:
            previous = sources
            for place, symbol in enumerate(pronunciation):
                position = position_in_word(place, len(pronunciation))
                previous = add(models.index[symbol], position, token, previous)
            ends += previous
        return ends + add(models.silence, Position.ALONE, PAUSE, ends)

    frontier = [0]
    for number, token in enumerate(transcript):
        ends = []
        for reading in token.readings:
            previous = frontier
            for word in reading:
                previous = add_word(word.pronunciations, number, previous)
            ends += previous
        frontier = ends
        for end in ends:
            sounds[end].closes_token = sounds[end].token != PAUSE
    starts = {0} | {number for number, sound in enumerate(sounds) if 0 in sound.sources}
    return sounds, starts, frontier


def position_in_word(place: int, length: int) -> Position:
    if place == 0:
        return Position.ALONE if length == 1 else Position.FIRST
    return Position.LAST if place == length - 1 else Position.INSIDE


def _variants(
    models: PhonemeModels, sound: _Sound, lefts: list[int], rights: set[int]
) -> list[tuple[tuple[int, ...], tuple[int, ...], list[int]]]:
    """A sound's state sequences, each with the left and right neighbours that it serves."""
    table = models.contexts(sound.phoneme, sound.position)
    rights_served = defaultdict(list)
    for right in sorted(rights):
        lefts_served = defaultdict(list)
        for left in lefts:
            lefts_served[tuple(table[left, right].tolist())].append(left)
        for states, served in lefts_served.items():
            rights_served[states, tuple(served)].append(right)
    return [(states, served, followers) for (states, served), followers in rights_served.items()]
