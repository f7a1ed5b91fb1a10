"""Embedding an utterance, with a small stand-in for an ONNX network."""

from pathlib import Path

import numpy as np
import pytest

from tests.networks import small_network
from tpsv.audio.channels import telephone
from tpsv.audio.kaldi_features import Toolkit
from tpsv.audio.spectrogram import Band, analyse
from tpsv.scoring.utterance import analyse_utterance
from tpsv.scoring.voice.embedding import embed, embedding_of, enrol_embedding, unit
from tpsv.scoring.voice.onnx_embedding import OnnxEmbedder


def network(**options):
    return OnnxEmbedder(small_network(**options), Path("small.onnx"))


@pytest.mark.parametrize(
    ("options", "toolkit"),
    [
        ({"input_name": "feature"}, Toolkit.THREE_D_SPEAKER),
        ({"input_name": "feats"}, Toolkit.WESPEAKER),
        ({"framework": "wespeaker"}, Toolkit.WESPEAKER),
        ({"framework": "3d-speaker"}, Toolkit.THREE_D_SPEAKER),
    ],
)
def test_a_file_says_which_features_it_takes(options, toolkit):
    assert network(**options).toolkit is toolkit


def test_a_last_relu_is_taken_off():
    features = np.random.default_rng(0).normal(size=(50, 80)).astype("f")
    signed = network().forward(features)
    assert signed.min() < 0
    assert network(last="Relu").forward(features) == pytest.approx(signed)


def test_only_the_words_are_embedded(model, voices):
    embedder, text = network(), voices.text("john-prompt-1")

    def embedding(samples):
        transcript = model.language.transcribe(text)
        [aligned] = analyse_utterance(model.aligner, samples, [transcript])
        return embedding_of(embedder, aligned, Band.WIDE)

    samples, pause = voices.samples("john-prompt-1"), np.zeros(8000, "f")
    beep = np.sin(np.arange(6400) * 0.4).astype("f")
    surrounded = np.concatenate([pause, pause, beep, pause, samples / 10, pause])
    assert embedding(samples) @ embedding(surrounded) > 0.98


def test_wide_speech_in_a_narrow_band_is_heard_as_a_call_is(voices):
    def embedding(samples, band):
        heard = analyse(samples)
        return embed(network(), samples, heard, heard.active, band)

    samples = voices.samples("john-prompt-1")
    call = embedding(telephone(samples), Band.NARROW)
    narrow, wide = (embedding(samples, band) @ call for band in (Band.NARROW, Band.WIDE))
    assert 1 - narrow < (1 - wide) / 2


def test_an_enrolments_reliability_is_the_cosine_between_its_takes(model, voices):
    def aligned(name):
        transcript = model.language.transcribe(voices.text(name))
        return next(analyse_utterance(model.aligner, voices.samples(name), [transcript]))

    takes = [aligned(f"john-enrol-0{number}") for number in (1, 2)]
    one, other = (embedding_of(model.embedder, each, Band.WIDE) for each in takes)
    enrolled = enrol_embedding(model.embedder, takes, Band.WIDE)
    assert enrolled.seconds == sum(each.voice_seconds for each in takes)
    assert enrolled.reliability(enrolled.seconds / 2) == pytest.approx(one @ other, abs=1e-5)
    assert enrolled.reliability(1) < enrolled.reliability(30) < 1


@pytest.mark.filterwarnings("error")
def test_a_vector_of_no_length_is_not_a_number():
    assert np.isnan(unit(np.zeros(3))).all()
