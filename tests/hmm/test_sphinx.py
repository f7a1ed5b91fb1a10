from dataclasses import fields

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from tpsv.audio.decode import load_audio
from tpsv.corpus.reader import read_corpus
from tpsv.hmm.sphinx import NOTICE_FILE, installed_folder, read_sphinx
from tpsv.scoring.utterance import analyse_utterance


def test_the_model_is_whole(model):
    models = model.aligner.phonemes
    assert models.means.shape == (40, 3, 128, 13)
    assert models.symbols[models.silence] == "SIL"
    assert np.allclose(models.weights.sum(axis=2), 1, atol=1e-4)
    owners = models.state_phoneme[models.context_states]
    assert (owners == np.arange(40)[:, None, None, None]).all()


def test_the_bundled_hmms_and_dictionary_are_pocketsphinxs(model):
    pytest.importorskip("pocketsphinx")
    source = installed_folder()
    converted = read_sphinx(source)
    for field in fields(converted):
        ours, theirs = getattr(model.aligner.phonemes, field.name), getattr(converted, field.name)
        # The weights come from `exp`, whose last bit depends on the processor.
        if field.name == "weights":
            assert np.allclose(ours, theirs, rtol=1e-6, atol=0)
        else:
            assert np.array_equal(ours, theirs), field.name
    assert model.language.base.read_text() == (source.parent / "cmudict-en-us.dict").read_text()
    assert (model.folder / "phonemes.LICENSE").read_text() == (source / NOTICE_FILE).read_text()


def test_state_likelihoods_are_those_of_the_mixtures(model):
    models = model.aligner.phonemes
    features = np.random.default_rng(0).normal(0, 8, (600, 39))
    states = np.array([20, 21, 700, 5000])
    scores = models.log_likelihoods(features, states)
    for row, state in enumerate(states):
        codebook = models.state_phoneme[state]
        means, deviations = models.means[codebook], np.sqrt(models.variances[codebook])
        densities = norm.logpdf(features.reshape(-1, 3, 1, 13), means, deviations).sum(axis=3)
        expected = logsumexp(densities, b=models.weights[state], axis=2).sum(axis=1)
        assert scores[row] == pytest.approx(expected, abs=1e-2)


def boundary_errors(model, utterances):
    decoder = pytest.importorskip("pocketsphinx").Decoder(lm=None, loglevel="FATAL")
    errors = []
    for utterance in utterances:
        samples = load_audio(utterance.path, max_seconds=60)
        transcript = model.language.transcribe(utterance.text)
        [aligned] = analyse_utterance(model.aligner, samples, [transcript])
        decoder.set_align_text(" ".join(token.text.lower() for token in transcript))
        decoder.start_utt()
        decoder.process_raw((samples * 32767).astype("<i2").tobytes(), full_utt=True)
        decoder.end_utt()
        theirs = [segment for segment in decoder.seg() if segment.word[0] not in "<[("]
        for ours, oracle in zip(aligned.words, theirs, strict=True):
            errors += [ours.start - oracle.start_frame / 100, ours.end - oracle.end_frame / 100]
    return np.abs(errors)


@pytest.mark.slow
def test_word_boundaries_agree_with_pocketsphinx_on_synthetic_speech(model, demo):
    utterances = [each for each in read_corpus(demo).utterances if "ljspeech-enrol" in each.id]
    assert np.mean(boundary_errors(model, utterances) < 0.045) > 0.9


@pytest.mark.slow
def test_word_boundaries_agree_with_pocketsphinx_on_real_speech(model, speech):
    errors = boundary_errors(model, read_corpus(speech / "libri-dev").utterances[::40])
    assert np.median(errors) < 0.015
    assert np.mean(errors < 0.045) > 0.9
