"""The share of each kind of answer that passes the text gate, in the languages that borrow.

Usage: python benchmarks/languages.py DATA_FOLDER [LIST:CONDITION ...]

DATA_FOLDER has the lists of common_voice.py, each with the IPA of its words. Mandarin's speakers
enrol with six clips of their own. In the other languages most people have one clip, so six clips
of other people stand in for an enrolment. That teaches the language's sounds, and not the person's.
"""

import sys
from pathlib import Path

from words import LISTED, pass_rates

from tpsv.corpus.trials import read_trial_list
from tpsv.model.model import load_model

LISTS = {"spanish": "es", "french": "fr", "german": "de", "portuguese": "pt", "mandarin": "zh"}
COLUMNS = ("genuine", "replay", "near")


def main(data: str, *chosen: str) -> None:
    print(f"| list | condition | {' | '.join(COLUMNS)} |")
    for each in chosen or [f"{name}:{how}" for how in ("clean", "telephone") for name in LISTS]:
        name, condition = each.split(":", 1)
        listed = read_trial_list(Path(data) / name)
        model = load_model(lexicons=(listed.folder / "words.dict",), language=LISTS[name])
        trials = [(LISTED[trial.kind], trial) for trial in listed.trials if trial.kind in LISTED]
        cells = pass_rates(model, listed, trials, condition, COLUMNS)
        print(f"| `{name}` | `{condition}` | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
