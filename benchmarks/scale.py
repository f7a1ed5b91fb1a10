"""Time and memory of whole commands, and how they grow with trials and with speakers.

Usage: python benchmarks/scale.py LIST_FOLDER

The temporary folder needs room for 10,000 voiceprints.
"""

import sys
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from commands import run
from cost import cpu_time, enrol, four_second_trials
from threadpoolctl import threadpool_limits

from tpsv import Verifier
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import Trial, TrialList, read_trial_list
from tpsv.enrolled.voiceprints import index_entries
from tpsv.store.records import NewSpeaker, StoredTake


def repeat_trials(trial_list: TrialList, times: int, folder: Path) -> Path:
    folder.mkdir()
    takes = ((row.speaker, str(row.path), row.text) for row in trial_list.enrolments)
    write_table(folder / "enroll.tsv", ("speaker", "audio", "text"), takes)
    trials = ((t.speaker, str(t.path), t.prompt, t.kind) for t in trial_list.trials * times)
    write_table(folder / "trials.tsv", ("speaker", "audio", "prompt", "kind"), trials)
    return folder


def compare_stores(trial_list: TrialList, trial: Trial, folder: Path) -> None:
    """The stores take turns, so that both meet the same machine."""
    verifiers = {count: Verifier(folder / f"{count}.db") for count in (30, 10_000)}
    names = list(dict.fromkeys([trial.speaker, *(row.speaker for row in trial_list.enrolments)]))
    for count, verifier in verifiers.items():
        for name in names[:count]:
            enrol(verifier, trial_list, name)
        # The copies have no audio. None is of the claimed speaker, so all count as references.
        model, takes = verifier.model, [StoredTake("", b"")]
        copies = [
            NewSpeaker(takes, 0, model.voiceprint_id, own.to_bytes(), index_entries(model, own))
            for own in map(verifier.voiceprint, names[1:count])
        ]
        for number, copy in zip(range(len(names), count), cycle(copies)):
            verifier.store.save_speaker(f"copy {number}", copy, expected_revision=None)
        seconds = cpu_time(enrol, verifier, trial_list, trial.speaker)
        print(f"enrolling among {count:,} speakers: {seconds:.2f} s")
    attempt = trial.speaker, trial.path.read_bytes(), trial.prompt
    with threadpool_limits(1):
        turns = [[cpu_time(v.verify, *attempt) for v in verifiers.values()] for _ in range(100)]
    for (count, verifier), times in zip(verifiers.items(), zip(*turns, strict=True), strict=True):
        print(f"warm verify among {count:,} speakers: {median(times) * 1000:.1f} ms")
        verifier.close()


def main(list_folder: str) -> None:
    trial_list = read_trial_list(list_folder)
    trial = four_second_trials(trial_list)[0]
    with TemporaryDirectory() as name, Verifier(Path(name, "voices.db")) as verifier:
        folder = Path(name)
        enrol(verifier, trial_list, trial.speaker)
        options = "--prompt", trial.prompt, "--store", str(folder / "voices.db")
        runs = [run("verify", trial.speaker, trial.path, *options) for _ in range(7)]
        print("cold verify: {:.2f} s, {:.0f} MB".format(*map(median, zip(*runs, strict=True))))
        for times, trials in (1, list_folder), (10, repeat_trials(trial_list, 10, folder / "ten")):
            seconds, megabytes = run("evaluate", trials, "--out", folder / "results")
            count = times * len(trial_list.trials)
            print(f"evaluate, {count:,} trials: {seconds:.0f} s, {megabytes:.0f} MB", flush=True)
        compare_stores(trial_list, trial, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
