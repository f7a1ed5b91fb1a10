"""Real people of a trial list, for the tests that synthetic voices are too easy for."""

from collections import defaultdict

from tests.enrolments import enrol_once
from tests.verifier.changes import RATE
from tpsv.audio.decode import load_audio
from tpsv.corpus.tables import read_table

SPEAKERS = 10


def rows(path, *columns):
    return [cells for _, cells in read_table(path, columns)]


class People:
    """A few enrolled women of a trial list, and their trials."""

    def __init__(self, folder, verifier):
        self.folder, self.verifier = folder, verifier
        self.takes, self.trials = defaultdict(list), defaultdict(list)
        for row in rows(folder / "enroll.tsv", "speaker", "audio", "text"):
            self.takes[row["speaker"]].append((folder / row["audio"], row["text"]))
        for row in rows(folder / "trials.tsv", "speaker", "audio", "prompt", "kind"):
            self.trials[row["speaker"], row["kind"]].append(row)
        sex = {row["speaker"]: row["sex"] for row in rows(folder / "corpus.tsv", "speaker", "sex")}
        self.names = [name for name in self.takes if sex[name].lower() == "f"][:SPEAKERS]

    def enroll(self, name, takes):
        self.verifier.enroll(name, *zip(*takes, strict=True))

    def enroll_all(self):
        for name in self.names:
            enrol_once(self.verifier, name, *zip(*self.takes[name], strict=True))

    def said(self, name, kind, count):
        for row in self.trials[name, kind][:count]:
            yield load_audio(self.folder / row["audio"], max_seconds=60), row["prompt"]

    def verify(self, name, audio, prompt):
        rate = None if isinstance(audio, bytes) else RATE
        return self.verifier.verify(name, audio, prompt, sample_rate=rate)
