"""Runs a `tpsv` command for a benchmark, and measures it with all its workers."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

ROOT = Path(__file__).absolute().parents[1]
ERROR = 2


class Usage(NamedTuple):
    """`megabytes` is the peak of all processes' resident memory, added up."""

    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.megabytes:.0f} MB"


def typical(runs: Iterable[Usage]) -> Usage:
    return Usage(*map(median, zip(*runs, strict=True)))


def own_store(folder: Path) -> Path:
    """From now on, commands and the library use a store in that folder, and not the user's."""
    os.environ.update(TPSV_STORE=str(folder / "voices.db"), TPSV_KEY_FILE=str(folder / "key"))
    return folder / "voices.db"


def run(
    *arguments: str | Path,
    source: Path = ROOT,
    meanwhile: Callable[[], object] | None = None,
    may_fail: bool = False,
) -> Usage:
    """`source` is the checkout to run. `meanwhile` is repeated while the command runs."""
    line = [sys.executable, "-P", "-m", "tpsv", *arguments]
    environment = os.environ | {"PYTHONPATH": str(source)}
    start, before, peak = time.perf_counter(), _cpu_of_children(), 0
    with TemporaryFile() as errors:
        command = psutil.Popen(line, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = command, *command.children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in family))
            if meanwhile:
                meanwhile()
            with suppress(psutil.TimeoutExpired):
                command.wait(0.02 if time.perf_counter() - start < 5 else 0.2)
        if command.returncode == ERROR and not may_fail:
            errors.seek(0)
            sys.exit(f"tpsv {arguments[0]} failed: {errors.read().decode()[-1000:]}")
    return Usage(time.perf_counter() - start, _cpu_of_children() - before, peak / 2**20)


def _cpu_of_children() -> float:
    """Of those that have ended. A command waits for its workers, so theirs is included."""
    times = os.times()
    return times.children_user + times.children_system
