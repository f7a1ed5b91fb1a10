"""What is wrong with one speaker or recording. Damage to one never stops work on the rest."""

import logging
from dataclasses import dataclass
from typing import Literal

_PSEUDONYM_DIGITS = 12
_REMEDIES = {
    "speaker": "Restore a backup, or delete them and enrol them again.",
    "reference": "Restore a backup, or run `tpsv references remove` and add it again.",
    "watchlist": "Restore a backup, or remove it from the watchlist and add it again.",
}
_OWNERS = {
    "speaker": "The speaker",
    "reference": "The reference recording",
    "watchlist": "The watched voice",
}

_log = logging.getLogger("tpsv.store")


@dataclass(frozen=True)
class Damage:
    """`name` is None if it cannot be read. `id` is a speaker's pseudonym, or a recording's id."""

    owner: Literal["speaker", "reference", "watchlist"]
    id: str
    name: str | None
    parts: tuple[str, ...]

    def __str__(self) -> str:
        who = f"#{self.id}" if self.name is None else repr(self.name)
        remedy = _REMEDIES[self.owner]
        if self.owner == "speaker" and self.name is None:
            remedy = f"Restore a backup, or run `tpsv delete --pseudonym {self.id}`."
        return f"{_OWNERS[self.owner]} {who} is damaged: {', '.join(self.parts)}. {remedy}"


def pseudonym_of(name_hash: object) -> str:
    return str(name_hash)[:_PSEUDONYM_DIGITS]


def pass_over(damage: Damage) -> None:
    """It logs no name, since the service's log must hold none."""
    subject, parts = f"{_OWNERS[damage.owner]} #{damage.id}", ", ".join(damage.parts)
    _log.warning("%s is damaged (%s), and is passed over. Run `tpsv check`.", subject, parts)
