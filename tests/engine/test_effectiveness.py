from dataclasses import replace
from statistics import fmean

import msgspec
import pytest

from tpsv import TpsvError
from tpsv.audio.spectrogram import Band
from tpsv.engine import effectiveness
from tpsv.scoring.utterance import analyse_utterance


def test_nasals_and_vowels_rate_above_stops(model):
    good = effectiveness.rate_phrase(model.language, "nine men mean many names")
    poor = effectiveness.rate_phrase(model.language, "pick up the kept cup")
    assert good.phonemes == 17
    assert good.better_than > 0.95 > 0.05 > poor.better_than
    assert effectiveness.rate_phrase(model.language, "kept moon").words == ("moon", "kept")


@pytest.mark.slow
def test_the_best_of_several_draws_is_richer_and_still_one_of_2_to_the_32(model):
    language, eers = model.language, effectiveness.phoneme_eers(model.language)

    def typical(draws):
        sentences = [effectiveness.best_sentence(language, draws) for _ in range(30)]
        return fmean(effectiveness.mean_eer(language, eers, each) for each in sentences)

    assert typical(16) < typical(1)
    with pytest.raises(TpsvError, match="prompt_draws"):
        effectiveness.best_sentence(language, 1000)


def test_a_language_that_was_never_measured_says_how(model, tmp_path):
    with pytest.raises(TpsvError, match="Run `tpsv phonemes`"):
        effectiveness.rate_phrase(replace(model.language, folder=tmp_path), "hello")


def test_weights_make_a_phonemes_frames_count_for_more(model, voices):
    weights = effectiveness.phoneme_weights(model.language, 1)
    index = model.aligner.phonemes.index
    assert weights[index["N"]] > 1 > weights[index["P"]]
    assert fmean(weights) == pytest.approx(1, abs=1e-3)

    samples, text = voices.samples("ljspeech-prompt-1"), voices.text("ljspeech-prompt-1")
    [aligned] = analyse_utterance(model.aligner, samples, [model.language.transcribe(text)])

    def frames_counted(phoneme_weights):
        description = msgspec.structs.replace(model.description, phoneme_weights=phoneme_weights)
        weighted = replace(model, description=description, _supervector_scorers={})
        parts = weighted.supervector_scorer(Band.WIDE)._parts(aligned)
        return sum(part.counts.sum() for part in parts)

    assert frames_counted((2.0,) * len(weights)) == pytest.approx(2 * frames_counted(()))
