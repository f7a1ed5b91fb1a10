"""`tpsv enroll --from`."""

from collections import Counter
from pathlib import Path

from tpsv.cli.terminal import Status, print_json, progress_bars, say, tell
from tpsv.cli.verify import describe_flag
from tpsv.corpus.problems import MAX_PROBLEMS_SHOWN
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import speaker_summary
from tpsv.corpus.tables import read_table, write_table
from tpsv.operations.importing import Imported, import_corpus
from tpsv.store.records import Consent
from tpsv.verifier import Verifier

_COLUMNS = ("speaker", "outcome", "speech_seconds", "why", "left_out", "flags")


def enroll_corpus(
    verifier: Verifier,
    path: Path,
    out: Path | None,
    *,
    no_text: bool,
    consent: Consent | None,
    as_json: bool,
) -> None:
    import rich

    from tpsv.reports.tables import Row, Table

    corpus = read_corpus(path, loose_files=True)
    earlier = _earlier_rows(out) if out else {}
    if out:
        write_table(out, _COLUMNS, earlier.values())  # A place that cannot be written fails first.
    tell(f"Speakers in the corpus: {speaker_summary(corpus.speakers)}.")
    for problem in corpus.problems[:MAX_PROBLEMS_SHOWN]:
        tell(f"Skipped {problem}")
    if len(corpus.problems) > MAX_PROBLEMS_SHOWN:
        tell(f"Skipped in all: {len(corpus.problems):,}. `tpsv corpus check` lists them.")
    with progress_bars() as progress:
        results = import_corpus(
            verifier, corpus, no_text=no_text, consent=consent, progress=progress
        )
    if out:
        outcomes = dict(earlier)
        for each in results:
            if each.outcome != "there_already" or each.speaker not in earlier:
                outcomes[each.speaker] = _row(each)
        write_table(out, _COLUMNS, outcomes.values())
    counts = Counter(each.outcome for each in results)
    if as_json:
        print_json([*results])
    else:
        refused = [Row((each.speaker, each.why)) for each in results if each.why]
        flagged = [Row((each.speaker, describe_flag(f))) for each in results for f in each.flags]
        for title, rows in ("Refused", refused), ("Enrolled, but flagged", flagged):
            if rows:
                rich.print(Table(title, ("speaker", "why"), rows, text_columns=2), "")
        for each in results:
            if each.outcome == "deleted":
                say(f"Left out {each.speaker}, who was deleted. If they agree, enrol them by name.")
        if left_out := sum(len(each.left_out) for each in results):
            say(f"Recordings or parts left out of enrolments: {left_out:,}. --out lists them.")
        say(
            f"Enrolled: {counts['enrolled']:,}. There already: {counts['there_already']:,}. "
            f"Refused: {counts['refused']:,}."
            + f" Deleted before: {counts['deleted']:,}."
            * bool(counts["deleted"])
        )
    raise Status(int(bool(counts["refused"] or corpus.problems)))


def _earlier_rows(out: Path) -> dict[str, tuple[object, ...]]:
    """Of those whom an earlier run enrolled. Any other kind of file is refused, not overwritten."""
    rows = read_table(out, _COLUMNS[:2], _COLUMNS[2:]) if out.is_file() else ()
    return {
        row["speaker"]: tuple(row[name] for name in _COLUMNS)
        for _, row in rows
        if row["outcome"] == "enrolled"
    }


def _row(result: Imported) -> tuple[object, ...]:
    seconds = result.speech_seconds and round(result.speech_seconds, 1)
    left_out = " ".join(f"{each.take}: {each.why}" for each in result.left_out)
    flags = " ".join(map(describe_flag, result.flags))
    return result.speaker, result.outcome, seconds, result.why, left_out, flags
