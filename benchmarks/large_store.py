"""Time and memory of the store's commands among 10,000 speakers, and the rate of an import.

Usage: python benchmarks/large_store.py LIST_FOLDER WORK_FOLDER [SPEAKERS]

The list's speakers are imported, and then copied under other names until there are enough.
WORK_FOLDER needs room for three times the store, which is about 12 GB.
"""

import os
import sys
import time
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from commands import run

from tpsv import Verifier
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import Trial, TrialList, read_trial_list
from tpsv.enrolled.voiceprints import index_entries
from tpsv.store.records import NewSpeaker


def import_list(trial_list: TrialList, folder: Path, prefix: str, *options: str) -> None:
    takes = [(prefix + row.speaker, row.path, row.text) for row in trial_list.enrolments]
    write_table(folder / "corpus.tsv", ("speaker", "audio", "text"), takes)
    seconds, peak = run("enroll", "--from", folder / "corpus.tsv", *options)
    rate = len({name for name, *_ in takes}) / seconds
    print(f"import {prefix}: {rate:.1f} speakers a second, {peak:.0f} MB", flush=True)


def fill(verifier: Verifier, count: int) -> None:
    store, model, copies = verifier.store, verifier.model, []
    for info in verifier.speakers():
        voiceprint, heard = verifier.voiceprint(info.name), store.fingerprints(info.name)
        saved = model.voiceprint_id, voiceprint.to_bytes(), index_entries(model, voiceprint)
        takes = store.takes(info.name)
        copies.append(
            NewSpeaker(takes, info.speech_seconds, *saved, heard.takes if heard else None)
        )
    for number, copy in zip(range(len(copies), count), cycle(copies)):
        store.save_speaker(f"copy {number}", copy, expected_revision=None)


def log_in(verifier: Verifier, trial: Trial, times: list[float]) -> None:
    """The words are wrong, but the store's work is that of any login."""
    start = time.perf_counter()
    verifier.prompt(trial.speaker)
    verifier.verify(trial.speaker, trial.path)
    verifier.unlock(trial.speaker)
    times.append(time.perf_counter() - start)


def report(what: str, seconds: float, peak: float) -> None:
    print(f"{what}: {seconds:.2f} s, {peak:.0f} MB", flush=True)


def measure(trial_list: TrialList, folder: Path, count: int) -> None:
    store, backup, trial = folder / "voices.db", folder / "backup.db", trial_list.trials[0]
    os.environ.update(TPSV_STORE=str(store), TPSV_KEY_FILE=str(folder / "key"))
    import_list(trial_list, folder, "")
    with Verifier() as verifier:
        fill(verifier, count)
        print(f"{count:,} speakers, {store.stat().st_size / 2**30:.1f} GB", flush=True)
        import_list(trial_list, folder, "more")
        import_list(trial_list, folder, "without text", "--no-text")
        runs = [run("identify", trial.path) for _ in range(5)]
        report("identify", *map(median, zip(*runs, strict=True)))
        times: list[float] = []
        log_in(verifier, trial, [])
        report("backup", *run("backup", backup, meanwhile=partial(log_in, verifier, trial, times)))
    print(
        f"{len(times)} logins meanwhile: median {median(times):.2f} s, slowest {max(times):.2f} s"
    )
    report("rotate-key", *run("rotate-key", folder / "new.key"))
    store.unlink()
    report("restore", *run("restore", backup))
    report("check --damage-only", *run("check", "--damage-only"))


def main(list_folder: str, work: str, count: str = "10000") -> None:
    with TemporaryDirectory(dir=work) as folder:
        measure(read_trial_list(list_folder), Path(folder).absolute(), int(count))


if __name__ == "__main__":
    main(*sys.argv[1:])
