"""Finds the phonemes in a recording whose text is not known."""

from itertools import groupby

import numpy as np

from tpsv.audio.spectrogram import Spectrogram
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.text.transcript import Token, Transcript, Word
from tpsv.units import Floats


def free_transcript(aligner: Aligner, spectrogram: Spectrogram) -> Transcript:
    """One "word" for each run of phonemes between pauses; empty if there are only pauses."""
    models = aligner.phonemes
    found = phoneme_loop(aligner.score(spectrogram, []).network_fit)
    runs = (
        tuple(models.symbols[phoneme] for phoneme in run)
        for is_pause, run in groupby(found, lambda phoneme: phoneme == models.silence)
        if not is_pause
    )
    words = (Word(" ".join(run), (run,)) for run in runs)
    return tuple(Token(word.spelling, ((word,),)) for word in words)


def phoneme_loop(fit: Floats) -> list[int]:
    """The best sequence of whole phonemes when any may follow any.

    There is no insertion penalty: with three states a phoneme, their number is already about right.

    fit: (classes, frames), log-likelihoods, for at least one phoneme's frames
    """
    by_frame = fit.T.reshape(fit.shape[1], -1, STATES_PER_PHONEME)
    scores = np.full(by_frame.shape[1:], -np.inf)
    arrivals = np.empty_like(scores)
    moved = np.empty(by_frame.shape, bool)
    # The phoneme that is best to have finished before each frame.
    finished = np.empty(len(by_frame), int)
    for frame, own_fit in enumerate(by_frame):
        finished[frame] = scores[:, -1].argmax()
        arrivals[:, 0] = scores[finished[frame], -1] if frame else 0.0
        arrivals[:, 1:] = scores[:, :-1]
        moved[frame] = arrivals > scores
        scores = np.maximum(arrivals, scores) + own_fit

    phoneme, state, found = int(scores[:, -1].argmax()), STATES_PER_PHONEME - 1, []
    for frame in reversed(range(len(by_frame))):
        state -= int(moved[frame, phoneme, state])
        if state < 0:
            found.append(phoneme)
            phoneme, state = int(finished[frame]), STATES_PER_PHONEME - 1
    return found[::-1]
