"""Finds the likeliest path through a lattice of words, and whether other words would fit better.

Each word has the contexts that it would have alone, so none is favoured by its neighbours.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from tpsv.audio.spectrogram import Spectrogram
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.mishaps import runs
from tpsv.hmm.phonemes import STATES_PER_PHONEME, PhonemeModels
from tpsv.hmm.sentence import PAUSE, SentenceHmm, position_in_word
from tpsv.hmm.viterbi import CyclicGraph, Graph, arcs_of, cyclic_viterbi, viterbi
from tpsv.text.groups import Arc, Group, Lattice, lattice_of
from tpsv.text.transcript import Token, Transcript, words_of
from tpsv.units import Floats, Ints

_PRONUNCIATIONS = 8
# Log probabilities: of other speech between two groups, and of a word. A cheaper filler would
# take the "twenty" of "twenty-eight" where it fits poorly.
_FILLER = -150.0
_WORD = -25.0


class _Node(NamedTuple):
    sources: tuple[int, ...]
    state: int
    plain_class: int
    arc: int
    is_filler: bool
    weight: float


def likeliest_groups(
    aligner: Aligner, spectrogram: Spectrogram, lattice: Lattice, filler_fit: float
) -> tuple[Group, ...]:
    """Other speech may lie between them. Empty if the recording is too short."""
    hmm = _hmm(aligner.phonemes, lattice, has_fillers=True)
    found = replace(aligner.score(spectrogram, [hmm]), filler_fit=filler_fit).align(hmm)
    taken = dict.fromkeys(found.tokens[found.tokens != PAUSE].tolist()) if found else {}
    return tuple(group for arc in taken if (group := lattice.arcs[arc].group))


def rival_gain(
    aligner: Aligner, spectrogram: Spectrogram, said: Transcript, vocabulary: Transcript
) -> float:
    """The most that `said` gains in one place with other words of the vocabulary, more or fewer.

    A free loop of the words is aligned too. Between two frames in which both paths are in the
    same state, each is a rival of the other.
    """
    words = dict.fromkeys((*vocabulary, *said))
    any_word = Lattice(tuple(Arc(0, 1, word) for word in words), (False, False))
    own, free = (_hmm(aligner.phonemes, each) for each in (lattice_of(said), any_word))
    scores, graph = aligner.score(spectrogram, [own, free]), free.graph
    firsts = [node for node in graph.starts if free.tokens[node] != PAUSE]
    again = [(end, first, graph.leave[end]) for end in graph.ends for first in firsts]
    loop = CyclicGraph(arcs_of(graph) + again, dict.fromkeys(graph.starts, 0.0), graph.ends)
    own_fit, free_fit = scores.fit_of(own), scores.fit_of(free)
    best, free_path = viterbi(own.graph, *own_fit), cyclic_viterbi(loop, *free_fit)
    if best is None or free_path is None:
        return np.inf
    gain = _frame_scores(graph, free_path, *free_fit) - _frame_scores(own.graph, best[0], *own_fit)
    known = {word.spelling for word in words_of(vocabulary)}
    places = [place for place, token in enumerate(said) if token.readings[0][0].spelling in known]
    tokens, gains = own.tokens[best[0]], [0.0]
    for stretch in runs(own.states[best[0]] != free.states[free_path]):
        if np.isin(tokens[stretch], places).any() or (tokens[stretch] == PAUSE).all():
            gains.append(float(gain[stretch].sum()))
    return max(gains)


def _hmm(models: PhonemeModels, lattice: Lattice, *, has_fillers: bool = False) -> SentenceHmm:
    """Its `tokens` are the lattice's arcs. A word's pronunciations share their first states."""
    nodes: dict[_Node, int] = {}

    def add(
        states: Sequence[tuple[int, int]],
        sources: Sequence[int],
        arc: int = PAUSE,
        is_filler: bool = False,
    ) -> list[int]:
        weight = _FILLER if is_filler else 0.0 if arc == PAUSE else _WORD
        for state, plain_class in states:
            node = _Node(tuple(sources), state, plain_class, arc, is_filler, weight)
            sources, weight = [nodes.setdefault(node, len(nodes))], 0.0
        return [*sources]

    pause = [*zip(models.plain_states[models.silence], models.pause_classes, strict=True)]
    into: list[list[int]] = [[] for _ in lattice.is_inner]
    for number, arc in enumerate(lattice.arcs):
        into[arc.target].append(number)
    exits: list[list[int]] = []
    for numbers, is_inner in zip(into, lattice.is_inner, strict=True):
        ways = ((n, states) for n in numbers for states in _ways(models, lattice.arcs[n].token))
        lasts = (end for n, states in ways for end in add(states, exits[lattice.arcs[n].source], n))
        ends = list(dict.fromkeys(lasts))
        ends += add(pause, ends)
        if has_fillers and not is_inner:
            filler = add(pause, ends, is_filler=True)
            ends += filler + add(pause, filler)
        exits.append(ends)

    sources, *columns = zip(*nodes, strict=True)
    states, classes, arcs, fillers, weights = map(np.array, columns)
    # The first pause may be left out.
    starts = {0, *(node for node, own in enumerate(sources) if exits[0][0] in own)}
    stay = models.stay.ravel()[classes]
    graph = Graph(
        sources, np.log(stay), np.log1p(-stay) + weights, frozenset(starts), (*exits[-1],)
    )
    return SentenceHmm(graph, states, classes, arcs, fillers, (), ())


def _ways(models: PhonemeModels, token: Token) -> Iterator[list[tuple[int, int]]]:
    """For each way to say the token, its tied states, each with its class."""
    for reading in token.readings:
        for words in islice(product(*(word.pronunciations for word in reading)), _PRONUNCIATIONS):
            yield [state for word in words for state in _states(models, word)]


def _states(models: PhonemeModels, pronunciation: Sequence[str]) -> Iterator[tuple[int, int]]:
    phonemes = [models.index[symbol] for symbol in pronunciation]
    padded = [models.silence, *phonemes, models.silence]
    for place, phoneme in enumerate(phonemes):
        table = models.contexts(phoneme, position_in_word(place, len(phonemes)))
        for step, state in enumerate(table[padded[place], padded[place + 2]].tolist()):
            yield state, STATES_PER_PHONEME * phoneme + step


def _frame_scores(graph: Graph, path: Ints, fit: Floats, rows: Ints) -> Floats:
    """(frames,), the fit and the log probability of the step that follows."""
    steps = np.where(np.diff(path, append=path[-1]), graph.leave[path], graph.stay[path])
    return np.asarray(fit[rows[path], np.arange(len(path))] + steps)
