"""The one spelling under which a speaker's name is kept and looked up."""

import unicodedata

from tpsv.errors import TpsvError
from tpsv.text.spelling import JOINERS

MAX_NAME_CHARACTERS = 256


def normalised(name: str) -> str:
    """Compose accents and trim outer spaces. Letter case is kept, and tells speakers apart."""
    return unicodedata.normalize("NFC", name).strip(" ")


def speaker_name(typed: str) -> str:
    """The normalised name, if a speaker may have it."""
    if not isinstance(typed, str):
        raise TpsvError(
            "bad_name",
            f"Give the speaker's name as text, not as {type(typed).__name__}: use str().",
        )
    name = normalised(typed)
    if len(name) > MAX_NAME_CHARACTERS:
        raise TpsvError(
            "bad_name", f"Shorten the speaker's name to {MAX_NAME_CHARACTERS} characters."
        )
    visible = [c for c in name if c not in JOINERS and unicodedata.category(c) != "Zs"]
    if not visible:
        raise TpsvError("bad_name", "The speaker's name is blank. Give a name.")
    for character in visible:
        if not character.isprintable():
            raise TpsvError(
                "bad_name", f"Remove the unprintable {character!r} from the name {name!r}."
            )
    return name
