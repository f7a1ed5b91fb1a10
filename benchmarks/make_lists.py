"""Makes a trial list of RAVDESS or VoxForge. Their licences allow measuring, but not training.

Usage: python benchmarks/make_lists.py ravdess|voxforge|voxforge-days CORPUS_FOLDER OUT_FOLDER

RAVDESS's folder holds Actor_01 to Actor_24, and VoxForge's one folder for each submission.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TypeAlias

import soundfile

from tpsv.audio.decode import encode_flac, load_audio
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import Kind
from tpsv.model.model import load_model

SEED = 0
MAX_IMPOSTORS = 25
MAX_SECONDS = 60

RAVDESS_SENTENCES = {"01": "kids are talking by the door", "02": "dogs are sitting by the door"}
NEUTRAL, CALM, HAPPY, SAD = "01", "02", "03", "04"
NORMAL_INTENSITY = "01"
RAVDESS_TESTS = 12

VOXFORGE_ENROLMENT_SECONDS = 30
VOXFORGE_TESTS = 8
VOXFORGE_DAYS, VOXFORGE_TESTS_A_DAY = 5, 5


@dataclass(frozen=True)
class Take:
    speaker: str
    path: Path
    text: str
    sex: str
    session: str

    @property
    def audio(self) -> str:
        folder = self.path.parents[1] if self.path.parent.name == "wav" else self.path.parent
        return f"audio/{folder.name}-{self.path.stem}.flac"


Split: TypeAlias = tuple[list[Take], list[Take]]
"""One speaker's enrolment takes and tests."""


def ravdess(folder: Path, random: Random) -> Iterator[Split]:
    """Enrolment has three quarters of the four mildest moods' takes, and the tests the rest of
    those and some of the other moods', so that tests are partly in moods that enrolment lacks."""
    for actor in sorted(folder.glob("Actor_*")):
        mild: dict[str, list[Take]] = defaultdict(list)
        others: list[Take] = []
        for path in sorted(actor.glob("*.wav")):
            _, _, mood, intensity, sentence, _, number = path.stem.split("-")
            sex = "m" if int(number) % 2 else "f"
            take = Take(f"actor{number}", path, RAVDESS_SENTENCES[sentence], sex, "1")
            if intensity == NORMAL_INTENSITY:
                (mild[mood] if mood in (NEUTRAL, CALM, HAPPY, SAD) else others).append(take)
        tests = [takes.pop(random.randrange(len(takes))) for takes in mild.values()]
        tests += random.sample(others, RAVDESS_TESTS - len(tests))
        yield [take for takes in mild.values() for take in takes], tests


def voxforge(folder: Path, random: Random, *, by_day: bool = False) -> Iterator[Split]:
    """With `by_day`, only those who have two more days, and a few tests from each."""
    people: dict[str, dict[str, list[Take]]] = defaultdict(lambda: defaultdict(list))
    for take in voxforge_takes(folder):
        people[take.speaker][take.session].append(take)
    for sessions in people.values():
        rest = sessions.pop(max(sessions, key=lambda day: len(sessions[day])))
        enrolment, seconds = [], 0.0
        while len(rest) > 2 and seconds < VOXFORGE_ENROLMENT_SECONDS:
            enrolment.append(rest.pop(0))
            seconds += soundfile.info(enrolment[-1].path).duration
        candidates = [take for takes in sessions.values() for take in takes] or rest
        if enrolment and by_day and len(sessions) > 1:
            days = [*sessions.values()][:VOXFORGE_DAYS]
            yield enrolment, [take for day in days for take in day[:VOXFORGE_TESTS_A_DAY]]
        elif enrolment and not by_day:
            yield enrolment, random.sample(candidates, min(VOXFORGE_TESTS, len(candidates)))


def voxforge_days(folder: Path, random: Random) -> Iterator[Split]:
    return voxforge(folder, random, by_day=True)


def voxforge_takes(folder: Path) -> Iterator[Take]:
    """Submissions are named USER-DATE-CODE. Those of one day count as one session."""
    known = load_model().language.lexicon().pronunciations
    for prompts in sorted(folder.glob("*/etc/PROMPTS")):
        submission = prompts.parents[1]
        name = re.match(r"(.+?)-(\d{8})", submission.name)
        if name is None or name[1] == "anonymous":
            continue
        about = (prompts.parent / "README").read_text(encoding="latin-1")
        sex = "f" if "female" in about.lower() else "m"
        for line in filter(str.strip, prompts.read_text(encoding="latin-1").splitlines()):
            recording, *words = line.split()
            path = submission / "wav" / f"{Path(recording).name}.wav"
            if words and path.is_file() and all(map(known, words)):
                yield Take(name[1].lower(), path, " ".join(words).lower(), sex, name[2])


def write_list(splits: list[Split], out: Path, random: Random) -> None:
    enrolments = [take for enrolment, _ in splits for take in enrolment]
    tests = [take for _, own_tests in splits for take in own_tests]
    (out / "audio").mkdir(parents=True, exist_ok=True)
    for take in enrolments + tests:
        (out / take.audio).write_bytes(encode_flac(load_audio(take.path, max_seconds=MAX_SECONDS)))
    sex_of = {take.speaker: take.sex for take in enrolments}
    trials = []
    for test in tests:
        others = [name for name, sex in sex_of.items() if sex == test.sex and name != test.speaker]
        claimed = sorted(random.sample(others, min(MAX_IMPOSTORS, len(others))))
        trials.append((test.speaker, test.audio, test.text, Kind.TARGET_CORRECT))
        trials += [(name, test.audio, test.text, Kind.IMPOSTOR_CORRECT) for name in claimed]
    write_table(out / "trials.tsv", ("speaker", "audio", "prompt", "kind"), trials)
    write_table(
        out / "enroll.tsv",
        ("speaker", "audio", "text"),
        [(take.speaker, take.audio, take.text) for take in enrolments],
    )
    write_table(
        out / "corpus.tsv",
        ("speaker", "audio", "text", "sex", "session"),
        [(t.speaker, t.audio, t.text, t.sex, t.session) for t in enrolments + tests],
    )
    print(f"{len(splits)} speakers, {len(tests)} tests and {len(trials)} trials are in {out}.")


def main(corpus: str, folder: str, out: str) -> None:
    random = Random(SEED)
    split = {"ravdess": ravdess, "voxforge": voxforge, "voxforge-days": voxforge_days}[corpus]
    write_list(list(split(Path(folder), random)), Path(out), random)


if __name__ == "__main__":
    main(*sys.argv[1:])
