"""Faults in a user's corpus or table, gathered so that all can be mended in one go."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from tpsv.errors import TpsvError

MAX_PROBLEMS_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Problem:
    """`where` is a file and perhaps a line; `what` gives the fault and the remedy."""

    where: str
    what: str

    def __str__(self) -> str:
        return f"{self.where}: {self.what}"


Report: TypeAlias = Callable[[Problem], None]


def at_line(path: Path, line: int, what: str) -> Problem:
    return Problem(f"{path}, line {line}", what)


@contextmanager
def reporting(where: object, report: Report) -> Iterator[None]:
    """Report a `TpsvError` as a problem, and go on after the block."""
    try:
        yield
    except TpsvError as error:
        report(Problem(str(where), error.message))


def refuse_problems(code: str, problems: Sequence[Problem]) -> None:
    """Raise one error that lists the problems, if there are any."""
    if not problems:
        return
    message = " ".join(map(str, problems[:MAX_PROBLEMS_SHOWN]))
    if len(problems) > MAX_PROBLEMS_SHOWN:
        message += f" And {len(problems) - MAX_PROBLEMS_SHOWN} more."
    raise TpsvError(code, f"{len(problems)} problems. {message}" if problems[1:] else message)
