from itertools import combinations, pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tpsv.audio.spectrogram import analyse
from tpsv.hmm.loop import free_transcript, phoneme_loop
from tpsv.text.transcript import words_of


def best_fit(fit, phonemes):
    """Over every way to share the frames among the phonemes' states."""
    states = [3 * phoneme + step for phoneme in phonemes for step in range(3)]
    frames = fit.shape[1]
    return max(
        sum(
            fit[s, a:b].sum()
            for s, (a, b) in zip(states, pairwise([0, *cuts, frames]), strict=True)
        )
        for cuts in combinations(range(1, frames), len(states) - 1)
    )


@given(seed=st.integers(0, 2**32 - 1), frames=st.integers(3, 9))
def test_no_other_sequence_fits_better(seed, frames):
    fit = np.random.default_rng(seed).normal(size=(6, frames))
    every = [seq for count in range(1, frames // 3 + 1) for seq in product((0, 1), repeat=count)]
    assert tuple(phoneme_loop(fit)) == max(every, key=lambda seq: best_fit(fit, seq))


def test_it_hears_most_of_a_clear_sentence(model, voices):
    from difflib import SequenceMatcher

    name = "ljspeech-prompt-1"
    heard = free_transcript(model.aligner, analyse(voices.samples(name)))
    said = model.language.transcribe(voices.text(name))
    sounds = ([s for word in words_of(t) for s in word.pronunciations[0]] for t in (heard, said))
    assert SequenceMatcher(None, *sounds).ratio() > 0.6
