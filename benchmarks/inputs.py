"""Cuts recordings and lists of a wanted size out of any transcribed corpus."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soundfile

from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import Utterance
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import Kind
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance, analyse_utterance
from tpsv.units import SAMPLE_RATE, Samples, Seconds

MARGIN: Seconds = 0.1
TAKES = 5
"""Of a speaker's recordings in a trial list, so many enrol them."""

People: TypeAlias = Mapping[str, Sequence[Utterance]]


@dataclass(frozen=True, eq=False)
class Speech:
    samples: Samples
    text: str

    def saved(self, path: Path) -> Path:
        soundfile.write(path, self.samples, SAMPLE_RATE)
        return path

    def restarted(self) -> "Speech":
        """The speaker breaks off halfway, and begins again."""
        begun = np.pad(self.samples[: len(self.samples) // 2], (0, SAMPLE_RATE // 2))
        return replace(self, samples=np.concatenate([begun, self.samples]))


def people_in(model: Model, corpus: Path) -> People:
    """Each speaker's recordings whose words the model knows."""
    people = defaultdict(list)
    for utterance in read_corpus(corpus).utterances:
        with suppress(TpsvError):
            model.language.check_words([utterance.text or ""])
            people[utterance.speaker].append(utterance)
    return people


def speech_of(model: Model, unused: Iterator[Utterance], seconds: Seconds) -> Speech:
    """The next recordings, joined, and cut after the word that ends nearest to that length."""
    parts, texts = [np.zeros(0, np.float32)], []
    while sum(map(len, parts)) < (seconds + 2) * SAMPLE_RATE:
        utterance = next(unused)
        parts.append(utterance.load())
        texts.append(utterance.text or "")
    samples, transcript = np.concatenate(parts), model.language.transcribe(" ".join(texts))
    [said] = analyse_utterance(model.aligner, samples, [transcript])
    assert isinstance(said, AlignedUtterance)
    start = max(said.words[0].start - MARGIN, 0)
    words = said.words[: np.argmin([abs(word.end - start - seconds) for word in said.words]) + 1]
    kept = samples[round(start * SAMPLE_RATE) : round(words[-1].end * SAMPLE_RATE)]
    return Speech(kept, " ".join(word.word for word in words))


def write_corpus(path: Path, utterances: Iterable[Utterance], prefix: str = "") -> Path:
    rows = ((prefix + each.speaker, str(each.path), each.text) for each in utterances)
    write_table(path, ("speaker", "audio", "text"), rows)
    return path


def write_list(folder: Path, people: People, repeats: int = 1) -> Path:
    """Each test claims its own speaker and two more, and is replayed once."""
    folder.mkdir()
    write_corpus(folder / "enroll.tsv", (each for own in people.values() for each in own[:TAKES]))
    names, trials = [*people], []
    for place, (name, own) in enumerate(people.items()):
        for test in own[TAKES:]:
            trials.append((name, str(test.path), test.text, Kind.TARGET_CORRECT))
            trials.append((name, str(test.path), own[0].text, Kind.TARGET_WRONG))
            for other in names[place - 1], names[place - 2]:
                trials.append((other, str(test.path), test.text, Kind.IMPOSTOR_CORRECT))
    write_table(folder / "trials.tsv", ("speaker", "audio", "prompt", "kind"), trials * repeats)
    return folder
