"""What the studies draw on: a model's phonemes, and the recordings left for tests."""

from collections.abc import Sequence
from dataclasses import replace

from tpsv.corpus.records import Utterance
from tpsv.model.model import Model
from tpsv.studies.split import Sessions, Split
from tpsv.text.phonemes import Phoneme, read_phonemes

MIN_CONFIDENCE = 0.3
"""Below this, a phoneme's alignment is unsure. In read speech about one in four is."""


def inventory_of(model: Model) -> dict[str, Phoneme]:
    """Every phoneme but the pause, with whatever the language's phonemes.toml says of it."""
    phonemes, known = model.aligner.phonemes, read_phonemes(model.language.folder)
    return {each: known.get(each, Phoneme()) for each in phonemes.symbols if each != phonemes.pause}


def remaining_tests(split: Split, trained_on: Sequence[Utterance]) -> tuple[Utterance, ...]:
    """List the possible tests. With `Sessions.SAME` they include unused training recordings."""
    if split.sessions is Sessions.SAME:
        used = set(trained_on)
        spare = tuple(each for each in split.training if each not in used)
        split = replace(split, test=split.test + spare)
    return split.tests_after(trained_on)
