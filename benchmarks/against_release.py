"""The time and memory of `tpsv evaluate`, beside those of an older version in the same run.

Usage: python benchmarks/against_release.py LIST_FOLDER OLDER [ROUNDS]

OLDER is a checkout's folder, or a commit of this repository. The versions take turns, and each
figure is the median of ROUNDS, which is 1 by default.
"""

import io
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import ROOT, Usage, own_store, run, typical


def checkout(older: str, folder: Path) -> Path:
    if Path(older).is_dir():
        return Path(older).absolute()
    archive = subprocess.check_output(["git", "archive", older], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def main(list_folder: str, older: str, rounds: str = "1") -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        own_store(folder)
        sources = {older: checkout(older, folder / "older"), "this version": ROOT}
        runs: dict[str, list[Usage]] = {version: [] for version in sources}
        for number, version in enumerate([*sources] * int(rounds)):
            out = folder / f"results {number}"
            runs[version].append(
                run("evaluate", list_folder, "--out", out, source=sources[version])
            )
    old, new = map(typical, runs.values())
    print("| version | wall time, s | CPU time, s | peak memory, MB |")
    for version, usage in zip(sources, (old, new), strict=True):
        print(f"| {version} |", *(f"{figure:.0f} |" for figure in usage))
    print("| ratio |", *(f"{own / other:.2f} |" for own, other in zip(new, old, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
