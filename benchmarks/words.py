"""The share of each kind of answer that passes the text gate, whoever's voice it is.

Usage: python benchmarks/words.py DATA_FOLDER [LIST:CONDITION ...]

DATA_FOLDER is laid out for configs/english.toml, and has the lists of make_lists.py too.
Each genuine recording is tried with the list's own prompts and with changes to its text.
No mishap is set aside: mishaps.py measures that search.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from tpsv.audio.degrade import degradation
from tpsv.calibration.observations import enrol_words
from tpsv.cohort.references import no_references
from tpsv.corpus.trials import Kind, Trial, TrialList, read_trial_list
from tpsv.decision.evidence import Gate
from tpsv.engine.evidence import weigh
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim
from tpsv.model.model import Model, load_model
from tpsv.parallel import no_progress
from tpsv.scoring.utterance import AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint

LISTS = ("libri-dev", "accent-dev", "digits-dev", "voxforge", "ravdess")
CONDITIONS = ("clean", "telephone", "noise-15")
COLUMNS = ("genuine", "near", "swapped", "replay", "short word off", "word left out")
LISTED = {Kind.TARGET_CORRECT: "genuine", Kind.TARGET_NEAR: "near", Kind.TARGET_WRONG: "replay"}
LONG_WORD = 4
"""In letters. The near misses of the sentence lists change only such words."""


def changed_prompts(
    said: list[str], vocabulary: Sequence[str], random: Random
) -> Iterator[tuple[str, list[str]]]:
    if pairs := [n for n in range(len(said) - 1) if said[n] != said[n + 1]]:
        n = random.choice(pairs)
        yield "swapped", [*said[:n], said[n + 1], said[n], *said[n + 2 :]]
    for column, is_long in ("near", True), ("short word off", False):
        if places := [n for n, word in enumerate(said) if (len(word) >= LONG_WORD) == is_long]:
            n = random.choice(places)
            rivals = [w for w in vocabulary if (len(w) >= LONG_WORD) == is_long]
            rival = random.choice([word for word in rivals if word[0] != said[n][0]])
            yield column, [*said[:n], rival, *said[n + 1 :]]
    n = random.randrange(len(said) + 1)
    unsaid = random.choice([word for word in vocabulary if len(word) >= LONG_WORD])
    yield "word left out", [*said[:n], unsaid, *said[n:]]


def text_trials(trial_list: TrialList) -> list[tuple[str, Trial]]:
    """A list with no near misses or replays of its own is given some."""
    trials = [(LISTED[each.kind], each) for each in trial_list.trials if each.kind in LISTED]
    listed, random = {column for column, _ in trials}, Random(0)
    genuine = [trial for column, trial in trials if column == "genuine"]
    texts = sorted({trial.prompt for trial in genuine})
    vocabulary = [word for text in texts for word in text.split()]
    for trial in genuine:
        changes = dict(changed_prompts(trial.prompt.split(), vocabulary, random))
        changes["replay"] = random.choice([text for text in texts if text != trial.prompt]).split()
        trials += [
            (column, replace(trial, prompt=" ".join(words)))
            for column, words in changes.items()
            if column not in listed
        ]
    return trials


def passes(model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint, _: Claim) -> bool:
    evidence = weigh(model, test, voiceprint, no_references).evidence
    score = evidence.scores.get(Gate.TEXT, -float("inf"))
    return score >= model.text_calibration.threshold and not evidence.has_swapped_words


def pass_rates(
    model: Model,
    trial_list: TrialList,
    labelled: Sequence[tuple[str, Trial]],
    condition: str,
    shown: Sequence[str],
) -> str:
    columns, trials = zip(*labelled, strict=True)
    trial_list = replace(trial_list, trials=trials)
    runner = Runner(model, trial_list, degradation(condition), no_progress, searches=False)
    voiceprints, _ = runner.enrol(partial(enrol_words, model))
    passed = defaultdict(list)
    for place, outcome in runner.score(voiceprints, partial(passes, model)):
        passed[columns[place]].append(outcome is True)
    cells = (
        f"{100 * sum(own) / len(own):.1f} ({sum(own)} of {len(own)})" if own else ""
        for own in map(passed.__getitem__, shown)
    )
    return " | ".join(cells)


def main(data: str, *chosen: str) -> None:
    model = load_model()
    print(f"| list | condition | {' | '.join(COLUMNS)} |")
    for each in chosen or [f"{name}:{condition}" for condition in CONDITIONS for name in LISTS]:
        name, condition = each.split(":", 1)
        listed = read_trial_list(Path(data) / name)
        cells = pass_rates(model, listed, text_trials(listed), condition, COLUMNS)
        print(f"| `{name}` | `{condition}` | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
