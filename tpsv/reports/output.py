"""Where results go. A command replaces only files that it wrote, and that nobody has changed."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import msgspec

from tpsv.corpus.records import is_file
from tpsv.errors import TpsvError
from tpsv.files import MAX_TEXT_BYTES, read_bytes, sha256_of, write_text, writing


class _Record(msgspec.Struct):
    command: str
    files: dict[str, str]
    """The SHA-256 of each file that the run wrote, by its path in the folder."""


@dataclass(frozen=True)
class Output:
    """A command's results in `folder`, which the file `record` lists."""

    folder: Path
    command: str
    record: str = "run.json"

    def prepare(self, *names: str) -> None:
        """Fail before a long job, if these files or the earlier results cannot be replaced."""
        self._replaceable(names)
        make_folder(self.folder)

    @contextmanager
    def replacing(self, run: Mapping[str, object]) -> Iterator[Path]:
        """Yield a new folder to write in. Its files then take the place of the earlier run's."""
        make_folder(self.folder)
        with writing(self.folder):
            new = Path(mkdtemp(prefix="new-", dir=self.folder))
        try:
            yield new
        except BaseException:
            shutil.rmtree(new)
            raise
        written = sorted(filter(is_file, new.rglob("*")))
        files = {path.relative_to(new).as_posix(): sha256_of(path) for path in written}
        record = {"command": self.command, **run, "files": files}
        write_text(new / self.record, json.dumps(record, indent=2, default=str) + "\n")
        try:
            earlier = self._replaceable([*files])
        except TpsvError as error:
            raise TpsvError(error.code, f"{error.message} The new results are in {new}.") from error
        # In this order, a run that is killed leaves no mix of two runs, and no unlisted file.
        with writing(self.folder):
            for path in earlier:
                path.unlink()
            for emptied in {path.parent for path in earlier} - {self.folder}:
                with suppress(OSError):
                    emptied.rmdir()
            for name in self.record, *files:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(new / name, self.folder / name)
            shutil.rmtree(new)

    def record_run(self, run: Mapping[str, object]) -> None:
        """For a command whose files are the user's from then on, and are never removed."""
        with self.replacing(run):
            pass

    def _replaceable(self, names: Sequence[str]) -> list[Path]:
        """The earlier run's files. It raises if another file is in their place or in `names`."""
        listed = self._listed()
        present = [name for name in (*listed, *names) if os.path.lexists(self.folder / name)]
        for name in dict.fromkeys(present):
            path = self.folder / name
            if name not in listed or not is_file(path) or sha256_of(path) != listed[name]:
                raise in_the_way(path, self.command)
        return [self.folder / name for name in dict.fromkeys(present)]

    def _listed(self) -> dict[str, str]:
        path = self.folder / self.record
        if not os.path.lexists(path):
            return {}
        try:
            record = msgspec.json.decode(read_bytes(path, MAX_TEXT_BYTES), type=_Record)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise in_the_way(path, self.command) from error
        if record.command != self.command:
            raise TpsvError(
                "folder_in_use",
                f"{self.folder} holds the results of `{record.command}`. "
                "Give --out another folder.",
            )
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in record.files):
            raise in_the_way(path, self.command)
        return record.files


def in_the_way(path: Path, command: str) -> TpsvError:
    return TpsvError(
        "folder_in_use",
        f"{path} is in the way, and is not an unchanged result of `{command}`. "
        "Move it, or give --out another place.",
    )


def make_folder(folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
