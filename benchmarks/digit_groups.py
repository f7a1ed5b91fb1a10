"""The share of spoken numbers whose words pass against a prompt of single digits.

Usage: python benchmarks/digit_groups.py DATA_FOLDER [LIST:CONDITION ...]

Each recording of a list's corpus that holds numbers is tried with its own digits, and with near
misses. A cell is the count that passes with no groups allowed, then with them, and then the trials.
Mishaps are set aside, and the voice is ignored.
"""

import math
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import mean
from unittest.mock import patch

import numpy as np
from msgspec import structs

from tpsv.audio.degrade import degradation
from tpsv.cohort.references import no_references
from tpsv.corpus.reader import read_corpus
from tpsv.decision.evidence import Gate
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.engine import answer
from tpsv.engine.evidence import weigh
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.scoring.text.measures import usual_speech
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance, analyse_utterance
from tpsv.scoring.voiceprint import Voiceprint, pack
from tpsv.units import Samples

RUNS = ("digits-dev:clean", "libri-dev:clean")
COLUMNS = ("right", "a digit wrong", "13 for 30", "a 0 more", "a digit fewer")
TAKES = 3

_UNITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_VALUES = {word: value for value, word in enumerate(_UNITS + _TEENS)} | {"oh": 0}
_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS, start=2)}
_PAIR = rf"(?:(?:{'|'.join(_TENS)}) (?:{'|'.join(_UNITS[1:])})|{'|'.join(_VALUES)})\b"
_NUMBER = re.compile(rf"\b({_PAIR})( hundred\b(?: (?:and )?({_PAIR}))?)?")
_TWINS = {f"1 {d}": f"{d} 0" for d in range(3, 10)} | {f"{d} 0": f"1 {d}" for d in range(3, 10)}


def in_digits(text: str) -> list[str]:
    """The words, with `6 4 0` for "six hundred and forty"."""

    def digits(found: re.Match[str]) -> str:
        first, last = (sum(_VALUES[word] for word in (found[n] or "").split()) for n in (1, 3))
        return " ".join(str(100 * first + last if found[2] else first))

    return _NUMBER.sub(digits, text).split()


def kind_of(text: str) -> str | None:
    """None if it has no numbers, or only single ones among other words."""
    digits = [word for word in in_digits(text) if word.isdecimal()]
    if len(digits) > sum(_VALUES.get(word, 10) < 10 for word in text.split()):
        return "in groups"
    return "one by one" if digits == in_digits(text) else None


def prompts(right: list[str], random: Random) -> Iterator[tuple[str, list[str]]]:
    yield "right", right
    places = [place for place, word in enumerate(right) if word.isdecimal()]
    n = random.choice(places)
    other = random.choice([digit for digit in "0123456789" if digit != right[n]])
    yield "a digit wrong", [*right[:n], other, *right[n + 1 :]]
    if pairs := [n for n in places if " ".join(right[n : n + 2]) in _TWINS]:
        n = random.choice(pairs)
        yield "13 for 30", [*right[:n], _TWINS[" ".join(right[n : n + 2])], *right[n + 2 :]]
    n = random.choice(places)
    yield "a 0 more", [*right[: n + 1], "0", *right[n + 1 :]]
    n = random.choice(places)
    yield "a digit fewer", [*right[:n], *right[n + 1 :]]


def passes(judge: Judge, test: AnalysedUtterance | None, voiceprint: Voiceprint) -> bool:
    """However few the words are."""
    policy = structs.replace(judge.policy, min_prompt_phonemes=0, min_speech_seconds=0)
    evidence = weigh(judge.model, test, voiceprint, no_references).evidence
    scores = {**evidence.scores, Gate.SPEAKER: 0.0, Gate.CLONE: 0.0}
    thresholds = {**judge.thresholds, Gate.SPEAKER: -math.inf, Gate.CLONE: -math.inf}
    return decide(replace(evidence, scores=scores), policy, thresholds) is Reason.OK


def before_and_after(
    judge: Judge, samples: Samples, prompt: str, voiceprint: Voiceprint, *, is_timed: bool
) -> tuple[bool, bool, float]:
    """With the milliseconds that groups add."""
    start = time.process_time()
    test = answer.analyse_prompted(judge.model, samples, prompt)
    middle = time.process_time()
    if not is_timed and not (isinstance(test, AlignedUtterance) and test.groups):
        return (found := passes(judge, test, voiceprint)), found, math.nan
    with patch.object(answer, "in_groups", return_value=None):
        plain = answer.analyse_prompted(judge.model, samples, prompt)
    added = 1000 * (2 * middle - start - time.process_time())
    return passes(judge, plain, voiceprint), passes(judge, test, voiceprint), added


def rows(judge: Judge, folder: Path, condition: str) -> Iterator[str]:
    model, channel, random = judge.model, degradation(condition), Random(0)
    speakers = defaultdict(list)
    for each in read_corpus(folder / "corpus.tsv").utterances:
        speakers[each.speaker].append((kind_of(text := (each.text or "").lower()), text, each))
    found: dict[str, dict[str, list[tuple[bool, bool, float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for own in speakers.values():
        if not (tests := [(kind, text, each) for kind, text, each in own if kind]):
            continue
        takes = [
            analysed
            for _, text, each in [row for row in own if not row[0]][:TAKES]
            for analysed in analyse_utterance(
                model.aligner, channel.enrolment(each.load()), [model.language.transcribe(text)]
            )
            if isinstance(analysed, AlignedUtterance)
        ]
        # With no band, no time goes on the voice.
        voiceprint = Voiceprint((), 0.0, pack(usual_speech(takes)), {}, {})
        for kind, text, each in tests:
            samples = channel.test(each.load())
            for column, words in prompts(in_digits(text), random):
                outcome = before_and_after(
                    judge, samples, " ".join(words), voiceprint, is_timed=column == "right"
                )
                found[kind][column].append(outcome)
    for kind, columns in found.items():
        cells = [
            "{:.0f}, {:.0f} of {}".format(*np.sum(own, axis=0)[:2], len(own)) if own else ""
            for own in map(columns.__getitem__, COLUMNS)
        ]
        added = mean(ms for _, _, ms in columns["right"])
        yield f"| `{folder.name}` | `{condition}` | {kind} | {' | '.join(cells)} | {added:.0f} |"


def main(data: str, *chosen: str) -> None:
    judge = load_judge()
    print(f"| list | condition | said | {' | '.join(COLUMNS)} | ms added |")
    for each in chosen or RUNS:
        name, condition = each.split(":", 1)
        for row in rows(judge, Path(data) / name, condition):
            print(row, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
