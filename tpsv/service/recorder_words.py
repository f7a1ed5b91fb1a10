"""What the recorder shows, in English and in a prompt's language."""

import json
from functools import cache
from pathlib import Path

from tpsv.decision.reasons import Decision, Reason
from tpsv.text.language import Language

_OWN = Path(__file__).parent / "static" / "recorder" / "words.json"


@cache
def english() -> dict[str, str]:
    """All the recorder's words. Its advice after a `retry` is the library's."""
    advice = {each.value: each.message for each in Reason if each.decision is Decision.RETRY}
    own: dict[str, str] = json.loads(_OWN.read_bytes())
    return own | {key: text for key, text in advice.items() if key not in own}


def translated(language: Language) -> dict[str, str]:
    """Those of them that the language has its own messages for."""
    return {key: text for key, text in language.messages.items() if key in english()}
