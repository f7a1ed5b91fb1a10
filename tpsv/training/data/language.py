"""Gives a new model its language: phonemes, a dictionary and prompts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tpsv.errors import TpsvError
from tpsv.hmm.sphinx import installed_folder, read_sphinx
from tpsv.model.model import load_model
from tpsv.text.dictionary import phonemes_in
from tpsv.text.language import ENGLISH, Language
from tpsv.text.saving import (
    copy_language,
    save_dictionary,
    save_digits,
    save_ipa_dictionary,
    save_prompt_words,
    save_prompts,
)
from tpsv.text.transcriber import not_in_lexicon
from tpsv.text.transcript import Pronunciation
from tpsv.training.borrowed.lexicon import IpaLexicon
from tpsv.training.request import Request

MAX_MODEL_PHONEMES = 200
"""The table of their contexts grows with the cube."""
MIN_PROMPTS = 100_000
_LEAST_PROMPT_WORDS = 6
PAUSE_SYMBOL = "SIL"


def write_language(
    request: Request, folder: Path, ipa: IpaLexicon | None = None
) -> tuple[str, ...]:
    """Returns the phonemes. Prompts that are to come from a corpus are not written yet."""
    if ipa:
        phonemes = load_model().aligner.phonemes.symbols
        save_ipa_dictionary(folder, ipa.entries)
    elif request.is_from_scratch:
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
    if request.digits is not None:
        _write_digits(folder, phonemes, request.digits)
    if request.prompts:
        save_prompts(folder, request.prompts)
        _check_prompts(Language.load(folder, phonemes), request.prompts)
    elif ipa and not request.corpora:
        words = ipa.prompt_words(Language.load(folder, phonemes), request.recipe.seed)
        if len(words) < _LEAST_PROMPT_WORDS:
            raise TpsvError(
                "bad_lexicon",
                f"The lexicon has {len(words)} words that sound different enough for a prompt, "
                f"and {_LEAST_PROMPT_WORDS} are the least. Add words.",
            )
        save_prompt_words(folder, words)
    return phonemes


def alike_prompt_words(language: Language) -> list[tuple[str, str]]:
    """Pairs that can stand in one place of a prompt, and that the model cannot tell apart."""
    slots = language.grammar.slots.values()
    pairs = (pair for words in slots for pair in _alike(language, [[word] for word in words]))
    return list(dict.fromkeys(pairs))


def _alike(language: Language, items: Iterable[Sequence[str]]) -> Iterator[tuple[str, str]]:
    """Each item is one thing's names, which may well sound alike."""
    lexicon, first_with = language.lexicon(), dict[Pronunciation, str]()
    for names in items:
        sounds = {said: name for name in names for said in lexicon.pronunciations(name)}
        yield from ((first_with[said], sounds[said]) for said in sounds if said in first_with)
        first_with.update(sounds)


def _write_digits(folder: Path, phonemes: tuple[str, ...], given: str) -> None:
    names = [word.split("|") for word in re.findall(r"[^\s,、，]+", given)]
    if len(names) != 10 or not all(map(all, names)):
        raise TpsvError("bad_request", "Give --digits ten words, for 0 to 9 in order.")
    save_digits(folder, names)
    language = Language.load(folder, phonemes)
    if unknown := [n for own in names for n in own if not language.lexicon().pronunciations(n)]:
        raise TpsvError("unknown_words", f"--digits: {not_in_lexicon(unknown)} Add each to it.")
    for first, second in _alike(language, names):
        raise TpsvError(
            "bad_lexicon",
            f"The digits {first} and {second} sound alike to the model, so a recording of one "
            "would pass for the other. Give other words, or leave out --digits.",
        )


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
