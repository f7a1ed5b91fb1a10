"""The examples in the manual and in `--help`, taken from the text itself."""

import re
import shlex
from pathlib import Path

import typer.main

from tpsv.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
TPSV = typer.main.get_command(app)

# Names that stand for the same thing, so that a long command is run once and not once a name.
_SAME = {
    "CORPUS": "my-corpus",
    "LibriSpeech/dev-clean": "my-corpus",
    "LIST": "my-list",
    "LIST_FOLDER": "my-list",
    "libri-dev": "my-list",
    "NAME": "ada",
}
_USUAL_OUT = {
    "align": "textgrids",
    "content": "content",
    "duration": "duration",
    "evaluate": "results",
    "phonemes": "ranking",
}


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def blocks(language):
    found = (block for page in PAGES for block in FENCED.findall(text_of(page)))
    return [code for own, code in found if own == language]


def command_of(words):
    """The command that a line names, and the words after its name."""
    command, rest = TPSV, list(words[1:])
    while rest and hasattr(command, "commands") and not rest[0].startswith("-"):
        command = command.commands[rest.pop(0)]
    return command, rest


def _helps(command):
    yield f"{command.help}\n{command.epilog}"
    for each in getattr(command, "commands", {}).values():
        yield from _helps(each)


def _is_mention(span):
    """Prose may name a command and its options, and give them nothing to work on."""
    return all(word.startswith("--") for word in command_of(span.split())[1])


def _plain(line):
    words = shlex.split(line, comments=True)
    if words[0] != "tpsv":
        return line
    out = {"FOLDER": next((_USUAL_OUT[word] for word in words if word in _USUAL_OUT), "FOLDER")}
    return shlex.join((_SAME | out).get(word, word) for word in words)


def _lines():
    for block in blocks("sh"):
        lines = map(str.strip, block.replace("\\\n", "").splitlines())
        yield from (line for line in lines if line and not line.startswith("#"))
    yield from (span for span in _SPANS if not _is_mention(span))
    for text in _helps(TPSV):
        yield from re.findall(r"(?:Example|Then): (.*)", text)


_SPANS = [
    " ".join(span.split())
    for page in PAGES
    for span in re.findall(r"`([^`]+)`", prose_of(page))
    if re.match(r"tpsv\s", span)
]
MENTIONS = sorted(set(filter(_is_mention, _SPANS)))
LINES = list(dict.fromkeys(map(_plain, _lines())))
