"""Someone who follows the manual, with the files that it names and a voice to read its prompts."""

import io
import itertools
import os
import shlex
import shutil
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import soundfile
from joblib import parallel_config

from tests.docs.manual import LINES
from tests.french import WORDS, speak
from tests.service.launcher import SENTENCE
from tpsv import Verifier
from tpsv.audio.decode import load_audio
from tpsv.cli import terminal
from tpsv.cli.main import run
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.tables import read_table, write_table
from tpsv.files import CONFIGS
from tpsv.text.language import ENGLISH, Language
from tpsv.training import recipe

RECORDINGS = {
    "one.wav": "ljspeech-enrol-01",
    "two.wav": "ljspeech-enrol-02",
    "three.wav": "ljspeech-enrol-03",
    "more.wav": "ljspeech-enrol-08",
    "voicemail.wav": "ljspeech-prompt-1",
    "answer.wav": "ljspeech-prompt-3",
}
SMALL_SIZES = """
[sizes]
adaptation_steps = 10
copies = 1
"""
_EVALUATED = {"results": ("--out", "results"), "telephone": ("--degrade", "telephone")}
VOICES = ("ljspeech", "cori", "john")
FRENCH_VOICE = "steph"


@dataclass
class Outcome:
    folder: Path
    status: int
    out: str
    err: str


def _copy_store(folder):
    for name in "voices.db", "key":
        shutil.copy(folder / name, name)


def _all_but(start):
    return lambda _, names: [name for name in names if not name.startswith(start)]


class Reader:
    """Each example starts in a folder of its own, with a store of its own."""

    def __init__(self, folders, demo, voices, french):
        self._folders, self._demo, self._voices, self._french = folders, demo, voices, french
        self._speech = read_corpus(demo).utterances
        self._outcomes = {}

    def run(self, line):
        """Runs a line once, however many examples build on it."""
        if line not in self._outcomes:
            words = shlex.split(line)[1:]
            with self.at_work(words) as (folder, out, err):
                self._set_up_store(words)
                status = run(words)
            self._outcomes[line] = Outcome(folder, status, out.getvalue(), err.getvalue())
        return self._outcomes[line]

    @contextmanager
    def at_work(self, names):
        folder, out, err = self._folders.mktemp("example"), io.StringIO(), io.StringIO()
        for before, name in itertools.pairwise(["", *names]):
            if before != "--out":
                self._provide(name, folder, names)
        store = {"TPSV_STORE": str(folder / "voices.db"), "TPSV_KEY_FILE": str(folder / "key")}
        with (
            chdir(folder),
            patch.dict(os.environ, store),
            patch.object(recipe, "CONFIGS", self._small_defaults),
            self._reading_aloud(folder, err, is_answer="verify" in names),
            parallel_config("sequential"),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            yield folder, out, err

    def enrol_ada(self):
        """And leaves her a challenge to answer."""
        _copy_store(self._ada_enrolled)
        with Verifier() as verifier:
            verifier.prompt("ada")

    @cached_property
    def _ada_enrolled(self):
        folder = self._folders.mktemp("ada")
        with Verifier(folder / "voices.db", key_file=folder / "key") as verifier:
            verifier.enroll("ada", *self._voices.takes("ljspeech", slice(4)))
        return folder

    def _set_up_store(self, words):
        if "zoé" in words and words[0] != "enroll":
            _copy_store(self._first("enroll", "zoé").folder)
        elif words[0] == "enroll" and "--add" not in words:
            return
        elif words[0] in ("export", "explain") or (
            "--out" not in words and words[0] not in ("demo", "corpus")
        ):
            self.enrol_ada()
        if words[0] == "settings" or "--save" in words:
            run(["init", "--model", "english"])
        if words[:2] == ["watchlist", "remove"]:
            run(["watchlist", "add", words[2], str(self._voices.path("john-enrol-01"))])
        if words[:2] == ["references", "remove"]:
            with Verifier() as verifier:
                verifier.store.references.add([(words[2], 3, b"audio", [])], "another model")
        if words[0] == "restore":
            run(["backup", words[1]])
        if words[:2] == ["keys", "revoke"]:
            run(["keys", "create", words[2]])

    def _first(self, *words):
        """The outcome of the first example that has these words."""
        outcome = self.run(next(line for line in LINES if shlex.join(words) in line))
        assert outcome.status == 0, outcome.err
        return outcome

    def _provide(self, name, folder, words):
        path, command = folder / name, words[0]
        if name in RECORDINGS:
            soundfile.write(path, self._voices.samples(RECORDINGS[name]), 16000)
            path.with_suffix(".txt").write_text(self._voices.text(RECORDINGS[name]))
        elif name in ("french", "policy.toml"):
            path.symlink_to(self._first("--out", name).folder / name)
        elif name == "my-policy.toml":
            path.write_text("max_failures = 3")
        elif name == "french.dict":
            path.symlink_to(self._french() / name)
        elif name == "corpus" and command == "train":
            self._write_calls(path)
        elif name in ("my-corpus", "LibriSpeech/dev-clean"):
            self._write_corpus(path)
        elif name == "my-list" and {"--second-answer", "--learn"} & set(words):
            path.symlink_to(self._demo)
        elif name == "my-list":
            self._write_list(path, *((10, 50) if command == "calibrate" else (3, 1)))
        elif name.endswith("/scores.tsv"):
            made = self._first("evaluate", "my-list", *_EVALUATED[path.parent.name]).folder
            path.parent.symlink_to(made / path.parent.name)
        elif name in ("other-callers", "old-calls"):
            path.mkdir()
            for voice in "cori", "john":
                shutil.copytree(
                    self._demo / "audio", path / voice, ignore=_all_but(f"{voice}-enrol")
                )
        elif name == "calls":
            self._write_calls(path)
        elif name == "answers.tsv":
            self._write_answers(path)

    def _write_corpus(self, folder):
        """The demo's speech in LibriSpeech's layout, as two chapters a speaker."""
        for number, each in enumerate(self._speech):
            speaker, chapter = sum(each.speaker.encode()), 1 + number % 2
            path = folder / f"{speaker}/{chapter}/{speaker}-{chapter}-{number:04}.ogg"
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(each.path, path).with_suffix(".txt").write_text(each.text)

    def _write_list(self, folder, speakers, repeats):
        """For a longer list, the three voices take more names and their trials are repeated."""
        takes, trials = [], []
        for number, voice in zip(range(speakers), itertools.cycle(VOICES)):
            name = f"{voice}{number}"
            takes += zip(itertools.repeat(name), *self._voices.takes(voice, slice(3)))
            for other in VOICES:
                kind = "target-correct" if other == voice else "impostor-correct"
                trials += [(name, self._voices.path(f"{other}-prompt-3"), SENTENCE, kind)] * repeats
            trials.append((name, self._voices.path(f"{voice}-prompt-1"), SENTENCE, "target-wrong"))
        folder.mkdir()
        write_table(folder / "enroll.tsv", ("speaker", "audio", "text"), takes)
        write_table(folder / "trials.tsv", ("speaker", "audio", "prompt", "kind"), trials)

    def _write_calls(self, folder):
        for voice, start in itertools.product(("m5", "m8", "belinda", "aunty"), range(5)):
            text = " ".join(WORDS[start::10])
            path = speak(folder / voice / f"{start}.wav", voice, text)
            path.with_suffix(".txt").write_text(text, encoding="utf-8")

    def _write_answers(self, path):
        made = self._first("my-corpus", "--out", "experiment").folder / "experiment"
        key = shutil.copytree(made, path.with_name("experiment")) / "stimuli.tsv"
        rows = [row for _, row in read_table(key, ("stimulus", "speaker"))]
        answers = [("me", row["stimulus"], row["speaker"]) for row in rows]
        write_table(path, ("listener", "stimulus", "answer"), answers)

    @cached_property
    def _small_defaults(self):
        folder = self._folders.mktemp("configs")
        lines = (CONFIGS / "training.toml").read_text(encoding="utf-8").splitlines()
        fewer = {"conditions": ["clean", "telephone"], "random_channels": 0}
        keys = (line.split(" = ")[0] for line in lines)
        text = "\n".join(
            f"{key} = {fewer[key]}" if key in fewer else line
            for key, line in zip(keys, lines, strict=True)
        )
        (folder / "training.toml").write_text(text + SMALL_SIZES, encoding="utf-8")
        return folder

    @contextmanager
    def _reading_aloud(self, folder, shown, is_answer):
        """Prompts are drawn from those that can be said, and a microphone hears what is shown."""
        english = {u.text: u for u in self._speech if u.speaker == "ljspeech"}
        french = (" ".join(WORDS[start % 11 :: 11]) for start in itertools.count())
        draw = Language.sentence

        def sentence(language, *seeded):
            if seeded:
                return draw(language, *seeded)
            return SENTENCE if language.folder == ENGLISH else next(french)

        def record(max_seconds, wait):
            wait()
            text = shown.getvalue().splitlines()[-1].strip()
            if text in english:
                return english[text].load()
            said = speak(folder / "said.wav", FRENCH_VOICE, text, afresh=is_answer)
            return load_audio(said, max_seconds=max_seconds)

        with (
            patch.object(Language, "sentence", sentence),
            patch.object(terminal, "record", record),
            patch.object(sys, "stdin", io.StringIO("\n" * 20)),
        ):
            yield
