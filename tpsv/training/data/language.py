"""Gives a new model its language: phonemes, a dictionary and prompts."""

from pathlib import Path

from tpsv.errors import TpsvError
from tpsv.hmm.sphinx import installed_folder, read_sphinx
from tpsv.text.dictionary import phonemes_in
from tpsv.text.language import ENGLISH, Language
from tpsv.text.saving import copy_language, save_dictionary, save_prompts
from tpsv.training.request import Request

MAX_MODEL_PHONEMES = 200
"""The table of their contexts grows with the cube."""
MIN_PROMPTS = 100_000
PAUSE_SYMBOL = "SIL"


def write_language(request: Request, folder: Path) -> tuple[str, ...]:
    """Returns the phonemes. A model from scratch has prompts so far only if the user gave some."""
    if request.is_from_scratch:
        phonemes = tuple(sorted({*phonemes_in(request.lexicons), PAUSE_SYMBOL}))
        if len(phonemes) > MAX_MODEL_PHONEMES:
            raise TpsvError(
                "bad_lexicon",
                f"The lexicon has {len(phonemes)} different phonemes, over the limit of "
                f"{MAX_MODEL_PHONEMES}. Put spaces between phonemes, or merge their tones.",
            )
        save_dictionary(folder, request.lexicons, phonemes)
    else:
        source = request.base.language if request.base else _english()
        phonemes = source.phonemes
        Language.load(source.folder, phonemes, request.lexicons)  # A fault names the user's file.
        copy_language(source.folder, folder, request.lexicons)
    if request.prompts:
        save_prompts(folder, request.prompts)
        _check_prompts(Language.load(folder, phonemes), request.prompts)
    return phonemes


def _check_prompts(language: Language, source: Path) -> None:
    grammar = language.grammar
    items = {item for pattern in grammar.patterns for item in pattern}
    try:
        language.check_words(word for item in sorted(items) for word in grammar.choices(item))
    except TpsvError as error:
        raise TpsvError(error.code, f"{source}: {error}") from None
    if grammar.size < MIN_PROMPTS:
        raise TpsvError(
            "bad_grammar",
            f"{source} gives {grammar.size:,} prompts, so a recording of one would soon pass. "
            f"Add words or slots, to make {MIN_PROMPTS:,} or more.",
        )


def _english() -> Language:
    return Language.load(ENGLISH, read_sphinx(installed_folder()).symbols)
