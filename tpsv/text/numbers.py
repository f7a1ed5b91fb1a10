"""The ways to say a written number, from a language's rewrite rules."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, product
from typing import TypeAlias

from tpsv.errors import TpsvError

MAX_READINGS = 12
MAX_NUMBER_CHARACTERS = 24
_MAX_DEPTH = 16

Rules: TypeAlias = Mapping[str, Mapping[str, Sequence[str]]]
"""Rule sets by name. Each maps a regular expression to phrases.

In a phrase, `\\1` is a group of the match, `name:text` is whatever rule set `name` makes of the
text, and `digits:text` is the text digit by digit. A number starts in the set called `number`, and
digits that are written apart but said together start in `group`.
"""

Phrase: TypeAlias = tuple[str, ...]


def number_phrases(written: str, rules: Rules) -> list[Phrase]:
    """Each way to say `written`, as words and single digits. Empty if it is not a number."""
    phrases = [tuple(written)] if written.isdecimal() else []
    if written[0].isdecimal() and len(written) <= MAX_NUMBER_CHARACTERS:
        phrases += phrases_by("number", written, rules)
    return list(dict.fromkeys(phrases))[:MAX_READINGS]


def phrases_by(name: str, text: str, rules: Rules) -> list[Phrase]:
    """What that rule set makes of the text. Empty if the language has no such set."""
    try:
        phrases = _expand(f"{name}:{text}", rules, _MAX_DEPTH) if name in rules else []
    except (re.error, LookupError, OverflowError) as error:
        raise _bad_rules(f"{error} is not understood") from error
    return [phrase for phrase in dict.fromkeys(phrases) if phrase]


def _expand(item: str, rules: Rules, depth: int) -> list[Phrase]:
    name, is_reference, text = item.partition(":")
    if not is_reference:
        return [(item,)]
    if name == "digits":
        return [tuple(text)]
    if depth == 0:
        raise _bad_rules(f"rule set {name!r} never ends")
    return list(islice(_rewrite(text, name, rules, depth - 1), MAX_READINGS))


def _rewrite(text: str, name: str, rules: Rules, depth: int) -> Iterator[Phrase]:
    for pattern, templates in rules[name].items():
        if match := re.fullmatch(pattern, text):
            for template in templates:
                parts = [_expand(item, rules, depth) for item in match.expand(template).split()]
                yield from (tuple(chain(*choice)) for choice in product(*parts))


def _bad_rules(cause: str) -> TpsvError:
    return TpsvError("bad_config", f"Mend the number rules in language.toml: {cause}.")
