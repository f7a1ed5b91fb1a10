"""CAM++ is rebuilt to run faster. The published file is the oracle."""

from unittest.mock import Mock

import numpy as np
import pytest

from tpsv.audio.decode import load_audio
from tpsv.audio.kaldi_features import kaldi_features, kaldi_frames
from tpsv.model.embedding_file import read_embedding
from tpsv.model.model import NEURAL_MODEL, load_model
from tpsv.scoring.voice.embedding import unit
from tpsv.scoring.voice.onnx_embedding import OnnxEmbedder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def published(campplus):
    return read_embedding(campplus)


@pytest.fixture(scope="module")
def features(published, voices):
    frames = kaldi_frames(load_audio(voices.path("john-enrol-01"), max_seconds=30))
    return kaldi_features(frames / np.abs(frames).max(), published.toolkit)


@pytest.fixture
def builder(campplus, tmp_path, monkeypatch):
    from tpsv.scoring.voice import campplus as builder

    monkeypatch.setattr("tpsv.model.cache.user_cache_path", lambda name: tmp_path / name)
    return builder


def cosine(one, other, features):
    centred = features - features.mean(axis=0)
    return unit(one.forward(centred)) @ unit(other.forward(centred))


def test_without_rounding_it_is_the_same_network_at_any_length(
    builder, campplus, published, features, monkeypatch
):
    def unrounded(graph, hidden):
        return graph.linear(graph.relu(graph.norm(hidden)[0]))

    monkeypatch.setattr(builder._Graph, "norm_relu_linear", unrounded)
    exact = OnnxEmbedder(builder.rebuilt(campplus.read_bytes()), campplus, is_rebuilt=True)
    for frames in (14, 199, 200, 201, 403):
        assert cosine(exact, published, features[:frames]) == pytest.approx(1, abs=1e-5)


def test_it_is_rebuilt_once_and_again_if_the_kept_file_is_damaged(
    builder, published, features, tmp_path, monkeypatch
):
    monkeypatch.setattr(builder, "rebuilt", Mock(wraps=builder.rebuilt))
    made, read = (load_model(NEURAL_MODEL).embedder for _ in range(2))
    assert 0.999 < cosine(made, published, features) < 0.99999
    assert np.array_equal(made.forward(features), read.forward(features))
    assert builder.rebuilt.call_count == 1
    [kept] = tmp_path.glob("tpsv/network-*")
    kept.write_bytes((whole := kept.read_bytes())[:50_000] + b"flipped!" + whole[50_008:])
    again = load_model(NEURAL_MODEL).embedder
    assert np.array_equal(made.forward(features), again.forward(features))


def test_one_that_disagrees_is_neither_used_nor_kept(
    builder, published, features, tmp_path, monkeypatch
):
    monkeypatch.setattr(builder._Graph, "relu", lambda _, hidden: hidden)
    network = load_model(NEURAL_MODEL).embedder
    assert np.array_equal(network.forward(features), published.forward(features))
    assert not list(tmp_path.glob("tpsv/*"))
