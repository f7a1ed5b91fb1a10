"""All the rows of one speaker or one recording, with the context that opens each sealed value.

Checking, copying, exporting and changing the key go through these, one in memory at a time.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from sqlalchemy import String, Table, bindparam, select, update
from sqlalchemy.exc import DBAPIError

from tpsv.errors import TpsvError
from tpsv.store.damage import Damage, pseudonym_of
from tpsv.store.database.schema import (
    FINGERPRINTS,
    LEARNED_TAKES,
    PROCESSED_RECORDINGS,
    RECORDINGS,
    REFERENCES,
    SPEAKERS,
    TAKES,
    VOICEPRINTS,
)
from tpsv.store.database.transactions import Transaction
from tpsv.store.encryption.sealing import Sealer
from tpsv.store.records import Context, Owner, name_context, profile_context
from tpsv.store.tables import learned, recordings, references, speakers

Row: TypeAlias = dict[str, Any]
OwnerKey: TypeAlias = tuple[Table, str]
"""The table of speakers or of recordings, and an id in it."""

_ID = bindparam("id", type_=String)
_QUERIES = {
    parent: {
        parent: select(parent).where(parent.c.id == _ID),
        **{t: select(t).where(t.c[column] == _ID).order_by(*t.primary_key) for t in children},
    }
    for parent, column, children in (
        (SPEAKERS, "speaker_id", (TAKES, LEARNED_TAKES, VOICEPRINTS, FINGERPRINTS, REFERENCES)),
        (RECORDINGS, "recording_id", (PROCESSED_RECORDINGS, REFERENCES)),
    )
}
OWNED_TABLES = {table for queries in _QUERIES.values() for table in queries}


@dataclass(frozen=True)
class SealedValue:
    table: Table
    row: Row
    column: str
    context: Context
    what: str

    def open(self, sealer: Sealer) -> bytes | None:
        """None if it is damaged."""
        with suppress(TpsvError):
            return sealer.unseal(self.row[self.column], self.context)
        return None


@dataclass(frozen=True)
class OwnerRows:
    """`rows` are in an order in which they can be inserted. `faults` are not of sealed values."""

    subject: Damage
    rows: dict[Table, list[Row]] = field(default_factory=dict)
    values: tuple[SealedValue, ...] = ()
    faults: tuple[str, ...] = ()

    def damage(self, sealer: Sealer, *more: str) -> Damage | None:
        unopened = [value.what for value in self.values if value.open(sealer) is None]
        # The name is part of the other values' contexts, so they cannot be tried without it.
        parts = (*self.faults, *(["name"] if "name" in unopened else unopened), *more)
        subject = self.subject
        return Damage(subject.owner, subject.id, subject.name, parts) if parts else None

    def reseal(self, old: Sealer, new: Transaction) -> None:
        """A damaged value is wrapped as it is, so that the old key alone no longer reads it."""
        for value in self.values:
            plain, context = value.open(old), value.context
            if plain is None:
                plain, context = value.row[value.column] or b"", ("damaged",)
            place = {column.name: value.row[column.name] for column in value.table.primary_key}
            sealed = {value.column: new.sealer.seal(plain, context)}
            new.sql.execute(update(value.table).filter_by(**place).values(sealed))


def owner_keys(tx: Transaction) -> list[OwnerKey]:
    tables = SPEAKERS, RECORDINGS
    return [(table, each) for table in tables for each in tx.sql.scalars(select(table.c.id)).all()]


def read_owner_rows(tx: Transaction, owner: OwnerKey) -> OwnerRows | None:
    """None if it has been deleted. The transaction must see one moment throughout."""
    parent, owner_id = owner
    rows: dict[Table, list[Row]] = {table: [] for table in _QUERIES[parent]}
    faults = []
    for table, query in _QUERIES[parent].items():
        try:
            rows[table] = [dict(row) for row in tx.sql.execute(query, {"id": owner_id}).mappings()]
        except DBAPIError as error:
            if tx.backend.explain(error.orig or error).code != "corrupt_store":
                raise
            faults.append(f"its pages of {table.name}")
    if rows[parent]:
        return (_of_speaker if parent is SPEAKERS else _of_recording)(tx, rows, faults)
    subject = Damage("speaker" if parent is SPEAKERS else "reference", str(owner_id), None, ())
    return OwnerRows(subject, faults=tuple(faults)) if faults else None


def _of_speaker(tx: Transaction, rows: dict[Table, list[Row]], faults: list[str]) -> OwnerRows:
    [row] = rows[SPEAKERS]
    context = name_context(row["id"], row["name_hash"])
    named = SealedValue(SPEAKERS, row, "sealed_name", context, "name")
    name = (named.open(tx.sealer) or b"").decode()
    if not speakers.is_well_formed(row):
        faults.append("times or counts")
    elif len(rows[TAKES]) != row["take_count"]:
        faults.append(f"{len(rows[TAKES])} takes where there should be {row['take_count']}")
    owner = Owner(row["id"], name, row["revision"])
    own = row["id"], row["name_hash"], row["revision"]
    values = named, *_speaker_values(owner, row["take_count"], rows), *_reference_values(own, rows)
    if row["sealed_profile"] is not None:
        context = profile_context(row["id"], row["name_hash"])
        values += (SealedValue(SPEAKERS, row, "sealed_profile", context, "language and consents"),)
    subject = Damage("speaker", pseudonym_of(row["name_hash"]), name or None, ())
    return OwnerRows(subject, rows, values, tuple(faults))


def _speaker_values(
    owner: Owner, takes: int, rows: dict[Table, list[Row]]
) -> Iterator[SealedValue]:
    for number, row in enumerate(rows[TAKES], 1):
        for part in "text", "audio", "sounds":
            context = owner.take_context(row["position"], takes, part)
            yield SealedValue(TAKES, row, f"sealed_{part}", context, f"take {number} {part}")
    for row in rows[LEARNED_TAKES]:
        for part in "about", "text", "audio", "sounds":
            context, what = learned.context(owner, row["id"], part), f"learned take {row['id']}"
            yield SealedValue(LEARNED_TAKES, row, f"sealed_{part}", context, f"{what} {part}")
    for row in rows[VOICEPRINTS]:
        context, what = owner.voiceprint_context(row["model_id"]), f"voiceprint {row['model_id']}"
        yield SealedValue(VOICEPRINTS, row, "sealed_voiceprint", context, what)
    for row in rows[FINGERPRINTS]:
        context, what = owner.fingerprints_context(row["source"]), f"fingerprints {row['source']}"
        yield SealedValue(FINGERPRINTS, row, "sealed_fingerprints", context, what)


def _of_recording(tx: Transaction, rows: dict[Table, list[Row]], faults: list[str]) -> OwnerRows:
    [row] = rows[RECORDINGS]
    named, audio = (
        SealedValue(RECORDINGS, row, f"sealed_{part}", recordings.context(row["id"], part), part)
        for part in ("name", "audio")
    )
    name = named.open(tx.sealer)
    subject = recordings.damage_to(row["purpose"], row["id"], (name and name.decode()) or None)
    values = named, audio, *_reference_values((row["id"],), rows)
    return OwnerRows(subject, rows, values, tuple(faults))


def _reference_values(owner: Context, rows: dict[Table, list[Row]]) -> Iterator[SealedValue]:
    for row in rows[REFERENCES]:
        context = references.context((*owner, row["model_id"]), row["number"], row["group_hash"])
        yield SealedValue(REFERENCES, row, "sealed_data", context, f"reference {row['number']}")
