"""Makes this folder's synthetic speech, in the demo's first voice. Run it as tpsv/demo's is run."""

from pathlib import Path

from tpsv.demo import make_speech

SAID = {
    "pairs": "Forty-eight fifteen, ninety-two oh seven",
    "mixed": "Double five, thirteen, four hundred and twenty-eight, six",
    "hundreds": "Fifteen hundred, triple oh, nine",
}

if __name__ == "__main__":
    make_speech.FOLDER = Path(__file__).parent
    (make_speech.FOLDER / "audio").mkdir(exist_ok=True)
    studio = make_speech.Studio(make_speech.VOICES[0])
    for name, text in SAID.items():
        studio.record(name, text)
