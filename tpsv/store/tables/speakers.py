"""The statements on speakers, their takes and their voiceprints."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from sqlalchemy import bindparam, delete, exists, insert, select, update

from tpsv.errors import TpsvError
from tpsv.store.damage import Damage, pass_over, pseudonym_of
from tpsv.store.database.backend import Access
from tpsv.store.database.schema import (
    CHALLENGES,
    FIRST_ANSWERS,
    LEARNED_TAKES,
    LOCKOUTS,
    REFERENCES,
    SPEAKERS,
    TAKES,
    TICKETS,
    VOICEPRINTS,
)
from tpsv.store.database.transactions import Database, Transaction
from tpsv.store.encryption.sealing import corrupt_store
from tpsv.store.names import speaker_name
from tpsv.store.records import (
    NewReference,
    NewSpeaker,
    Owner,
    Profile,
    SpeakerInfo,
    StoredTake,
    name_context,
    profile_context,
)
from tpsv.store.tables import (
    audit,
    challenges,
    deletions,
    fingerprints,
    first_answers,
    lockouts,
    recordings,
    references,
    tickets,
)

# Any real time or count is below this.
_LARGEST_NUMBER = 1e11

_NAMED = SPEAKERS.c.name_hash == bindparam("name_hash")

# Built once, as building a statement takes longer than running it.
_OWNER = select(SPEAKERS.c.id, SPEAKERS.c.revision).where(_NAMED)
_USED = select(SPEAKERS.c.used).where(_NAMED)
_FIND = select(SPEAKERS).where(_NAMED)
_PROFILE = select(SPEAKERS.c.id, SPEAKERS.c.name_hash, SPEAKERS.c.sealed_profile)
_IN_ORDER = _PROFILE.order_by(SPEAKERS.c.name_hash).limit(1)
_FROM_NAME = _IN_ORDER.where(SPEAKERS.c.name_hash >= bindparam("name_hash"))
_MARK_USED = update(SPEAKERS).where(SPEAKERS.c.id == bindparam("owner"))
_VOICEPRINT = (
    select(SPEAKERS.c.id, SPEAKERS.c.revision, VOICEPRINTS.c.sealed_voiceprint)
    .outerjoin_from(
        SPEAKERS,
        VOICEPRINTS,
        (VOICEPRINTS.c.speaker_id == SPEAKERS.c.id)
        & (VOICEPRINTS.c.model_id == bindparam("model_id")),
    )
    .where(_NAMED)
)


def unknown_speaker(name: str) -> TpsvError:
    return TpsvError(
        "unknown_speaker",
        f"No speaker is named {name!r}.",
    )


def speaker_changed(name: str) -> TpsvError:
    return TpsvError(
        "speaker_changed",
        f"{name!r} was changed or deleted meanwhile, so nothing was saved. Try again.",
    )


@contextmanager
def speaker_transaction(
    database: Database, name: str, access: Access
) -> Iterator[tuple[Transaction, str]]:
    """Yield a transaction and the normalised name. With no store, the speaker is unknown."""
    name = speaker_name(name)
    if not database.exists():
        raise TpsvError("unknown_speaker", f"No speaker is named {name!r}. {database.no_store()}")
    with database.transaction(access) as tx:
        yield tx, name


def lock(tx: Transaction, name: str) -> Owner | None:
    """Lock the name until the transaction ends. None if it is not enrolled."""
    row = tx.first(_OWNER, name_hash=tx.lock_name(name))
    return None if row is None else Owner(row.id, name, row.revision)


def owner_of(tx: Transaction, name: str) -> Owner:
    """With no lock."""
    if (row := tx.first(_OWNER, name_hash=tx.sealer.name_hash(name))) is None:
        raise unknown_speaker(name)
    return Owner(row.id, name, row.revision)


def lock_known(tx: Transaction, name: str) -> Owner:
    if (owner := lock(tx, name)) is None:
        raise unknown_speaker(name)
    return owner


def save(
    tx: Transaction,
    name: str,
    new: NewSpeaker,
    expected_revision: str | None,
    actor: str,
    ticket_id: str | None = None,
) -> None:
    """As `Store.save_speaker`."""
    old = lock(tx, name)
    if old and expected_revision is None:
        raise TpsvError(
            "speaker_exists",
            f"{name!r} is already enrolled.",
        )
    if expected_revision != (old and old.revision):
        raise speaker_changed(name)
    answers = fingerprints.read(tx, old, "answers") if old and new.is_addition else None
    owner = _revise(tx, old, new) if old else _add(tx, name, new)
    write_takes(tx, owner, new.takes)
    _write_profile(tx, owner, new)
    if not new.is_addition:
        tx.sql.execute(delete(LEARNED_TAKES).filter_by(speaker_id=owner.id))
    write_voiceprint(tx, owner, new.model_id, new.voiceprint)
    write_references(tx, owner, new.model_id, new.references)
    fingerprints.write(tx, owner, "takes", new.fingerprints)
    fingerprints.write(tx, owner, "answers", answers)
    challenges.remove(tx, name)
    first_answers.remove(tx, name)
    tickets.remove_all(tx, name, tickets.ChallengeTicket)
    audit.record(tx, actor, "re-enrol" if old else "enrol", name)
    for match in new.matches:
        audit.record(tx, actor, match.action, name, match.id, ticket_id)


def remove(tx: Transaction, name_hash: str, actor: str, action: str) -> int:
    """Delete everything stored under a name, except its audit events. The name is locked.

    Return how many reference recordings went with it.
    """
    references.lock(tx)  # So that a recording that is being added is either refused or erased.
    for table in SPEAKERS, CHALLENGES, FIRST_ANSWERS, LOCKOUTS, TICKETS:
        tx.sql.execute(delete(table).filter_by(name_hash=name_hash))
    deletions.record(tx, name_hash, tx.now)
    audit.record(tx, actor, action, name_hash=name_hash)
    return recordings.remove_all_of(tx, name_hash)


def hashes_of_pseudonym(tx: Transaction, pseudonym: str) -> list[str]:
    return [h for h in tx.sql.scalars(select(SPEAKERS.c.name_hash)) if pseudonym_of(h) == pseudonym]


def unused(tx: Transaction, since: float, name_hash: str | None = None) -> dict[str, str]:
    """The names by their hashes. A name that is damaged is given as `#` and its pseudonym."""
    query = select(SPEAKERS).where(SPEAKERS.c.used < since, SPEAKERS.c.updated < since)
    rows = tx.sql.execute(query.filter_by(name_hash=name_hash) if name_hash else query).all()
    names = {row.id: info.name for row, info in _intact(tx, rows)}
    return {row.name_hash: names.get(row.id, f"#{pseudonym_of(row.name_hash)}") for row in rows}


def last_used(tx: Transaction, name: str) -> float:
    """0 if the time is damaged."""
    if (row := tx.first(_USED, name_hash=tx.sealer.name_hash(name))) is None:
        raise unknown_speaker(name)
    return row.used if isinstance(row.used, float) else 0.0


def mark_used(tx: Transaction, owner: Owner) -> None:
    tx.run(_MARK_USED, owner=owner.id, used=tx.now)


def find(tx: Transaction, name: str) -> SpeakerInfo | None:
    row = tx.first(_FIND, name_hash=tx.sealer.name_hash(name))
    return None if row is None else _info(tx, row)


def find_known(tx: Transaction, name: str) -> SpeakerInfo:
    if (info := find(tx, name)) is None:
        raise unknown_speaker(name)
    return info


def likely_profile(tx: Transaction, name: str) -> Profile | None:
    """The speaker's profile. A name that nobody has gets that of the next speaker by their hashes.

    So its prompts are in the store's languages as often as anyone's are. None in an empty store.
    """
    row = tx.first(_FROM_NAME, name_hash=tx.sealer.name_hash(name))
    if row := row or tx.first(_IN_ORDER):
        with suppress(TpsvError):  # Damage is named when that speaker answers.
            return _profile(tx, row)
    return None


def everyone(tx: Transaction) -> list[SpeakerInfo]:
    with tx.sql.execute(select(SPEAKERS)) as rows:
        infos = [info for _, info in _intact(tx, rows)]
    return sorted(infos, key=lambda info: (info.name.casefold(), info.name))


def page(tx: Transaction, count: int, after: str) -> tuple[list[SpeakerInfo], str | None]:
    """In the order of their ids, and the id to continue after if there may be more."""
    query = select(SPEAKERS).where(SPEAKERS.c.id > after).order_by(SPEAKERS.c.id).limit(count)
    rows = tx.sql.execute(query).all()
    return [info for _, info in _intact(tx, rows)], rows[-1].id if len(rows) == count else None


def revisions(tx: Transaction) -> dict[str, str]:
    """By the speakers' ids."""
    return {row[0]: row[1] for row in tx.sql.execute(select(SPEAKERS.c.id, SPEAKERS.c.revision))}


def names(tx: Transaction, ids: Sequence[str]) -> dict[str, str]:
    with tx.sql.execute(select(SPEAKERS).where(SPEAKERS.c.id.in_(ids))) as rows:
        return {row.id: info.name for row, info in _intact(tx, rows)}


def name_of(tx: Transaction, name_hash: str) -> str | None:
    """Of a speaker, or else of a reference recording. None if neither can be read."""
    for _, info in _intact(tx, tx.run(_FIND, name_hash=name_hash)):
        return info.name
    ids = recordings.ids_of(tx, name_hash)
    return recordings.described(tx, "reference", ids[0])[0].name if ids else None


def is_well_formed(row: Mapping[Any, Any]) -> bool:
    """The columns in the clear have no seal that would show damage."""
    numbers = (row[key] for key in ("created", "updated", "used", "take_count", "speech_seconds"))
    are_numbers = all(isinstance(n, int | float) and 0 <= n < _LARGEST_NUMBER for n in numbers)
    return are_numbers and isinstance(row["revision"], str)


def write_takes(tx: Transaction, owner: Owner, takes: Sequence[StoredTake]) -> None:
    for position, take in enumerate(takes):
        text = take.text.encode(errors="replace")
        sealed = {
            f"sealed_{part}": tx.sealer.seal(plain, owner.take_context(position, len(takes), part))
            for part, plain in (("text", text), ("audio", take.audio), ("sounds", take.sounds))
        }
        tx.sql.execute(insert(TAKES), {"speaker_id": owner.id, "position": position, **sealed})


def read_takes(tx: Transaction, name: str) -> list[StoredTake]:
    query = (
        select(SPEAKERS.c.id, SPEAKERS.c.revision, SPEAKERS.c.take_count, TAKES)
        .outerjoin_from(SPEAKERS, TAKES)
        .where(_NAMED)
        .order_by(TAKES.c.position)
    )
    rows = tx.sql.execute(query, {"name_hash": tx.sealer.name_hash(name)}).all()
    if not rows:
        raise unknown_speaker(name)
    owner = Owner(rows[0].id, name, rows[0].revision)
    takes = []
    for row in rows:
        if row.position is not None:
            text, audio, sounds = (
                tx.sealer.unseal(
                    getattr(row, f"sealed_{part}"),
                    owner.take_context(row.position, row.take_count, part),
                )
                for part in ("text", "audio", "sounds")
            )
            takes.append(StoredTake(text.decode(), audio, sounds))
    if len(takes) != rows[0].take_count:
        raise corrupt_store()
    return takes


def write_voiceprint(tx: Transaction, owner: Owner, model_id: str, data: bytes) -> None:
    key = {"speaker_id": owner.id, "model_id": model_id}
    sealed = tx.sealer.seal(data, owner.voiceprint_context(model_id))
    tx.sql.execute(delete(VOICEPRINTS).filter_by(**key))
    tx.sql.execute(insert(VOICEPRINTS), {**key, "sealed_voiceprint": sealed})


def remove_voiceprints(tx: Transaction, owner: Owner) -> None:
    tx.sql.execute(delete(VOICEPRINTS).filter_by(speaker_id=owner.id))


def write_references(
    tx: Transaction, owner: Owner, model_id: str, new: Sequence[NewReference]
) -> None:
    references.replace_for_speaker(tx, owner.id, owner.name, owner.revision, model_id, new)


def without_voiceprint(tx: Transaction, model_id: str, among: int | None) -> list[str]:
    has_one = exists().where(
        VOICEPRINTS.c.speaker_id == SPEAKERS.c.id, VOICEPRINTS.c.model_id == model_id
    )
    # Only the ids are sorted: SQLite would otherwise write sealed names to a temporary file.
    chosen = select(SPEAKERS.c.id).order_by(SPEAKERS.c.id).limit(among).correlate(None)
    with tx.sql.execute(select(SPEAKERS).where(SPEAKERS.c.id.in_(chosen), ~has_one)) as rows:
        found = [(-info.used, row.id, info.name) for row, info in _intact(tx, rows)]
    return [name for *_, name in sorted(found)]


def read_voiceprint(tx: Transaction, name: str, model_id: str) -> bytes | None:
    key = {"name_hash": tx.sealer.name_hash(name), "model_id": model_id}
    row = tx.first(_VOICEPRINT, **key)
    if row is None:
        raise unknown_speaker(name)
    if row.sealed_voiceprint is None:
        return None
    owner = Owner(row.id, name, row.revision)
    return tx.sealer.unseal(row.sealed_voiceprint, owner.voiceprint_context(model_id))


def _add(tx: Transaction, name: str, new: NewSpeaker) -> Owner:
    owner = Owner(secrets.token_hex(16), name, secrets.token_hex(16))
    columns = _name_columns(tx, owner) | _revised_columns(tx, owner, new)
    tx.sql.execute(insert(SPEAKERS), {"id": owner.id, "created": tx.now, **columns})
    lockouts.clear(tx, name)  # Forget attempts on the name from before it was enrolled.
    return owner


def _revise(tx: Transaction, old: Owner, new: NewSpeaker) -> Owner:
    """Start a new revision, which as yet has no takes, voiceprints or references."""
    owner = Owner(old.id, old.name, secrets.token_hex(16))
    tx.sql.execute(update(SPEAKERS).filter_by(id=owner.id).values(_revised_columns(tx, owner, new)))
    for table in (TAKES, VOICEPRINTS, REFERENCES):
        tx.sql.execute(delete(table).filter_by(speaker_id=owner.id))
    return owner


def _write_profile(tx: Transaction, owner: Owner, new: NewSpeaker) -> None:
    row = tx.first(_FIND, name_hash=tx.sealer.name_hash(owner.name))
    consents = _profile(tx, row).consents + ((new.consent,) if new.consent else ())
    profile, sealed = Profile(new.language, tuple(dict.fromkeys(consents))), None
    if profile != Profile():
        sealed = tx.sealer.seal(
            msgspec.json.encode(profile), profile_context(row.id, row.name_hash)
        )
    tx.sql.execute(update(SPEAKERS).filter_by(id=owner.id).values(sealed_profile=sealed))


def _profile(tx: Transaction, row: Any) -> Profile:
    if row.sealed_profile is None:
        return Profile()
    plain = tx.sealer.unseal(row.sealed_profile, profile_context(row.id, row.name_hash))
    return msgspec.json.decode(plain, type=Profile)


def _name_columns(tx: Transaction, owner: Owner) -> dict[str, Any]:
    name_hash = tx.sealer.name_hash(owner.name)
    sealed = tx.sealer.seal(owner.name.encode(), name_context(owner.id, name_hash))
    return {"name_hash": name_hash, "sealed_name": sealed}


def _revised_columns(tx: Transaction, owner: Owner, new: NewSpeaker) -> dict[str, Any]:
    return {
        "revision": owner.revision,
        "updated": tx.now,
        "used": tx.now,
        "take_count": len(new.takes),
        "speech_seconds": float(new.speech_seconds),
    }


def _intact(tx: Transaction, rows: Iterable[Any]) -> Iterator[tuple[Any, SpeakerInfo]]:
    """Only in a transaction that has checked the key, or a changed key would seem like damage."""
    for row in rows:
        try:
            info = _info(tx, row)
        except TpsvError:
            pass_over(Damage("speaker", pseudonym_of(row.name_hash), None, ("name or times",)))
        else:
            yield row, info


def _info(tx: Transaction, row: Any) -> SpeakerInfo:
    if not is_well_formed(row._asdict()):
        raise corrupt_store()
    name = tx.sealer.unseal(row.sealed_name, name_context(row.id, row.name_hash)).decode()
    clear = row.created, row.updated, row.take_count, row.speech_seconds, row.revision, row.used
    profile = _profile(tx, row)
    return SpeakerInfo(name, *clear, profile.language, profile.consents)
