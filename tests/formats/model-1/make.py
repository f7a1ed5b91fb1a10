"""How this model and its recordings were made, from espeak-ng's synthetic French.

Do not run it again: the point of these files is that an earlier release wrote them.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.french import WORDS, speak, write_corpus, write_lexicon
from tpsv.cli.main import run

HERE = Path(__file__).parent
RECIPE = """
name = "french"
conditions = ["clean", "telephone"]
sizes = { phoneme_gaussians = 6, hidden = [64], steps = 1000, copies = 2, speaker_gaussians = 32, axes = 8, stretches = 2 }
bands.wide.speaker = { cepstra = 18, deltas = 6, accelerations = 2 }
bands.narrow.speaker = { cepstra = 14, deltas = 6, accelerations = 2 }
"""  # noqa: E501
RECORDINGS = {
    "take": ("steph", WORDS[::3]),
    "genuine": ("steph", WORDS[2::12]),
    "impostor": ("Annie", WORDS[2::12]),
}

with TemporaryDirectory() as name:
    work = Path(name)
    (work / "recipe.toml").write_text(RECIPE)
    corpus, lexicon = write_corpus(work / "espeak-ng French"), write_lexicon(work / "french.dict")
    options = "--lexicon", lexicon, "--recipe", work / "recipe.toml", "--out", HERE / "model"
    run(["train", *map(str, (corpus, *options))])
    for stem, (voice, words) in RECORDINGS.items():
        spoken = speak(work / "spoken.wav", voice, " ".join(words))
        subprocess.run(["ffmpeg", "-i", spoken, "-b:a", "48k", HERE / f"{stem}.opus"], check=True)
        (HERE / f"{stem}.txt").write_text(" ".join(words) + "\n", encoding="utf-8")
