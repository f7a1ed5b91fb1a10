"""Vector quantisation: a speaker is a codebook, and fits the frames that lie near its words."""

import numpy as np

from tpsv.units import Floats

_MAX_ROUNDS = 20
_DISTANCES_A_BATCH = 2**22


def train_codebook(frames: Floats, size: int) -> Floats:
    """(frames, dimensions) -> (size, dimensions), by Linde, Buzo and Gray's splitting.

    The cell with the most distortion is split along its main axis, so nothing is left to chance.
    Too few distinct frames give a codebook that repeats a word.
    """
    words: Floats = frames.mean(axis=0, keepdims=True)
    while len(words) < size:
        distances = _distances(frames, words)
        cells = distances.argmin(axis=1)
        worst = np.bincount(cells, distances.min(axis=1)).argmax()
        members = frames[cells == worst] - words[worst]
        variances, axes = np.linalg.eigh(members.T @ members / max(len(members), 1))
        step = axes[:, -1] * np.sqrt(max(variances[-1], 0))
        words = np.vstack([words, words[worst] + step])
        words[worst] -= step
        words = _settle(frames, words)
    return words


def distortions(tokens: Floats, codebooks: Floats) -> Floats:
    """The mean squared distance from a token's frames to their nearest words.

    (tokens, frames, dimensions), (codebooks, size, dimensions) -> (tokens, codebooks)
    """
    count, size, dimensions = codebooks.shape
    words = codebooks.swapaxes(0, 1).reshape(-1, dimensions)
    batch = max(1, _DISTANCES_A_BATCH // (len(words) * tokens.shape[1]))
    means = []
    for part in np.split(tokens, range(batch, len(tokens), batch)):
        distances = _distances(part.reshape(-1, dimensions), words)
        means.append(distances.reshape(*part.shape[:2], size, count).min(axis=2).mean(axis=1))
    return np.concatenate(means)


def _settle(frames: Floats, words: Floats) -> Floats:
    """Lloyd's rounds. A word that no frame is nearest to stays where it is."""
    numbers = np.arange(len(words))[:, None]
    for _ in range(_MAX_ROUNDS):
        members = _distances(frames, words).argmin(axis=1) == numbers
        counts = members.sum(axis=1, keepdims=True).astype(frames.dtype)
        moved = np.where(counts, members @ frames / np.maximum(counts, 1), words)
        if np.array_equal(moved, words):
            break
        words = moved
    return words


def _distances(frames: Floats, words: Floats) -> Floats:
    squares: Floats = (words**2).sum(axis=1) - 2 * frames @ words.T
    squares += (frames**2).sum(axis=1, keepdims=True)
    return np.maximum(squares, 0, out=squares)
