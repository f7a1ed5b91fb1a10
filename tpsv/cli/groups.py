"""The commands by task, as `tpsv --help` lists them."""

from typing import Any

from typer.core import TyperGroup

TASKS = {
    "Start": "demo init settings",
    "Enrol and verify": "enroll prompt verify identify",
    "Look after speakers": "speakers show unlock export forget delete audit watchlist",
    "Run a service": "serve keys references check backup restore rotate-key purge",
    "Measure and train": "corpus trials evaluate compare explain calibrate train",
    "Study speech": "align phonemes study",
}


class CommandsByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in TASKS.items():
            rows = [
                (
                    name.ljust(width),
                    self.commands[name].get_short_help_str(formatter.width - width - 4),
                )
                for name in names.split()
            ]
            with formatter.section(task):
                formatter.write_dl(rows)
