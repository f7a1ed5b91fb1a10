"""`tpsv unlock`, `audit`, `purge`, `backup`, `restore` and `rotate-key`."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tpsv.cli import options
from tpsv.cli.terminal import padded, print_json, say, tell
from tpsv.errors import TpsvError
from tpsv.store import retention
from tpsv.store.backup import copy_store
from tpsv.store.backup import rotate_key as reseal_store
from tpsv.store.database.location import locate
from tpsv.store.store import Store
from tpsv.units import Seconds

MAX_EVENTS = 1_000_000

_DAY = 86_400
# No "m": minutes taken for months would purge everyone.
_UNITS = {"h": 3600, "d": _DAY, "w": 7 * _DAY, "y": 365 * _DAY}
_DURATION = re.compile(r"([1-9][0-9]{0,5}) *(h|d|w|y|(?:hour|day|week|year)s?)")


def unlock(speaker: options.Speaker, store: options.Store = None) -> None:
    """Let a speaker who is locked out try again now.

    Example: tpsv unlock ada
    """
    with Store(store) as opened:
        opened.attempts.unlock(speaker)
    say(f"Unlocked {speaker}.")


def audit(
    speaker: Annotated[
        str | None, Argument(help="Only this name, enrolled or not.", show_default=False)
    ] = None,
    last: Annotated[int, Option(min=1, max=MAX_EVENTS, help="How many events.")] = 100,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show who did what and when. A name that is not enrolled is shown as a pseudonym.

    Example: tpsv audit ada --last 20
    """
    with Store(store) as opened:
        opened.refuse_missing()
        events = opened.events(last, speaker)
    if as_json:
        print_json([*events])
        return
    if not events:
        tell("There are no events.")
    for actor, event in zip(padded([event.actor for event in events]), events, strict=True):
        subject = event.speaker or (event.pseudonym and f"#{event.pseudonym}")
        about = "  ".join(filter(None, (subject, event.detail)))
        say(f"{moment(event.time)}  {actor}  {event.action:<16}  {about}".rstrip())


def purge(
    unused_for: Annotated[
        str | None,
        Option(metavar="TIME", help="Speakers not enrolled or accepted for so long: 90d, 2y."),
    ] = None,
    audit_older_than: Annotated[
        str | None, Option(metavar="TIME", help="Events of the audit trail that are older.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    store: options.Store = None,
) -> None:
    """Erase, for good, what a retention rule no longer allows.

    Example: tpsv purge --unused-for 2y --dry-run
    """
    unused, old = _seconds(unused_for), _seconds(audit_older_than)
    if unused is None and old is None:
        raise TpsvError("bad_request", "Say what to purge: --unused-for or --audit-older-than.")
    verb = "Would delete" if dry_run else "Deleted"
    with Store(store) as opened:
        opened.refuse_missing()
        if unused:
            choose = retention.unused_speakers if dry_run else retention.purge_speakers
            for name in choose(opened, unused) or ["nobody"]:
                say(f"{verb} {name}.")
        if old:
            say(f"{verb} {retention.trim_audit(opened, old, dry_run=dry_run)} of the events.")
        if not dry_run:
            retention.sweep(opened)


def backup(
    file: Annotated[Path, Argument(help="A new file.")], store: options.Store = None
) -> None:
    """Copy the store, as it is at one moment, to an SQLite file under the same key.

    Example: tpsv backup monday.db
    """
    with Store(store) as source, _open_backup(file, source.key_file) as target:
        copy_store(source, target)
    say(f"Wrote {file}. Only the key {source.key_file} opens it: keep a copy of that elsewhere.")


def restore(
    file: Annotated[Path, Argument(help="A backup, or any SQLite store.")],
    store: options.Store = None,
) -> None:
    """Fill a new store from a backup.

    The new store keeps the key of the store that was backed up. First copy that key to the new
    store's key file (for new.db, new.db.key), or name it with TPSV_KEY_FILE.

    Example: tpsv restore monday.db --store postgresql://tpsv@db/voices
    """
    with Store(store) as target, _open_backup(file, target.key_file) as source:
        if not source.database.exists():
            raise TpsvError("unreadable_file", f"There is no backup at {file}. Check the path.")
        copy_store(source, target)
        say(f"Restored {target.database.name}. Speakers: {len(target.speakers())}.")
    if os.environ.get("TPSV_KEY_FILE"):
        say(f"It opens only with the key {target.key_file}: keep TPSV_KEY_FILE set to that.")


def _open_backup(file: Path, key_file: Path) -> Store:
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
    """Encrypt the store again, under a new key. The old key's file is left as it is.

    Example: tpsv rotate-key new.key
    """
    with Store(store) as opened:
        reseal_store(opened, new_key_file)
    say(f"Only {new_key_file} opens the store now.")
    say(f"Keep {opened.key_file} for older backups, and put the new key in its place.")


def moment(time: Seconds) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _seconds(typed: str | None) -> Seconds | None:
    if typed is None:
        return None
    match = _DURATION.fullmatch(typed.strip().lower())
    if match is None:
        raise TpsvError(
            "bad_duration",
            f"Give the time in whole hours, days, weeks or years, such as 90d, not {typed!r}.",
        )
    return int(match[1]) * _UNITS[match[2][0]]
