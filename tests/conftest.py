import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.enrolments import enrol_once
from tests.french import write_corpus, write_lexicon
from tests.networks import STAND_IN_SIZE
from tests.store.databases import postgres_database
from tpsv import Verifier
from tpsv.cohort import simulated
from tpsv.corpus.reader import read_corpus
from tpsv.model.model import load_model

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SPEECH = Path(__file__).parents[2] / "shared" / "speech"


def pytest_configure(config):
    """A run and its subprocesses share a cache of their own, so each cohort is made once."""
    # More BLAS threads only spin on such small matrices, and beside another job they slow it down.
    threadpool_limits(1)
    if hasattr(config, "workerinput"):  # A worker of pytest-xdist has inherited the cache.
        return
    cache, patch = TemporaryDirectory(prefix="tpsv-cache-"), pytest.MonkeyPatch()
    patch.setenv("XDG_CACHE_HOME", cache.name)
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(patch.undo)


@pytest.fixture(scope="session", autouse=True)
def _short_cohort_for_a_stand_in():
    embed_all = simulated._embed_all

    def shortened(network, progress):
        with pytest.MonkeyPatch.context() as patch:
            if getattr(network, "size", None) == STAND_IN_SIZE:
                patch.setattr(simulated, "CHANNELS", simulated.CHANNELS[:2])
            return embed_all(network, progress)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulated, "_embed_all", shortened)
        yield


@pytest.fixture(scope="session", autouse=True)
def _own_database_in_a_worker():
    """A store's advisory locks span its database, and would hold up the other workers' stores."""
    with ExitStack() as stack:
        if {"PYTEST_XDIST_WORKER", "TPSV_TEST_POSTGRES"} <= os.environ.keys():
            url = stack.enter_context(postgres_database())
            stack.enter_context(pytest.MonkeyPatch.context()).setenv("TPSV_TEST_POSTGRES", url)
        yield


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def speech():
    """The folder of real trial lists, which is not part of the repository."""
    require(SPEECH.is_dir(), "needs the real speech in ../shared/speech")
    return SPEECH


@pytest.fixture(scope="module")
def campplus():
    """Names the copy of CAM++ that .ci/embedding writes, so that nothing is downloaded."""
    path = os.environ.get("TPSV_TEST_EMBEDDING")
    require(path, "needs the ONNX file of CAM++ in TPSV_TEST_EMBEDDING")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TPSV_EMBEDDING", path)
        yield Path(path)


@pytest.fixture(scope="session")
def french(tmp_path_factory):
    """A folder with a synthetic `corpus` and its `french.dict`. Tests leave it as it is."""
    require(shutil.which("espeak-ng"), "needs the program espeak-ng")
    folder = tmp_path_factory.mktemp("french")
    write_corpus(folder / "corpus")
    write_lexicon(folder / "french.dict")
    return folder


@pytest.fixture(autouse=True)
def _no_real_store(tmp_path, monkeypatch):
    monkeypatch.delenv("TPSV_MODEL", raising=False)
    monkeypatch.setenv("TPSV_STORE", str(tmp_path / "store" / "voices.db"))
    monkeypatch.setenv("TPSV_KEY_FILE", str(tmp_path / "store" / "voices.key"))


@pytest.fixture(scope="session")
def demo():
    """The synthetic speech that ships with tpsv, as a trial list."""
    return Path(__file__).parents[1] / "tpsv" / "demo"


@pytest.fixture(scope="session")
def model():
    return load_model()


class Voices:
    """The demo's synthetic recordings and their texts, by file name."""

    def __init__(self, folder):
        self._utterances = {each.path.stem: each for each in read_corpus(folder).utterances}

    def path(self, name):
        return self._utterances[name].path

    def text(self, name):
        return self._utterances[name].text

    def samples(self, name):
        return self._utterances[name].load()

    def takes(self, voice, part=slice(None)):
        names = sorted(name for name in self._utterances if f"{voice}-enrol" in name)[part]
        return [self.path(name) for name in names], [self.text(name) for name in names]


@pytest.fixture(scope="session")
def voices(demo):
    return Voices(demo)


@pytest.fixture
def empty():
    with Verifier() as verifier:
        yield verifier


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, voices):
    """A verifier that knows ljspeech as "ada". Tests leave her as she is."""
    folder = tmp_path_factory.mktemp("enrolled")
    with Verifier(folder / "voices.db", key_file=folder / "voices.key") as verifier:
        enrol_once(verifier, "ada", *voices.takes("ljspeech"))
        yield verifier
