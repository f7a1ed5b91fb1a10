"""The one corpus reader, for training and for the studies."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tpsv.corpus.folders import read_folders
from tpsv.corpus.kaldi import read_kaldi
from tpsv.corpus.manifest import find_table, read_manifest
from tpsv.corpus.problems import Problem, Report, at_line
from tpsv.corpus.records import Corpus, Utterance, is_file
from tpsv.errors import TpsvError
from tpsv.files import PathName


def read_corpus(path: PathName, *, loose_files: bool = False) -> Corpus:
    """List a corpus in any layout, decoding no audio.

    It raises only if there is no corpus at all. Other faults are in `Corpus.problems`.
    With `loose_files`, a recording that is in no speaker's folder is a speaker of its own.
    """
    root = Path(path).absolute()
    problems: list[Problem] = []
    found = list(
        _without_repeats(_read_layout(root, problems.append, loose_files), problems.append)
    )
    if not found and not problems:
        raise TpsvError(
            "no_corpus",
            f"There are no recordings in {path}. Name a table of speaker and audio, "
            "a folder of speakers, a Kaldi data folder or a LibriSpeech folder.",
        )
    sex_of = {utterance.speaker: utterance.sex for utterance in found if utterance.sex}
    found.sort(key=lambda utterance: (utterance.speaker, utterance.id))
    utterances = tuple(replace(each, sex=sex_of.get(each.speaker)) for each in found)
    return Corpus(root, utterances, tuple(problems))


def _read_layout(root: Path, report: Report, loose_files: bool) -> Iterator[Utterance]:
    table = find_table(root, "corpus", "validated") if root.is_dir() else root
    if table:
        return _read_listed(table, report)
    if (root / "wav.scp").is_file():
        return read_kaldi(root, report)
    return read_folders(root, report, loose_files)


def _read_listed(table: Path, report: Report) -> Iterator[Utterance]:
    for line, utterance in read_manifest(table, report):
        if is_file(utterance.path):
            yield utterance
        else:
            report(at_line(table, line, f"there is no file {utterance.path}. Check the path."))


def _without_repeats(utterances: Iterable[Utterance], report: Report) -> Iterator[Utterance]:
    """A study could train on one copy of a recording and test on the other."""
    seen: set[object] = set()
    for utterance in utterances:
        keys = (utterance.id, (utterance.path, utterance.start, utterance.end, utterance.channel))
        if seen.isdisjoint(keys):
            seen.update(keys)
            yield utterance
        else:
            report(Problem(str(utterance.path), f"{utterance.id} occurs twice. Keep one."))
