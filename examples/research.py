"""Aligns, evaluates, ranks and opens a speaker's HMMs, with each result in a dataframe.

    pip install pandas
    python examples/research.py

It runs on the demo's synthetic speech, so its figures say nothing about real people.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import tpsv
from tpsv import research

DEMO = Path(tpsv.__file__).parent / "demo"


def main() -> None:
    takes = pd.read_csv(DEMO / "enroll.tsv", sep="\t").query("speaker == 'cori'")
    paths, texts = [DEMO / name for name in takes["audio"]], takes["text"].tolist()
    print(pd.DataFrame(research.align(paths[0], texts[0])).head())

    trials = pd.DataFrame(research.evaluate(DEMO).trials)
    print(trials.groupby("kind")[["speaker_score", "text_score", "clone_score"]].mean())

    print(pd.DataFrame(research.rank_phonemes(DEMO)).head())

    with (
        TemporaryDirectory() as folder,
        tpsv.Verifier(Path(folder, "voices.db"), key_file=Path(folder, "key")) as verifier,
    ):
        verifier.enroll("cori", paths, texts)
        states = pd.DataFrame(research.adapted_hmm(verifier, "cori").states)
    print(states.groupby("phoneme")["shift"].mean().nlargest(5))


if __name__ == "__main__":
    main()
