"""A table of finished text, which the terminal and the HTML page both show."""

from collections.abc import Sequence
from dataclasses import dataclass

import rich.box
import rich.table
from rich.text import Text

from tpsv.text.spelling import printable

NO_FIGURE = "–"


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    detail: bool = False
    """Whether it is a part of the row above, and so indented."""
    command: str = ""
    """For the reader to copy. A page shows it under the row."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    text_columns: int = 1
    """The number of columns at the left that hold words. The rest hold figures."""

    def __rich__(self) -> rich.table.Table:
        """`rich.print` calls this."""
        shown = rich.table.Table(
            title=Text("\n") + _plain(self.title, "bold"),
            caption=_plain(self.note, "dim") if self.note else None,
            title_justify="left",
            caption_justify="left",
            box=rich.box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            collapse_padding=True,
            min_width=60,
        )
        for place, column in enumerate(self.columns):
            is_text = place < self.text_columns
            shown.add_column(
                _plain(column), justify="left" if is_text else "right", overflow="fold"
            )
        for row in self.rows:
            label, *rest = row.cells
            shown.add_row(_plain(f"  {label}" if row.detail else label), *map(_plain, rest))
        return shown


def figure(value: float | None, decimals: int = 2) -> str:
    return NO_FIGURE if value is None else f"{value:.{decimals}f}"


def interval(limits: tuple[float, float] | None, decimals: int = 2) -> str:
    if limits is None:
        return NO_FIGURE
    return (" to " if limits[0] < 0 else "–").join(figure(limit, decimals) for limit in limits)


def in_words(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _plain(text: str, style: str = "") -> Text:
    """Neither Rich's markup nor the terminal's escape codes take effect."""
    return Text(printable(text), style)
