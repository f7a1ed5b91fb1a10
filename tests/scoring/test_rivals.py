from functools import partial
from itertools import chain

import numpy as np
import pytest

from tpsv.hmm.alignment import FILLER_FIT
from tpsv.hmm.viterbi import Graph, viterbi
from tpsv.scoring.text.accent import accent_fit, confusions_of
from tpsv.scoring.text.measures import measure_text, usual_speech
from tpsv.scoring.text.rivals import Rivals
from tpsv.scoring.utterance import analyse_utterance

SENTENCE, DIGITS = "ljspeech-prompt-1", "ljspeech-digits"


@pytest.fixture(scope="module")
def aligned(model, voices):
    def align(name, text=None):
        transcript = model.language.transcribe(text or voices.text(name))
        return next(analyse_utterance(model.aligner, voices.samples(name), [transcript]))

    return align


@pytest.fixture(scope="module")
def measure(model, aligned):
    usual, digits = usual_speech([aligned("ljspeech-enrol-01")]), model.language.digit_words
    return lambda name, words: measure_text(aligned(name, " ".join(words)), usual, digits).columns()


def best_fit(words, pause):
    """By the ordinary search, over running totals of fit, with optional pauses."""
    rows, sources, starts, ends = [pause], [()], {0, 1}, (0,)
    for word in words:
        for state in word:
            rows.append(state)
            sources.append(ends)
            ends = (len(rows) - 1,)
        rows.append(pause)
        sources.append(ends)
        ends = (*ends, len(rows) - 1)
    free = np.zeros(len(rows))
    graph = Graph(tuple(sources), free, free, frozenset(starts), ends)
    return viterbi(graph, np.diff(rows), np.arange(len(rows)))[1]


def test_a_rivals_gain_is_that_of_aligning_it_in_full(aligned):
    rivals = Rivals.of(aligned(SENTENCE))
    words, classes = rivals.words, np.arange(6)
    other = np.pad(rivals.plain_fit[classes].cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))

    def gain(*parts):
        rival = best_fit(list(chain(*parts)), rivals.pause)
        return pytest.approx(rival - best_fit(words, rivals.pause), abs=0.01)

    for n in 0, 3, len(words) - 2:
        assert rivals.swap_gain(n) == gain(words[:n], [words[n + 1], words[n]], words[n + 2 :])
        assert rivals.substitution_gain(n, classes) == gain(words[:n], [other], words[n + 1 :])
        assert rivals.replacement_gains(1e6)[n] == gain(words[:n], words[n + 1 :])


def test_only_words_that_were_said_gain_over_a_filler(aligned, voices):
    own = Rivals.of(aligned(SENTENCE))
    filler = FILLER_FIT * np.arange(len(own.pause))
    gain = (best_fit(own.words, filler) - filler[-1]) / sum(map(len, own.words))
    assert own.spotting_gain(FILLER_FIT) == pytest.approx(gain)
    other = Rivals.of(aligned(SENTENCE, voices.text("ljspeech-prompt-2")))
    assert other.spotting_gain(FILLER_FIT) < 0 < gain


def test_the_wrong_word_gains_most_by_being_replaced(aligned, voices):
    words = voices.text(SENTENCE).split()
    for n in 0, 3, len(words) - 1:
        wrong = aligned(SENTENCE, " ".join([*words[:n], "giraffe", *words[n + 1 :]]))
        assert Rivals.of(wrong).replacement_gains(2).argmax() == n


def test_only_swapped_neighbours_gain_by_changing_places(model, measure, voices):
    first, one, other, *rest = voices.text(SENTENCE).split()
    assert measure(SENTENCE, [first, one, other, *rest])["swap_gain"] == 0
    assert model.text_calibration.has_swapped_words(measure(SENTENCE, [first, other, one, *rest]))
    assert model.text_calibration.has_swapped_words({"swap_gain": np.nan})


def test_a_wrong_digit_loses_to_the_one_that_was_said(measure, voices):
    first, *rest = voices.text(DIGITS).split()
    assert measure(DIGITS, [first, *rest])["other_digit_gain"] == 0
    assert measure(DIGITS, ["8" if first == "6" else "6", *rest])["other_digit_gain"] < -1


def test_a_confusion_that_the_enrolment_had_too_is_forgiven(aligned, voices):
    misread = aligned(SENTENCE, " ".join(["giraffe", *voices.text(SENTENCE).split()[1:]]))
    accent = partial(accent_fit, misread, 0)
    alike, unlike = confusions_of([misread]), confusions_of([aligned(SENTENCE)])
    assert accent(alike).suspect_accent > accent(np.ones_like(alike)).suspect_accent + 1
    assert accent(alike).suspect_accent > accent(unlike).suspect_accent + 1
    assert accent(alike).odd_word_accent > accent(unlike).odd_word_accent + 1


def test_an_unprompted_word_gains_by_free_sounds_only_beside_its_neighbour(aligned, voices):
    *words, _ = voices.text(SENTENCE).split()
    rivals = Rivals.of(aligned(SENTENCE, " ".join(words)))
    assert rivals.insertion_gain(len(words) - 1, 2) > rivals.insertion_gain(0, 2) + 50
    assert rivals.insertion_gain(len(words) - 1, 1e6) == pytest.approx(0, abs=0.01)


def test_a_prompt_of_one_word_has_finite_measures(measure):
    assert np.isfinite(list(measure(DIGITS, ["7"]).values())).all()
