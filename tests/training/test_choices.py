"""What training chooses by itself: speakers, phrases, sizes, prompts and margins."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv import TpsvError
from tpsv.audio.spectrogram import Band
from tpsv.calibration.thresholds import tolerance_limit
from tpsv.corpus.records import Utterance
from tpsv.corpus.textgrids import Segment
from tpsv.text.language import Language
from tpsv.text.saving import save_dictionary, save_prompt_words
from tpsv.training.data.holdout import MOST_HELD_APART, enough_for_trials, hold_apart
from tpsv.training.data.phrases import phrases
from tpsv.training.data.survey import UsableUtterance, hours_of
from tpsv.training.data.vocabulary import Vocabulary
from tpsv.training.recipe import Sizes
from tpsv.training.sizes import choose_sizes
from tpsv.training.speaker.stretches import MAX_STRETCHES, stretches


def corpus(speakers, recordings, text="a"):
    return [
        UsableUtterance(
            Utterance(f"{s}-{n}", str(s), Path(f"{s}-{n}.wav"), text, "fm"[s % 2], str(n % 2)),
            10.0,
            Band.WIDE,
        )
        for s in range(speakers)
        for n in range(recordings)
    ]


@pytest.mark.parametrize(("speakers", "held"), [(4, 2), (28, 10), (900, MOST_HELD_APART)])
def test_a_third_are_held_apart_and_each_has_an_impostor_of_their_sex(speakers, held):
    apart = hold_apart(corpus(speakers, 5), 0, trains=True)
    assert len(apart) == held
    assert 1 not in np.bincount([int(name) % 2 for name in apart])
    assert apart == hold_apart(corpus(speakers, 5), 0, trains=True)


def test_beside_a_base_every_transcribed_speaker_is_held_apart_and_two_are_enough():
    assert len(hold_apart(corpus(28, 5), 0, trains=False)) == 28
    speech = corpus(2, 5) + corpus(9, 5, None)[10:]
    assert hold_apart(speech, 0, trains=False) == {"0", "1"}
    with pytest.raises(TpsvError, match="4 or more speakers with transcripts"):
        hold_apart(speech, 0, trains=True)


@pytest.mark.slow
def test_what_is_held_in_memory_is_bounded_for_a_hundred_hours():
    speech = corpus(600, 60)
    chosen = stretches(speech, 3, np.random.default_rng(0))
    assert len({each.speaker for each in chosen}) == len(chosen) == MAX_STRETCHES
    assert hours_of(enough_for_trials(speech[: 60 * MOST_HELD_APART])) < 2.5


@pytest.mark.slow
def test_models_grow_with_the_corpus_unless_the_recipe_states_a_size():
    small, large = (choose_sizes(Sizes(), corpus(*size), 40) for size in [(8, 10), (200, 180)])
    assert (small.phoneme_gaussians, large.phoneme_gaussians) == (12, 96)
    assert small.copies > large.copies and small.steps < large.steps
    assert choose_sizes(Sizes(steps=7), corpus(8, 10), 40).steps == 7


@given(st.lists(st.tuples(st.floats(0, 7), st.floats(0.1, 1)), max_size=40))
def test_phrases_hold_each_word_once_and_never_overlap(gaps_and_lengths):
    times = np.cumsum(np.ravel(gaps_and_lengths)).reshape(-1, 2)
    words = [Segment(str(n), *span) for n, span in enumerate(times)]
    cut = list(phrases(words, 2, 5))
    assert [w for each in cut for w in each.label.split()] == [word.label for word in words]
    for each in cut:
        own = [words[int(n)] for n in each.label.split()]
        assert 0 <= each.start <= own[0].start and own[-1].end <= each.end < each.start + 12
    assert (np.diff([time for each in cut for time in (each.start, each.end)]) > -1e-9).all()


def language_of(folder, entries):
    (folder / "source").write_text(entries, encoding="utf-8")
    phonemes = sorted({symbol for line in entries.splitlines() for symbol in line.split()[1:]})
    save_dictionary(folder, [folder / "source"], phonemes)
    return Language.load(folder, phonemes)


def test_prompt_words_sound_different_and_keep_their_usual_capitals(tmp_path):
    language = language_of(tmp_path, "meer m eː ɐ\nmehr m eː ɐ\nbär b ɛː ɐ\nzu ts u")
    speech = corpus(3, 1, "Meer, Bär ZU") + corpus(1, 1, "mehr bär")
    assert Vocabulary.of(language, speech).prompt_words() == ["Meer", "Bär", "zu"]


def test_ten_words_make_enough_prompts_by_coming_again(tmp_path):
    words = list("абвгдежзик")
    language = language_of(tmp_path, "\n".join(f"{word} {word}" for word in words))
    save_prompt_words(tmp_path, words)
    assert language.prompt_bits == pytest.approx(11 * np.log2(10))
    assert set(language.sentence().lower().split()) <= set(words)


@pytest.mark.slow
@pytest.mark.parametrize("speakers", [3, 10, 30])
def test_the_margin_for_few_speakers_holds_its_rate_three_times_in_four(speakers):
    samples = np.random.default_rng(0).standard_normal((600, speakers))
    limits = np.array([tolerance_limit(each, speakers, 0.01) for each in samples])
    assert (limits >= 2.326).mean() == pytest.approx(0.75, abs=0.05)
