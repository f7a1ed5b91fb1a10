"""The store's commands among many speakers, and among a tenth as many.

Usage: python benchmarks/large_store.py CORPUS WORK_FOLDER [SPEAKERS]

Ten of the corpus's speakers are imported, and then copied under other names until there are
SPEAKERS, which is 10,000 by default. WORK_FOLDER needs room for three times the store, which takes
over 1 MB a speaker.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from commands import Usage, own_store, run, typical
from inputs import TAKES, People, people_in, write_corpus
from threadpoolctl import threadpool_limits

from tpsv import Verifier
from tpsv.corpus.records import Utterance
from tpsv.enrolled.voiceprints import index_entries
from tpsv.model.model import load_model
from tpsv.store.records import NewSpeaker

IMPORTED = 10
WARM_LOGINS = 20


def import_people(people: People, folder: Path, prefix: str) -> Usage:
    takes = (each for name in [*people][:IMPORTED] for each in people[name][:TAKES])
    return run("enroll", "--from", write_corpus(folder / "corpus.tsv", takes, prefix))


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


def log_in(verifier: Verifier, answer: Utterance, times: list[tuple[float, float]]) -> None:
    """Adds its wall and CPU time. The words are wrong, but the store's work is any login's."""
    start, cpu = time.perf_counter(), time.process_time()
    verifier.prompt(answer.speaker)
    verifier.verify(answer.speaker, answer.path)
    verifier.unlock(answer.speaker)
    times.append((time.perf_counter() - start, time.process_time() - cpu))


def measure(people: People, folder: Path, count: int) -> Iterator[tuple[str, object]]:
    store, backup = own_store(folder), folder / "backup.db"
    answer = next(iter(people.values()))[TAKES]
    import_people(people, folder, "")
    with Verifier() as verifier:
        fill(verifier, count)
        yield "the store", f"{count:,} speakers, {store.stat().st_size / 2**30:.1f} GB"
        yield f"importing {IMPORTED} more", import_people(people, folder, "more")
        yield "identify", typical(run("identify", answer.path) for _ in range(3))
        times: list[tuple[float, float]] = []
        for _ in range(WARM_LOGINS):
            log_in(verifier, answer, times)
        yield "a warm login", f"{1000 * median(cpu for _, cpu in times):.0f} ms of CPU"
        times.clear()
        yield "backup", run("backup", backup, meanwhile=partial(log_in, verifier, answer, times))
    waits = [seconds for seconds, _ in times]
    yield f"{len(waits)} logins meanwhile", f"median {median(waits):.2f} s, most {max(waits):.2f} s"
    yield "rotate-key", run("rotate-key", folder / "new.key")
    store.unlink()
    yield "restore", run("restore", backup)
    yield "check --damage-only", run("check", "--damage-only")


def main(corpus: str, work: str, speakers: str = "10000") -> None:
    people = people_in(load_model(), Path(corpus).absolute())
    for count in int(speakers) // 10, int(speakers):
        with TemporaryDirectory(dir=work) as folder, threadpool_limits(1):
            for what, figures in measure(people, Path(folder).absolute(), count):
                print(f"{what}: {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
