"""`tpsv`, but drawing the prompts that the demo speech says, as no test could read out others."""

import os
from pathlib import Path
from random import Random
from unittest.mock import patch

from tpsv.login import challenges
from tpsv.text.language import Language

SENTENCE = "The captain gave Margaret thirty special brushes before class"
DIGITS = "4 8 1 5 9 2 0 7"

# Scoring processes import this too. An unknown name would otherwise ask twice, now and then.
patch.object(challenges, "impostor_score", lambda *_: -30.0).start()


def sentence(language, drawn=Language.sentence):
    """Or, in another language, always the same one for a synthesiser to say."""
    own = drawn(language, Random(0).randrange)  # In any case, so that a benchmark pays for it.
    return SENTENCE if language.code in (None, "en") else own


def digits(*_):
    """Or, for real speech, the lines of the file TPSV_TEST_PROMPTS in turn."""
    if "TPSV_TEST_PROMPTS" not in os.environ:
        return DIGITS
    script = Path(os.environ["TPSV_TEST_PROMPTS"])
    first, *rest = script.read_text().splitlines()
    script.write_text("\n".join([*rest, first]))
    return first


if __name__ == "__main__":
    from tpsv.cli.main import main

    with patch.multiple(Language, sentence=sentence, digits=digits):
        main()
