"""`tpsv backup`, `restore` and `rotate-key`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tpsv.cli import options
from tpsv.cli.terminal import Status, progress_bars, say, tell
from tpsv.errors import TpsvError
from tpsv.store import rotation
from tpsv.store.backup import copy_store
from tpsv.store.damage import Damage
from tpsv.store.database.location import locate
from tpsv.store.encryption.key_file import KeyPlace
from tpsv.store.restoring import restore_store
from tpsv.store.store import Store


def backup(
    file: Annotated[Path, Argument(help="A new file.")], store: options.Store = None
) -> None:
    """Copy the store to an SQLite file, while logins carry on.

    The copy is of one moment, and under the same key. Every value is opened on the way: if one is
    damaged, the copy is still made, and this names it and exits 1.

    Example: tpsv backup monday.db
    """
    with (
        Store(store) as source,
        _open_backup(file, source.key_file) as target,
        progress_bars() as progress,
    ):
        damaged = copy_store(source, target, progress)
    say(f"Wrote {file}. Only the key {source.key_file} opens it: keep a copy of that elsewhere.")
    _name_damage(damaged)
    if damaged:
        tell("The copy is damaged in the same way, so keep your earlier backups.")
        raise Status(1)


def restore(
    file: Annotated[Path, Argument(help="A backup, or any SQLite store.")],
    deletions_from: Annotated[
        str | None,
        Option(metavar="STORE", help="The store that was backed up, if it has moved."),
    ] = None,
    store: options.Store = None,
) -> None:
    """Fill a new store from a backup.

    The new store keeps the key of the store that was backed up. First copy that key to the new
    store's key file (for new.db, new.db.key), or name it with TPSV_KEY_FILE. If a value is
    damaged, the store is still made, and this names it and exits 1.

    People who were deleted since the backup stay deleted, if the store that was backed up can
    still be read.

    Example: tpsv restore monday.db --store postgresql://tpsv@db/voices
    """
    with Store(store) as target, _open_backup(file, target.key_file) as source:
        if not source.database.exists():
            raise TpsvError("unreadable_file", f"There is no backup at {file}. Check the path.")
        with progress_bars() as progress:
            restored = restore_store(source, target, deletions_from, progress)
        _name_damage(restored.damaged)
        for name in restored.deleted:
            say(f"Left out {name}, who was deleted since the backup.")
        for name in restored.consulted:
            say(f"The deletions in {name} hold here too.")
        if not restored.consulted:
            tell(
                "The store that was backed up was not found, so anyone deleted since is back. "
                "Delete them again, or restore again with --deletions-from."
            )
        say(f"Restored {target.database.name}. Speakers: {len(target.speakers())}.")
    if os.environ.get("TPSV_KEY_FILE"):
        say(f"It opens only with the key {target.key_file}: keep TPSV_KEY_FILE set to that.")
    raise Status(int(bool(restored.damaged)))


def _open_backup(file: Path, key_file: KeyPlace) -> Store:
    """Reword the store's errors, which would tell the user to change --store."""
    locate(file)  # A URL given by mistake may hold a password, which the messages below would show.
    try:
        return Store(file, key_file, is_backup=True)
    except TpsvError as error:
        key = f"{file} is a backup that needs the key of the store that it was made from"
        messages = {
            "not_a_store": f"{file} is a folder or another kind of file. "
            "Name the backup's own file, such as monday.db.",
            "missing_key": f"{key}. Copy that key to {key_file}, or name it with TPSV_KEY_FILE.",
            "wrong_key": f"{key}, and {key_file} is not that key. Name it with TPSV_KEY_FILE.",
        }
        raise TpsvError(error.code, messages.get(error.code, error.message)) from error


def rotate_key(
    new_key_file: Annotated[Path, Argument(help="Made unless it exists.")],
    store: options.Store = None,
) -> None:
    """Encrypt the store again, under a new key.

    Logins wait meanwhile. The old key's file is left as it is.

    Example: tpsv rotate-key new.key
    """
    with Store(store) as opened, progress_bars() as progress:
        damaged = rotation.rotate_key(opened, new_key_file, progress)
    _name_damage(damaged)
    say(f"Only {new_key_file} opens the store now.")
    say(f"Keep {opened.key_file} for older backups, and put the new key in its place.")


def _name_damage(damaged: Sequence[Damage]) -> None:
    for damage in damaged:
        tell(str(damage))
