"""The embedding's scorer and its normalisation, with a small stand-in for the network."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tpsv.scoring.voice.embedding_references import ReferenceEmbeddings, other_people

from tests.networks import small_network
from tpsv.audio.kaldi_features import Toolkit
from tpsv.audio.spectrogram import Band
from tpsv.scoring.utterance import analyse_utterance
from tpsv.scoring.voice.embedding import EmbeddingScorer
from tpsv.scoring.voice.onnx_embedding import EmbeddingNetwork, unit


def network(**options):
    return EmbeddingNetwork(small_network(**options), Path("small.onnx"))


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
    frames = np.random.default_rng(0).normal(size=(50, 400)).astype("f")
    signed = network().embed(frames)
    assert signed.min() < 0
    assert network(last="Relu").embed(frames) == pytest.approx(signed)


def test_only_the_words_are_embedded(model, voices):
    scorer, text = EmbeddingScorer(network(), Band.WIDE), voices.text("john-prompt-1")

    def embedding(samples):
        transcript = model.language.transcribe(text)
        return scorer.embedding(next(analyse_utterance(model.aligner, samples, [transcript])))

    samples, pause = voices.samples("john-prompt-1"), np.zeros(8000, "f")
    beep = np.sin(np.arange(6400) * 0.4).astype("f")
    surrounded = np.concatenate([pause, pause, beep, pause, samples / 10, pause])
    assert embedding(samples) @ embedding(surrounded) > 0.98


def speakers(random, count, channel=0.0):
    """A share `channel` of each vector's energy is the same for all."""
    common = np.sqrt(channel) * np.eye(192)[0]
    return unit(common + np.sqrt(1 - channel) * unit(random.normal(size=(count, 192))))


@given(st.integers(0, 2**32), st.sampled_from([0, 0.3, 0.6]))
def test_a_shared_channel_gives_an_impostor_no_lead(seed, channel):
    own, impostor, *others = speakers(np.random.default_rng(seed), 22, channel)
    references = ReferenceEmbeddings.of(own, np.array(others), best=5)
    assert references.measure(impostor)["embedding_lead"] < 0.25
    assert references.measure(own)["embedding_lead"] == pytest.approx(1)


def test_the_measures_can_be_worked_out_by_hand():
    own, answer = np.array([0.6, 0.8, 0]), np.array([0.8, 0.36, 0.48])
    found = ReferenceEmbeddings.of(own, np.array([[1.0, 0, 0]]), best=1).measure(answer)
    assert found["embedding_test_lead"] == pytest.approx(0.768 - 0.8)
    assert found["embedding_lead"] == pytest.approx((0.768 - 0.7) / 0.3)
    assert found["embedding_projected"] == pytest.approx(0.6)


@pytest.mark.parametrize(("strangers", "channel"), [(0, 0), (2, 0), (25, 0), (25, 0.6)])
def test_the_speaker_under_another_name_is_no_reference(strangers, channel):
    own, session, *others = speakers(np.random.default_rng(1), 2 + strangers, channel)
    twin = unit(own + 0.5 * session)
    assert other_people(own, np.array([twin, *others])).tolist() == [False] + [True] * strangers
