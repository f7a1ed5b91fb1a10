"""How this model was made, from espeak-ng's synthetic French. Its test uses model-1's recordings.

Do not run it again: the point of these files is that an earlier release wrote them.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.french import write_corpus, write_lexicon
from tpsv.cli.main import run

RECIPE = """
name = "french"
conditions = ["clean", "telephone"]
random_channels = 0
bands.wide.speaker = { cepstra = 18, deltas = 6, accelerations = 2 }
bands.narrow.speaker = { cepstra = 14, deltas = 6, accelerations = 2 }

[sizes]
phoneme_gaussians = 6
hidden = [64]
steps = 1000
copies = 2
speaker_gaussians = 32
axes = 8
stretches = 2
"""

with TemporaryDirectory() as name:
    work, out = Path(name), Path(__file__).with_name("model")
    (work / "recipe.toml").write_text(RECIPE)
    corpus, lexicon = write_corpus(work / "espeak-ng French"), write_lexicon(work / "french.dict")
    options = "--lexicon", lexicon, "--recipe", work / "recipe.toml", "--out", out
    run(["train", *map(str, (corpus, *options))])
