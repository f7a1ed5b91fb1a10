"""Getting a model's embedding, from a local stand-in for the hub or from a file."""

import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest
from huggingface_hub import constants

from tests.networks import small_network
from tpsv import TpsvError, Verifier
from tpsv.audio.kaldi_features import Toolkit
from tpsv.cli.main import run
from tpsv.model import embedding_file
from tpsv.model.embedding_file import (
    EmbeddingDescription,
    HubFile,
    demo_cosines,
    open_embedding,
    read_embedding,
)
from tpsv.training.embedding import describe_embedding
from tpsv.training.recipe import read_recipe
from tpsv.training.request import Request

CONTENT = small_network()
SOURCE = HubFile("someone/embeddings", "small.onnx", hashlib.sha256(CONTENT).hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        self.server.headers.append(self.headers)
        content = self.server.content
        self.send_response(404 if content is None else 200)
        digest = hashlib.sha256(content or b"").hexdigest()
        self.send_header("X-Repo-Commit", digest[:40])
        self.send_header("ETag", f'"{digest}"')
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.requests, server.headers = CONTENT, [], []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        # The client reads HF_ENDPOINT and HF_HUB_CACHE only when it is imported.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.delenv("TPSV_EMBEDDING", raising=False)
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    path = tmp_path_factory.mktemp("embedding") / "small.onnx"
    path.write_bytes(CONTENT)
    return EmbeddingDescription(demo_cosines(read_embedding(path)), SOURCE)


def refusal(folder, described):
    with pytest.raises(TpsvError) as caught:
        open_embedding(folder, described)
    assert "\n" not in caught.value.message
    return caught.value


def test_it_is_downloaded_once(hub, described, tmp_path):
    assert open_embedding(tmp_path, described).size == 24
    assert ("GET", "/someone/embeddings/resolve/main/small.onnx") in hub.requests
    hub.requests.clear()
    assert open_embedding(tmp_path, described).size == 24
    assert hub.requests == []


def test_a_pinned_revision_is_downloaded_once(hub):
    pinned = msgspec.structs.replace(SOURCE, revision=SOURCE.sha256[:40])
    embedding_file.find_embedding(pinned)
    assert ("GET", f"/someone/embeddings/resolve/{pinned.revision}/small.onnx") in hub.requests
    hub.requests.clear()
    assert embedding_file.find_embedding(pinned).read_bytes() == CONTENT
    assert hub.requests == []


def test_a_download_tells_nothing_of_the_user(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    # As it is when a host program has imported the client first.
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    embedding_file.find_embedding(SOURCE)
    assert {headers["Authorization"] for headers in hub.headers} == {None}
    assert constants.HF_HUB_DISABLE_TELEMETRY


def test_a_download_with_another_hash_is_refused_and_tried_again(hub, described, tmp_path):
    hub.content = small_network(framework="3d-speaker")
    assert SOURCE.sha256 in refusal(tmp_path, described).message
    hub.content = CONTENT
    assert open_embedding(tmp_path, described).size == 24


def test_a_damaged_cache_is_mended(hub, described, tmp_path):
    embedding_file.find_embedding(SOURCE).write_bytes(b"damaged")
    assert open_embedding(tmp_path, described).size == 24


def test_a_failed_download_is_an_error_and_no_other_model_steps_in(hub, tmp_path):
    hub.content = None
    with pytest.raises(TpsvError, match="TPSV_EMBEDDING") as caught:
        Verifier(model="english-neural")
    assert caught.value.code == "download_failed"
    assert "csukuangfj/speaker-embedding-models/resolve/0743f301363d" in hub.requests[-1][1]
    assert not (tmp_path / "store").exists()


def test_init_gives_the_url_of_a_failed_download_and_sets_nothing_up(hub, tmp_path, capsys):
    hub.content = None
    assert run(["init"]) == 2
    said = capsys.readouterr().err
    assert f"fetch {constants.ENDPOINT}{hub.requests[-1][1]} another way" in said
    assert all(url.endswith(".onnx") for url in re.findall(r"http://[^\s']+/resolve/[^\s']+", said))
    assert "--embedding FILE" in said and "tpsv init --model english" in said
    assert not (tmp_path / "store").exists()


def test_a_named_file_with_other_bytes_serves_if_it_behaves_alike(
    hub, described, tmp_path, monkeypatch
):
    (tmp_path / "own.onnx").write_bytes(small_network(input_name="x", last="Relu"))
    monkeypatch.setenv("TPSV_EMBEDDING", str(tmp_path / "own.onnx"))
    assert open_embedding(tmp_path, described).size == 24
    assert hub.requests == []


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (small_network(seed=1), "bad_embedding", "does not behave"),
        (small_network(last="Log"), "bad_embedding", "does not behave"),
        (small_network(bands=40), "bad_embedding", "80 filter-bank"),
        (small_network(framework="nemo"), "bad_embedding", "WeSpeaker"),
        (CONTENT[:500], "bad_embedding", "ONNX"),
        (b"", "bad_embedding", "ONNX"),
        (None, "unreadable_file", "own.onnx"),
    ],
    ids=["another", "not finite", "40 bands", "another toolkit", "cut", "empty", "missing"],
)
def test_any_other_file_is_refused(described, tmp_path, monkeypatch, content, code, words):
    if content is not None:
        (tmp_path / "own.onnx").write_bytes(content)
    monkeypatch.setenv("TPSV_EMBEDDING", str(tmp_path / "own.onnx"))
    error = refusal(tmp_path, described)
    assert error.code == code and words in error.message


def test_a_missing_file_is_told_with_the_way_to_name_another(tmp_path, monkeypatch):
    monkeypatch.delenv("TPSV_EMBEDDING", raising=False)
    with pytest.raises(TpsvError, match=r"embedding, .*moved\.onnx.*settings change --embedding"):
        embedding_file.find_embedding(SOURCE, tmp_path / "moved.onnx")
    monkeypatch.setenv("TPSV_EMBEDDING", str(tmp_path / "stale.onnx"))
    with pytest.raises(TpsvError, match=r"stale\.onnx.*TPSV_EMBEDDING"):
        embedding_file.find_embedding(SOURCE, tmp_path / "moved.onnx")


def test_a_missing_extra_is_named(described, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding_file, "find_spec", lambda _: None)
    assert "tpsv[neural]" in refusal(tmp_path, described).message


def test_training_asks_for_a_toolkit_that_the_file_does_not_name(demo, tmp_path, capsys):
    def refused(input_name, *options):
        (tmp_path / "own.onnx").write_bytes(small_network(input_name=input_name))
        given = "--base", "english", "--embedding", tmp_path / "own.onnx", "--out", tmp_path / "new"
        assert run(["train", *map(str, (demo, *given, *options))]) != 0
        return " ".join(capsys.readouterr().err.split())

    assert "--toolkit wespeaker" in refused("input_features")
    assert "Leave out --toolkit" in refused("feats", "--toolkit", "3d-speaker")


@pytest.mark.parametrize("toolkit", Toolkit)
def test_a_model_keeps_the_toolkit_that_was_named(demo, model, tmp_path, toolkit):
    path = tmp_path / embedding_file.EMBEDDING_FILE
    path.write_bytes(small_network(input_name="input_features"))
    request = Request((demo,), tmp_path, read_recipe(), base=model, embedding=path, toolkit=toolkit)
    assert open_embedding(tmp_path, describe_embedding(request)).toolkit is toolkit


def test_a_folder_that_names_no_toolkit_keeps_the_one_it_was_calibrated_with(described, tmp_path):
    path = tmp_path / embedding_file.EMBEDDING_FILE
    path.write_bytes(small_network(input_name="input_features"))
    older = msgspec.convert({"demo_cosines": described.demo_cosines}, EmbeddingDescription)
    assert open_embedding(tmp_path, older).toolkit is Toolkit.THREE_D_SPEAKER
