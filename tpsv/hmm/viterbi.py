"""The best path through an HMM, which must finish in an end state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tpsv.units import Floats, Ints

Arc: TypeAlias = tuple[int, int, float]
"""Its source, its target and its log probability."""
# Nodes whose tables are made together. Those of a short sentence stay in the processor's cache.
_BLOCK_NODES = 32


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order in which every arc leads forward or back to its own node.

    stay: (nodes,), the log probability of remaining in a node
    leave: (nodes,), that of each arc out of it
    """

    sources: tuple[tuple[int, ...], ...]
    stay: Floats
    leave: Floats
    starts: frozenset[int]
    ends: tuple[int, ...]


def viterbi(
    graph: Graph, log_likelihoods: Floats, rows: Ints, windows: Ints | None = None
) -> tuple[Ints, float] | None:
    """The node of each frame and the path's log probability; None if no path fits.

    log_likelihoods: (states, frames), of which node n reads row `rows[n]`
    windows: (nodes, 2), the first frame that each node needs, and the one after its last

    The usual recursion steps through time. This one steps through nodes, each for all frames at
    once, which NumPy does several times faster: the best way to be in a node at frame t is to
    enter at the best frame up to t and stay, and that is a running maximum.
    """
    frames, nodes = log_likelihoods.shape[1], len(rows)
    last_use = {source: node for node, sources in enumerate(graph.sources) for source in sources}
    last_use.update(dict.fromkeys(graph.ends, nodes))
    exits: dict[int, Floats] = {}
    blocks = []
    for start in range(0, nodes, _BLOCK_NODES):
        own = slice(start, min(start + _BLOCK_NODES, nodes))
        span = slice(0, frames)
        if windows is not None:
            span = slice(int(windows[own, 0].min()), int(windows[own, 1].max()))
        blocks.append(_advance(graph, own, span, log_likelihoods[rows[own]], exits))
        exits = {node: each for node, each in exits.items() if last_use.get(node, 0) >= own.stop}

    last = max(graph.ends, key=lambda node: exits[node][frames] - graph.leave[node])
    score = float(exits[last][frames] - graph.leave[last])
    if not np.isfinite(score):
        return None
    return _trace_back(graph, last, frames, blocks), score


class _Block(NamedTuple):
    """A run of nodes, from frame `first` on, with a bit for each frame.

    entries: for each node, whether it is best to enter it then
    choices: for each node that has several sources, whether each is the best one then
    """

    first: int
    entries: NDArray[np.uint8]
    choices: dict[int, NDArray[np.uint8]]


def _advance(
    graph: Graph, nodes: slice, span: slice, log_likelihoods: Floats, exits: dict[int, Floats]
) -> _Block:
    """Adds those nodes to `exits`: for each frame, the best score of leaving just before it."""
    stay, (count, frames) = graph.stay[nodes, None], log_likelihoods.shape
    staying = np.zeros((count, span.stop - span.start + 1))
    np.cumsum(log_likelihoods[:, span] + stay.astype(float), axis=1, out=staying[:, 1:])
    leaving = staying[:, 1:] + (graph.leave[nodes, None] - stay)
    gains, bests = np.empty_like(leaving), np.full(staying.shape, -np.inf)
    own_exits, never, choices = np.full((count, frames + 1), -np.inf), np.full(frames, -np.inf), {}
    exits.update(enumerate(own_exits, nodes.start))
    tables = staying[:, :-1], leaving, gains, bests[:, 1:], own_exits[:, 1:][:, span]
    for node, (before, after, gain, best, left) in enumerate(
        zip(*tables, strict=True), nodes.start
    ):
        if len(sources := graph.sources[node]) > 1:
            ways = np.array([exits[source][span] for source in sources])
            arrival = np.maximum.reduce(ways)
            choices[node] = np.packbits(ways == arrival, axis=1)
        else:
            arrival = (exits[sources[0]] if sources else never)[span]
        np.subtract(arrival, before, gain)
        if node in graph.starts and span.start == 0:
            gain[0] = 0.0
        np.maximum.accumulate(gain, out=best)
        np.add(best, after, left)
    return _Block(span.start, np.packbits(gains > bests[:, :-1], axis=1), choices)


def _trace_back(graph: Graph, node: int, frames: int, blocks: list[_Block]) -> Ints:
    path = np.empty(frames, np.int32)
    while True:
        first, entries, choices = blocks[node // _BLOCK_NODES]
        entry = np.unpackbits(entries[node % _BLOCK_NODES]).tobytes().rindex(1, 0, frames - first)
        path[first + entry : frames] = node
        frames = first + entry
        if frames == 0:
            return path
        choice = np.unpackbits(choices[node], axis=1)[:, entry].argmax() if node in choices else 0
        node = graph.sources[node][choice]


@dataclass(frozen=True, eq=False)
class CyclicGraph:
    """Arcs may lead anywhere. `starts` gives the log probability of starting in each of them."""

    arcs: Sequence[Arc]
    starts: Mapping[int, float]
    ends: Sequence[int]


def arcs_of(graph: Graph) -> list[Arc]:
    stay, leave = graph.stay.tolist(), graph.leave.tolist()
    onward = (
        (source, node, leave[source]) for node, own in enumerate(graph.sources) for source in own
    )
    return [*((node, node, weight) for node, weight in enumerate(stay)), *onward]


def cyclic_viterbi(graph: CyclicGraph, log_likelihoods: Floats, rows: Ints) -> Ints | None:
    """The node of each frame, by the usual recursion through time. Otherwise as `viterbi`."""
    # `reduceat` needs an arc into every node.
    unreached = set(range(len(rows))).difference(target for _, target, _ in graph.arcs)
    arcs = sorted([*graph.arcs, *((node, node, -np.inf) for node in unreached)], key=itemgetter(1))
    sources, targets, weights = map(np.array, zip(*arcs, strict=True))
    firsts = np.searchsorted(targets, np.arange(len(rows)))
    bounds = [*firsts.tolist(), len(arcs)]
    scores = np.ascontiguousarray(log_likelihoods.T[:, rows], np.float64)
    scores[0] += [graph.starts.get(node, -np.inf) for node in range(len(rows))]
    for before, now in pairwise(scores):
        now += np.maximum.reduceat(before.take(sources) + weights, firsts)

    path = np.empty(len(scores), np.int32)
    path[-1] = node = max(graph.ends, key=lambda end: scores[-1, end])
    if not np.isfinite(scores[-1, node]):
        return None
    for frame in reversed(range(len(scores) - 1)):
        into = arcs[bounds[node] : bounds[node + 1]]
        ways = [scores.item(frame, source) + weight for source, _, weight in into]
        path[frame] = node = into[ways.index(max(ways))][0]
    return path
