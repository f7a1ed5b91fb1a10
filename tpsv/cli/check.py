"""`tpsv check`. Its slow imports wait until it is run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tpsv.cli import options
from tpsv.cli.terminal import Status, print_json, progress_bars, say
from tpsv.cli.verify import DRIFT_ADVICE, describe_flag
from tpsv.operations.logins import LoginCheck, check_logins
from tpsv.store.damage import Damage
from tpsv.store.integrity import find_damage
from tpsv.store.store import Store
from tpsv.verifier import Verifier

if TYPE_CHECKING:
    from tpsv.operations.check import VoiceCheck


@dataclass(frozen=True)
class _Findings:
    damaged: list[Damage]
    voices: "VoiceCheck | None"
    logins: LoginCheck | None


def check(
    damage_only: Annotated[
        bool, Option("--damage-only", help="Score no voices, which is far quicker.")
    ] = False,
    as_json: options.Json = False,
    far: options.Far = None,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Find damage, and measure how many impostors get in.

    It opens every value in the store. Then each speaker's takes claim to be other speakers, which
    also shows weak enrolments, and voices that are enrolled twice or are on the watchlist.
    From the audit trail, it tells how often real logins fail, and whose scores are falling.
    Exits 1 if anything is damaged or too many impostors get in, and 2 on an error.

    Example: tpsv check
    """
    from tpsv.operations.check import check_voices

    voices = logins = None
    with Store(store) as opened, progress_bars() as progress:
        damaged = find_damage(opened, progress)
        if not damage_only:
            with Verifier(store, model=model, config=config, far=far) as verifier:
                voices = check_voices(verifier, progress)
                logins = check_logins(verifier.store, verifier.model.id)
    if as_json:
        print_json(_Findings(damaged, voices, logins))
    else:
        for line in [*map(str, damaged)] or ["Every value opens. Nothing is damaged."]:
            say(line)
        if voices:
            _show(voices)
        if logins:
            _show_logins(logins)
    raise Status(int(bool(damaged or (voices and (voices.lets_in_too_many or voices.unwatched)))))


def _show(voices: "VoiceCheck") -> None:
    import rich

    from tpsv.reports.tables import Row, Table

    say()
    if voices.false_accept_rate is None:
        say("There are too few speakers to try as each other's impostors.")
    else:
        say(
            f"Of {voices.trials:,} tries by {voices.speakers:,} speakers to pass as another, "
            f"{voices.accepted:,} got in: {100 * voices.false_accept_rate:.2f} %."
        )
        say(
            f"The threshold aims at {100 * voices.far:g} % of impostors of the speaker's own sex, "
            "so about half that is expected here."
        )
    if voices.lets_in_too_many:
        say("That is too many. Run `tpsv calibrate --save`, or add references.")
    for label in voices.unwatched:
        say(f"This model cannot use the watched voice {label!r}. Add another recording of it.")
    weak = [Row((each.speaker, each.why)) for each in voices.weak]
    flagged = [Row((each.speaker, describe_flag(each.flag))) for each in voices.flagged]
    for title, rows in ("Weak enrolments", weak), ("Flagged voices", flagged):
        rich.print(
            Table(title, ("speaker", "why"), rows, text_columns=2) if rows else f"\n{title}: none."
        )


def _show_logins(logins: LoginCheck) -> None:
    import rich

    from tpsv.reports.tables import Row, Table, figure

    rows = []
    for each in logins.channels:
        cells = each.channel, "any", f"{each.answers:,}", figure(100 * each.failure_rate)
        rows.append(Row(cells))
        for reason, count in each.reasons.items():
            rows.append(Row(("", reason, f"{count:,}", figure(100 * count / each.answers))))
    columns = "channel", "reason", "answers", "failed %"
    note = "Any impostors' answers are among these."
    falling = [Row((each.speaker, figure(each.fall))) for each in logins.drifting]
    for table in (
        Table("Real logins", columns, rows, note, text_columns=2),
        Table("Falling scores", ("speaker", "by"), falling, DRIFT_ADVICE),
    ):
        rich.print(table if table.rows else f"\n{table.title}: none.")
