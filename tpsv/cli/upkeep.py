"""`tpsv unlock`, `audit`, `export` and `purge`."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tpsv.cli import options
from tpsv.cli.terminal import moment, padded, print_json, say, tell
from tpsv.cli.verify import describe_scores
from tpsv.decision.policy import changed_policy
from tpsv.errors import TpsvError
from tpsv.login.answers import limits_of
from tpsv.operations.export import export_speaker
from tpsv.store import retention
from tpsv.store.store import Store
from tpsv.text.spelling import printable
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
    since: Annotated[
        str | None, Option(metavar="TIME", help="From 2027-01-31 or 2027-01-31T14:30, in UTC.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="TIME", help="Up to this time, or to the end of this day.")
    ] = None,
    actions: Annotated[
        list[str] | None, Option("--action", help="Only this, such as reject or watchlist-match.")
    ] = None,
    reference: Annotated[
        str | None, Option(help="Only the challenges that the caller gave this reference.")
    ] = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show who did what and when.

    A name that is not enrolled is shown as a pseudonym.

    Example: tpsv audit ada --last 20
    """
    period = {"since": _time(since), "until": _time(until, end_of_day=True)}
    only = tuple(printable(action).lower() for action in actions or ())
    with Store(store) as opened:
        opened.refuse_missing()
        own = reference and printable(reference)
        events = opened.events(last, speaker, actions=only, reference=own, **period)
    if as_json:
        print_json([*events])
        return
    if not events:
        tell("There are no events.")
    for actor, event in zip(padded([event.actor for event in events]), events, strict=True):
        subject = event.speaker or (event.pseudonym and f"#{event.pseudonym}")
        scores = describe_scores(event.scores)
        about = "  ".join(filter(None, (subject, event.detail, event.reference, scores)))
        say(f"{moment(event.time)}  {actor}  {event.action:<16}  {about}".rstrip())
    if len(events) == last:
        tell(f"These are the last {last:,}. There may be more: raise --last.")


def export(
    speaker: options.Speaker,
    out: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder.")],
    store: options.Store = None,
) -> None:
    """Write out all that is held about a speaker, to give to them.

    Example: tpsv export ada --out adas-data
    """
    with Store(store) as opened:
        settings = opened.settings.read()
        limits = limits_of(changed_policy(settings.policy if settings else {}))
        count = export_speaker(opened, speaker, limits, out)
    say(f"Wrote {out}. It is not encrypted: hand it over safely, and then erase it.")
    if count:
        say(f"Listen to {out / 'references'} first: only their name ties those to this person.")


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


def _time(typed: str | None, *, end_of_day: bool = False) -> Seconds | None:
    if typed is None:
        return None
    with suppress(ValueError):
        day = datetime.combine(date.fromisoformat(typed.strip()), time(), UTC)
        return day.timestamp() + end_of_day * _DAY
    try:
        exact = datetime.fromisoformat(typed.strip())
    except ValueError:
        message = f"Give the time as 2027-01-31 or 2027-01-31T14:30, not as {typed!r}."
        raise TpsvError("bad_request", message) from None
    return exact.replace(tzinfo=exact.tzinfo or UTC).timestamp()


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
