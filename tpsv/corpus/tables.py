"""Reading the CSV and TSV tables that users write, and writing TSV."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path
from typing import NamedTuple

from tpsv.corpus.problems import Problem, Report, at_line
from tpsv.errors import TpsvError
from tpsv.files import MAX_TEXT_BYTES, decode_lines, read_bytes, read_lines, split_row, writing

MAX_ROWS_ABOVE_HEADER = 100

_OTHER_NAMES = {
    "speaker": "speaker_id speaker_name client_id spk spk_id",
    "audio": "path file filename file_name file_path audio_path audio_file wav",
    "text": "transcript transcription sentence",
    "kind": "label",
    "system": "attack",
    "sex": "gender",
    "session": "session_id",
}
_MEANINGS = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")

_BREAKS = re.compile(r"[\t\r\n]+")
# An apostrophe keeps a spreadsheet from running such a cell. One that is there already gets a
# second, so that the reader can always take one off.
_FORMULA = re.compile(r"'*[=+\-@]")
# A spreadsheet that also splits at commas or semicolons would find a formula inside the cell.
_NEEDS_QUOTES = re.compile(r'"|[,;]\s*[=+\-@]')


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """Trimmed text for every column asked for; empty where an optional one has none."""


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def _refuse(problem: Problem) -> None:
    raise TpsvError("bad_table", str(problem))


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), report: Report = _refuse
) -> Iterator[Row]:
    """Yield the rows below the header, which names all `required` columns (given in lower case).

    A row with a cell too many, or an empty required one, is left out and goes to `report`.
    """
    content = _content(path)
    header = _find_header(content, path, required, optional)
    places = _place_columns(header, path, [*required, *optional])
    blank = dict.fromkeys([*required, *optional], "")
    width = len(header.names)
    for line, cells in _rows(content, path, header.separator):
        if line <= header.line or not any(cells):
            continue
        if any(cells[width:]):
            what = f"more cells than the header's {width}. Quote a text that holds the separator."
            report(at_line(path, line, what))
            continue
        row = blank | {name: cells[place] for name, place in places if place < len(cells)}
        if all(_column_names([row[name]], [name]) == [name] for name in required):
            continue  # The header again, where two tables were joined.
        if empty := [name for name in required if not row[name]]:
            report(at_line(path, line, f"no {' or '.join(empty)}. Fill it in or delete the row."))
        else:
            yield Row(line, row)


def read_header(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[str]:
    """The names of all the columns, as `read_table` knows them."""
    return _find_header(_content(path), path, required, optional).names


def fields_of(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and fields, less empty lines and comments."""
    for number, line in read_lines(path, blank=',;"'):
        fields = [each.strip('"') for each in line.replace(",", " ").replace(";", " ").split()]
        if (fields := [*filter(None, fields)]) and not fields[0].startswith("#"):
            yield number, fields


def column_name(written: str) -> str:
    return "_".join(written.lower().split())


def parse_number(cell: str) -> float:
    """Take a decimal point or comma. Anything else is NaN, which fails every range check."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 TSV, one line a row: a tab or a line break inside a text becomes a space."""
    with (
        writing(path),
        path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        for row in chain([columns], rows):
            file.write("\t".join(map(_format_cell, row)) + "\n")


def _format_cell(value: object) -> str:
    if not isinstance(value, str | Path):
        return "" if value is None else str(value)
    text = _BREAKS.sub(" ", str(value)).strip()
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _content(path: Path) -> bytes:
    if path.suffix.lower() in _WORKBOOKS:
        raise TpsvError("bad_table", f"{path} is a workbook. Export it as CSV, and give that file.")
    return read_bytes(path, MAX_TEXT_BYTES)


def _find_header(
    content: bytes, path: Path, required: Sequence[str], optional: Sequence[str]
) -> _Header:
    candidates = [
        _Header(line, separator, _column_names(cells, [*required, *optional]))
        for separator in "\t,;"
        for line, cells in islice(_rows(content, path, separator), MAX_ROWS_ABOVE_HEADER + 1)
    ]

    def rank(header: _Header) -> tuple[int, int, int]:
        return len({*required} - {*header.names}), len({*optional} - {*header.names}), header.line

    best = min(candidates, key=rank, default=_Header(1, "\t", []))
    missing = [name for name in required if name not in best.names]
    if not missing:
        return best
    remedy = f"Name the columns {', '.join(required)}, separated by tabs, commas or semicolons."
    if len(missing) == len(required):
        raise TpsvError("bad_table", f"{path} has no header row. {remedy}")
    problem = at_line(path, best.line, f"the header has no {' or '.join(missing)}. {remedy}")
    raise TpsvError("bad_table", str(problem))


def _column_names(cells: list[str], wanted: Sequence[str]) -> list[str]:
    """Use a column's other name only if the header lacks the column under its own."""
    names = [*map(column_name, cells)]
    while names and not names[-1]:
        names.pop()
    lacking = set(wanted).difference(names)
    return [_MEANINGS[name] if _MEANINGS.get(name) in lacking else name for name in names]


def _place_columns(header: _Header, path: Path, names: list[str]) -> list[tuple[str, int]]:
    for name in names:
        if header.names.count(name) > 1:
            what = f"two columns could be the {name}. Name the right one, and no other, {name}."
            _refuse(at_line(path, header.line, what))
    return [(name, header.names.index(name)) for name in names if name in header.names]


def _rows(content: bytes, path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each row's first line, and its cells."""
    lines = decode_lines(content, path, blank=separator)
    while first := next(lines, None):
        lines, ahead = tee(lines)
        cells, length = _split(first[1], (line for _, line in ahead), separator)
        yield first[0], [_clean(cell) for cell in cells]
        for _ in range(length - 1):
            next(lines)


def _split(first: str, rest: Iterator[str], separator: str) -> tuple[list[str], int]:
    """A row's cells, and how many lines they take."""
    if '"' in first:
        lines = (line.rstrip(" ") + "\n" for line in chain([first], rest))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            cells = next(reader)
            # Plain TSV has no quoting, so quotes that would enclose both tabs and lines are text.
            if not (separator == "\t" and any("\t" in c and "\n" in c for c in cells)):
                return cells, reader.line_num
    return split_row(first.rstrip(" "), separator), 1


def _clean(cell: str) -> str:
    cell = _BREAKS.sub(" ", cell).strip()
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
