"""Changes a store's key."""

from dataclasses import replace
from pathlib import Path

from sqlalchemy import delete, update

from tpsv.errors import TpsvError
from tpsv.parallel import Progress, no_progress
from tpsv.store.damage import Damage
from tpsv.store.database import schema
from tpsv.store.database.location import absolute
from tpsv.store.encryption.key_file import key_for_new_store
from tpsv.store.owner_rows import owner_keys, read_owner_rows
from tpsv.store.store import Store
from tpsv.store.tables import audit
from tpsv.store.tables.audit import LOCAL


def rotate_key(store: Store, new_key_file: Path, progress: Progress = no_progress) -> list[Damage]:
    """Seal everything under the key in `new_key_file`, which is made unless it exists.

    This is one transaction, so after a crash either the old or the new key opens the whole store.
    What was damaged stays so, and is returned.
    """
    damaged = []
    with store.database.transaction("exclusive") as old:
        key = key_for_new_store(absolute(new_key_file))
        new = replace(old, sealer=old.sealer.with_key(key))
        if new.sealer.key_check == old.sealer.key_check:
            raise TpsvError("wrong_key", f"{new_key_file} is the current key. Name a new file.")
        everyone = owner_keys(old)
        for done, owner in enumerate(everyone, 1):
            if owned := read_owner_rows(old, owner):
                owned.reseal(old.sealer, new)
                if damage := owned.damage(old.sealer):
                    damaged.append(damage)
            progress("Encrypting", done, len(everyone))
        for table in (schema.CHALLENGES, schema.FIRST_ANSWERS, schema.TICKETS):
            new.sql.execute(delete(table))
        audit.reseal(old.sealer, new)
        new.sql.execute(update(schema.HEADER).values(new.sealer.header()))
        audit.record(new, LOCAL, "rotate-key")
    return damaged
