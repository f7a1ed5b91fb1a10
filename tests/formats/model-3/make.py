"""How these models were made, from espeak-ng's synthetic French. Tests use model-1's recordings.

`model` takes the shipped voice model. The corpus is heard through a handset, so that there is one
band to keep. Do not run it again: the point of these files is that an earlier release wrote them.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile

from tests.french import write_corpus, write_lexicon
from tpsv.audio.degrade import degradation
from tpsv.cli.main import run
from tpsv.corpus.reader import read_corpus

RECIPE = """
name = "french"
conditions = ["clean", "telephone"]
sizes = { phoneme_gaussians = 6, hidden = [64], steps = 1000, copies = 2 }
"""

with TemporaryDirectory() as name:
    work, out = Path(name), Path(__file__).with_name("model")
    (work / "recipe.toml").write_text(RECIPE)
    corpus, lexicon = write_corpus(work / "espeak-ng French"), write_lexicon(work / "french.dict")
    for each in read_corpus(corpus).utterances:
        soundfile.write(each.path, degradation("steep-telephone").test(each.load()), 16000)
    options = "--lexicon", lexicon, "--recipe", work / "recipe.toml", "--out", out, "--from-scratch"
    run(["train", *map(str, (corpus, *options))])
    run(["train", "--lexicon", str(lexicon), "--out", str(out.with_name("borrower"))])
