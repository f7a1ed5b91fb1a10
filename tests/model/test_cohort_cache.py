"""The cohort of an ONNX embedding is made once, and kept in the user's cache."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from tests.networks import small_network
from tpsv.audio.kaldi_features import Toolkit
from tpsv.cohort import simulated
from tpsv.model import cohort_cache
from tpsv.model.cohort_cache import cached_cohort, cohort_path
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.scoring.voice.onnx_embedding import OnnxEmbedder

DESCRIBED = EmbeddingDescription((0.1, 0.2))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("tpsv.model.cache.user_cache_path", lambda name: tmp_path / "cache" / name)
    return tmp_path / "cache"


@pytest.fixture
def embed_all(cache, monkeypatch):
    made_up = Mock(return_value=np.random.default_rng(0).normal(size=(4, 3, 8)).astype("f"))
    monkeypatch.setattr(simulated, "_embed_all", made_up)
    return made_up


def contents(network=None):
    cohort = cached_cohort(network, DESCRIBED)
    return cohort.wccn.tolist(), cohort.channels.tolist()


def test_it_is_made_once_with_a_progress_bar_and_read_back_the_same(cache, capsys):
    made = contents(OnnxEmbedder(small_network(), Path("small.onnx")))
    printed = capsys.readouterr()
    assert "Preparing the model" in printed.err and printed.out == ""
    assert list(cache.glob("*/*")) == [cohort_path(DESCRIBED)]
    assert contents(network=None) == made
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda _: b"no arrays",
        lambda whole: whole[:-50],
        lambda whole: whole[:300] + b"flipped!" + whole[308:],
        lambda whole: whole.replace(b"wccn", b"else"),
    ],
    ids=["empty", "text", "cut", "changed", "other arrays"],
)
def test_a_damaged_file_is_made_again(embed_all, damage):
    made, path = contents(), cohort_path(DESCRIBED)
    path.write_bytes(damage(path.read_bytes()))
    assert contents() == contents() == made
    assert embed_all.call_count == 2


def test_a_folder_that_cannot_be_written_costs_only_time(cache, embed_all, caplog):
    cache.write_text("A file is in the way, which stops even root.")
    assert contents() == contents()
    assert embed_all.call_count == 2
    assert "Set XDG_CACHE_HOME" in caplog.text


def test_each_network_toolkit_and_version_has_a_file_of_its_own(monkeypatch):
    other_toolkit = EmbeddingDescription(DESCRIBED.demo_cosines, toolkit=Toolkit.WESPEAKER)
    paths = {*map(cohort_path, (DESCRIBED, EmbeddingDescription((0.1, 0.3)), other_toolkit))}
    monkeypatch.setattr(cohort_cache, "COHORT_VERSION", simulated.COHORT_VERSION + 1)
    assert len(paths | {cohort_path(DESCRIBED)}) == 4


def test_the_tests_keep_out_of_the_users_cache():
    assert cohort_path(DESCRIBED).parents[1].name.startswith("tpsv-cache-")
