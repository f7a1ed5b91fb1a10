"""All that a training is given."""

import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tpsv.audio.degrade import RealSounds
from tpsv.audio.kaldi_features import Toolkit
from tpsv.errors import TpsvError
from tpsv.files import sha256_of
from tpsv.model.model import DEFAULT_MODEL, Model
from tpsv.training.recipe import Recipe, Source


@dataclass(frozen=True)
class Request:
    """`corpora` is one data folder if the recipe names its own."""

    corpora: tuple[Path, ...]
    out: Path
    recipe: Recipe
    lexicons: tuple[Path, ...] = ()
    base: Model | None = None
    prompts: Path | None = None
    tier: str | None = None
    embedding: Path | None = None
    toolkit: Toolkit | None = None
    digits: str | None = None
    from_scratch: bool = False

    def __post_init__(self) -> None:
        if not (self.lexicons or self.base or self.recipe.sphinx):
            raise _bad("Give a pronouncing dictionary with --lexicon, or a model with --base.")
        if self.base and self.from_scratch:
            raise _bad("--from-scratch keeps nothing of a model. Leave out --base.")
        if not self.corpora and not self._needs_no_speech:
            raise _bad(
                "Give a corpus. Only a model that borrows for a --lexicon in IPA needs none."
            )
        if self.base and self.recipe.sphinx:
            raise _bad("The recipe takes Sphinx's phoneme HMMs. Leave out --base.")
        if self.corpora[1:] and (self.recipe.background or self.recipe.calibration):
            raise _bad("The recipe names its corpora. Give only the folder that they are in.")
        if self.only_calibrates and not self.base:
            raise _bad("A recipe with [[calibration]] needs [[background]] too, or --base.")
        if self.recipe.voices and not self.recipe.calibration:
            raise _bad("A recipe with [[voices]] needs [[calibration]] too, for its thresholds.")
        if self.recipe.voices and self.base and not self.base.description.has_voice_model:
            raise _bad("[[voices]] needs a base that was trained with them, such as english.")
        if self.recipe.voices and not find_spec("torch"):
            raise TpsvError(
                "missing_package", "Training an embedding needs an extra: pip install 'tpsv[train]'"
            )
        if self.only_calibrates and (self.lexicons or self.prompts or self.digits):
            raise _bad("With no [[background]], the base keeps its lexicon and prompts. Give none.")
        if self.embedding and self.recipe.embedding:
            raise _bad("The recipe names an embedding. Leave out --embedding.")
        if self.toolkit and not (self.embedding or self.recipe.embedding):
            raise _bad("--toolkit says whose an embedding is. Give --embedding too.")

    @property
    def rules_out_borrowing(self) -> bool:
        recipe = self.recipe
        own_phonemes = self.from_scratch or self.tier or recipe.sphinx or recipe.phoneme_emphasis
        return bool(own_phonemes or recipe.voices or recipe.calibration)

    @property
    def _needs_no_speech(self) -> bool:
        base = self.base
        is_built_in = base is None or base.arrays_folder == DEFAULT_MODEL
        borrows = (base and base.description.borrows) or (is_built_in and self.lexicons)
        return bool(borrows and not (self.rules_out_borrowing or self.recipe.background))

    @property
    def only_calibrates(self) -> bool:
        """Whether the base keeps all but its embedding and its back end."""
        return bool(self.recipe.calibration and not self.recipe.background)

    @property
    def name(self) -> str:
        return self.recipe.name or re.sub(r"\W+", "-", self.out.resolve().name)[:40]

    @property
    def data(self) -> Path:
        """Where the sources' paths start."""
        return self.corpora[0].absolute()

    @property
    def real_sounds(self) -> RealSounds:
        folders = (
            self.data / name if name else None for name in (self.recipe.rooms, self.recipe.noises)
        )
        return RealSounds(*folders)

    @property
    def background(self) -> tuple[Source, ...]:
        # A model may be passed on, so it is told its corpora's names and not their paths.
        given = (Source(str(path.absolute()), path.resolve().name) for path in self.corpora)
        return self.recipe.background or (() if self.only_calibrates else tuple(given))

    @property
    def is_from_scratch(self) -> bool:
        return not (self.base or self.recipe.sphinx)

    def fingerprint(self) -> list[object]:
        """Differs between requests whose stages cannot serve each other."""
        files = (*self.lexicons, *filter(None, [self.prompts, self.embedding]))
        digests = [sha256_of(path) for path in files]
        options = self.tier, self.toolkit, self.digits, self.from_scratch
        return [self.recipe, digests, self.base.id if self.base else None, *options]


def _bad(message: str) -> TpsvError:
    return TpsvError("bad_request", message)
