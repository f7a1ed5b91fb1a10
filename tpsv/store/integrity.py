"""Opens every value in the store, which stays in use meanwhile."""

from tpsv.parallel import Progress, no_progress
from tpsv.store.damage import Damage
from tpsv.store.owner_rows import owner_keys, read_owner_rows
from tpsv.store.store import Store


def find_damage(store: Store, progress: Progress = no_progress) -> list[Damage]:
    with store.database.transaction("snapshot") as tx:
        everyone = owner_keys(tx)
    damaged = []
    for done, owner in enumerate(everyone, 1):
        with store.database.transaction("snapshot") as tx:
            owned = read_owner_rows(tx, owner)
        if owned and (damage := owned.damage(tx.sealer)):
            damaged.append(damage)
        progress("Opening every value", done, len(everyone))
    return damaged
