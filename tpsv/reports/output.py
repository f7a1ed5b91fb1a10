"""Writing a report's files."""

from pathlib import Path

from tpsv.files import writing


def make_folder(folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)


def write_text(path: Path, text: str) -> None:
    with writing(path):
        path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
