"""`map_work` on local cores, and on a real Dask cluster of two worker processes on loopback."""

import os
import shutil
import signal
import socket
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from joblib import cpu_count, parallel_config
from threadpoolctl import threadpool_info

from tpsv.cli.main import run
from tpsv.corpus.trials import read_trial_list
from tpsv.engine.loading import load_judge
from tpsv.errors import TpsvError
from tpsv.evaluation import runner
from tpsv.evaluation.evaluate import evaluate
from tpsv.parallel import PREFETCH_PER_WORKER, map_work, workers


@contextmanager
def local_cluster(size):
    """Its workers start with two BLAS threads. Dask puts that in this process's environment."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        patch.dict(os.environ),
        dask.config.set({"distributed.nanny.pre-spawn-environ": {"OPENBLAS_NUM_THREADS": 2}}),
        LocalCluster(n_workers=size, threads_per_worker=1, **loopback) as cluster,
    ):
        yield cluster


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)
        yield client


@pytest.fixture(params=["local", pytest.param("dask", marks=pytest.mark.slow)])
def anywhere(request):
    if request.param == "local":
        yield
    else:
        with workers(request.getfixturevalue("client").scheduler.address):
            yield


@contextmanager
def refused(code, words):
    with pytest.raises(TpsvError, match=words) as raised:
        yield
    assert raised.value.code == code


def test_results_come_in_order_and_never_far_ahead_of_their_reader(anywhere, tmp_path):
    def work(number):
        (tmp_path / str(number)).touch()
        return number

    most_ahead = PREFETCH_PER_WORKER * max(2, cpu_count())
    results = map_work(work, range(10 * most_ahead), "first")
    assert next(results) == 0
    # Another job passes through the same queue, which gives the first every chance to run on.
    assert list(map_work(abs, range(3 * most_ahead), "second")) == list(range(3 * most_ahead))
    assert len(list(tmp_path.iterdir())) <= most_ahead
    assert list(results) == list(range(1, 10 * most_ahead))


@pytest.mark.skipif(cpu_count() == 1, reason="on one core there are no workers")
def test_the_function_is_unpacked_once_by_each_worker(anywhere, tmp_path):
    def unpack():
        with (tmp_path / "log").open("a") as log:
            print(os.getpid(), file=log)
        return 100

    class Heavy:
        def __reduce__(self):
            return unpack, ()

    assert set(map_work(partial(max, Heavy()), range(40), "")) == {100}
    unpackers = (tmp_path / "log").read_text().split()
    assert len(unpackers) == len(set(unpackers))


def test_a_workers_refusal_arrives_as_it_was_raised(anywhere):
    def work(number):
        if number == 3:
            raise TpsvError("bad_audio", "Record it again.")

    with refused("bad_audio", r"^Record it again\.$"):
        list(map_work(work, range(30), ""))


@pytest.mark.slow
@pytest.mark.skipif(cpu_count() == 1, reason="on one core there are no workers")
def test_a_local_worker_that_dies_is_explained_and_replaced():
    with refused("worker_died", "memory"):
        list(map_work(os._exit, [1], ""))
    assert list(map_work(abs, [-1], "")) == [1]


def test_workers_compute_on_one_thread(anywhere):
    def threads(_):
        np.ones(1)  # Has the worker load BLAS with this function.
        return max(pool["num_threads"] for pool in threadpool_info())

    assert set(map_work(threads, range(4), "")) == {1}


@pytest.fixture(scope="module")
def local_scores(demo, tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    assert run(["evaluate", str(demo), "--out", str(out)]) == 0
    return out / "scores.tsv"


@pytest.mark.slow
def test_an_evaluation_gives_the_local_scores_from_relative_paths(
    cluster, client, local_scores, demo, model, tmp_path, monkeypatch
):
    shutil.copytree(demo, tmp_path / "list")
    (tmp_path / "model").symlink_to(model.folder)
    monkeypatch.chdir(tmp_path)
    before = cluster.scheduler.n_tasks
    options = "--out", "out", "--model", "model", "--scheduler", cluster.scheduler_address
    assert run(["evaluate", "list", *options]) == 0
    assert cluster.scheduler.n_tasks > before
    assert Path("out/scores.tsv").read_bytes() == local_scores.read_bytes()


@pytest.mark.slow
def test_a_worker_killed_midway_changes_no_score(client, local_scores, demo, tmp_path, monkeypatch):
    victim = tmp_path / "victim"

    class DieAtWork(WorkerPlugin):
        """The first worker to start on a second recording is killed with that one in hand."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing" and key.startswith("_run")
            if self.started == 2 and not victim.exists():
                victim.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)

    def progress(stage, done, total):
        if (stage, done) == ("Scoring", 0):
            client.register_plugin(DieAtWork(), name="die")

    monkeypatch.setattr(runner, "_RECORDINGS_A_BATCH", 1)
    before = set(client.run(os.getpid).values())
    with workers(client.scheduler.address):
        scores = evaluate(load_judge(), read_trial_list(demo), progress=progress)
    client.wait_for_workers(2, timeout=60)
    client.unregister_worker_plugin("die")
    assert int(victim.read_text()) in before - set(client.run(os.getpid).values())
    expected = np.genfromtxt(local_scores, delimiter="\t", skip_header=1, usecols=(4, 5, 6))
    assert np.isfinite(expected).any(axis=0).all()
    np.testing.assert_array_equal(
        np.transpose([scores.speaker_score, scores.text_score, scores.posterior_score]), expected
    )


@pytest.mark.slow
def test_workers_who_do_not_see_the_files_are_refused(client, tmp_path):
    with (
        refused("bad_cluster", "does not see .*unmounted"),
        workers(client.scheduler.address, [tmp_path, tmp_path / "unmounted"]),
    ):
        pass


@pytest.mark.slow
def test_a_scheduler_with_no_workers_is_refused():
    with (
        local_cluster(0) as idle,
        workers(idle.scheduler_address),
        refused("no_workers", "dask worker"),
    ):
        list(map_work(abs, [1], ""))


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["evaluate", "calibrate", "align", "corpus check", "phonemes"]
    + [f"study {name}" for name in ("duration", "content", "listening")],
)
def test_each_long_command_says_when_no_scheduler_answers(
    command, demo, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("tpsv.cluster.CONNECT_SECONDS", 0.1)
    out = [] if command == "corpus check" else ["--out", str(tmp_path / "out")]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert run([*command.split(), str(demo), *out, "--scheduler", address]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert address in line
    assert "dask scheduler" in line


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:port", "http://127.0.0.1:port"])
def test_a_malformed_address_makes_no_client(address, monkeypatch):
    monkeypatch.setattr("tpsv.cluster.Client", None)
    with refused("no_scheduler", "dask scheduler"), workers(address):
        pass


@pytest.mark.slow
@pytest.mark.skipif(cpu_count() < 2, reason="On one core there are no workers.")
def test_an_interrupted_job_shows_no_traceback_of_the_pool(monkeypatch, request):
    """loky trips only if its queue has room, which is a race, so there are a few tries."""
    raised = []
    monkeypatch.setattr(threading, "excepthook", raised.append)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(partial(signal.signal, signal.SIGINT, usual))
    for _ in range(3):
        with parallel_config("loky"):
            list(map_work(abs, [1, 2], "Starting"))
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            with pytest.raises(KeyboardInterrupt):
                list(map_work(time.sleep, [30] * 1000, "Waiting"))
    assert not raised
