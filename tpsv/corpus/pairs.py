"""Trial lists as other toolkits write them: VoxCeleb's pairs, and Kaldi's trials."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeAlias

from tpsv.corpus.asvspoof import is_protocol, read_protocol
from tpsv.corpus.folders import AUDIO_SUFFIX
from tpsv.corpus.manifest import find_table
from tpsv.corpus.problems import Problem, Report, at_line, refuse_problems
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import Utterance, audio_path, is_file, plain_name
from tpsv.corpus.tables import fields_of
from tpsv.corpus.trials import EnrolmentRow, Kind, Trial, TrialList, parse_kind, read_trial_list
from tpsv.errors import TpsvError
from tpsv.files import PathName

_FORMS = "Write `1 ENROLMENT TEST` as VoxCeleb does, or `ENROLMENT TEST target` as Kaldi does."


class _Pair(NamedTuple):
    line: int
    enrolment: str
    test: str
    kind: Kind


_Resolved: TypeAlias = tuple[list[_Pair], dict[str, list[Utterance]], dict[str, Utterance]]
"""The pairs, each enrolment's takes, and each test's recording."""


def read_any_trials(path: PathName, enroll_from: PathName | None = None) -> TrialList:
    """A folder of tpsv's tables, a file of pairs or of ASVspoof's trials, or a Kaldi data folder.

    `enroll_from` is a second data folder, which holds the enrolments of Kaldi's trials.
    """
    root = Path(path).absolute()
    if root.is_dir() and not find_table(root, "trials") and is_file(root / "trials"):
        root /= "trials"
    if root == find_table(root.parent, "trials") and find_table(root.parent, "enroll"):
        root = root.parent
    problems: list[Problem] = []
    if is_file(root) and is_file(root.with_name("wav.scp")):
        resolved = _resolve_ids(root, enroll_from, problems.append)
    elif enroll_from is not None:
        raise TpsvError(
            "bad_request",
            f"--enroll-from is for Kaldi's trials beside a wav.scp, and {path} is not such a list. "
            "Leave it out.",
        )
    elif is_protocol(root):
        return read_protocol(root)
    elif is_file(root):
        resolved = _resolve_paths(root, problems.append)
    else:
        return read_trial_list(root)
    refuse_problems("bad_trial_list", problems)
    return _trial_list(root, *resolved)


def _trial_list(
    path: Path, pairs: list[_Pair], models: dict[str, list[Utterance]], tests: dict[str, Utterance]
) -> TrialList:
    if not pairs:
        raise TpsvError("bad_trial_list", f"{path} has no trials. {_FORMS}")
    spoken = [*(each for own in models.values() for each in own), *tests.values()]
    if any(each.start or each.end or each.channel is not None for each in spoken):
        raise TpsvError(
            "bad_trial_list",
            f"The trials of {path} are of segments. Cut those into files, or let `tpsv trials` "
            "make a list of the folder.",
        )
    # A trial of wrong words does not say which were asked for, so texts are used only without any.
    said = Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT, Kind.SPOOF
    is_plain = all(kind in said for *_, kind in pairs)
    has_text = is_plain and all(each.text for each in spoken)

    def text(utterance: Utterance) -> str:
        return (utterance.text or "") if has_text else ""

    return TrialList(
        path,
        tuple(EnrolmentRow(n, u.id, u.path, text(u)) for n, own in models.items() for u in own),
        tuple(Trial(n, t, tests[t].path, text(tests[t]), kind) for _, n, t, kind in pairs),
        {each.speaker: each.sex for each in spoken if each.sex},
        {each.path: each.speaker for each in tests.values()},
        {name: own[0].speaker for name, own in models.items()},
    )


def _pairs(path: Path, is_name: Callable[[str], object], report: Report) -> Iterator[_Pair]:
    """Above the first trial, a line with no part of a trial in it is a title or a header."""
    has_begun = False
    for line, fields in fields_of(path):
        first, last = parse_kind(fields[0]), parse_kind(fields[-1])
        if len(fields) == 3 and last:
            yield _Pair(line, fields[0], fields[1], last)
        elif len(fields) == 3 and first:
            yield _Pair(line, fields[1], fields[2], first)
        elif has_begun or first or last or any(map(is_name, fields)):
            report(at_line(path, line, f"this is no trial. {_FORMS} Begin a comment with #."))
        else:
            continue
        has_begun = True


def _resolve_paths(path: Path, report: Report) -> _Resolved:
    find = cache(partial(_recording, path.parent))
    pairs = [*_pairs(path, lambda name: AUDIO_SUFFIX.search(name.lower()) or find(name), report)]
    missing: dict[str, int] = {}
    for pair in pairs:
        for name in filterfalse(find, (pair.enrolment, pair.test)):
            missing.setdefault(name, pair.line)
    for name, line in missing.items():
        report(at_line(path, line, f"{name} is not in {path.parent} or its folder wav. Check it."))
    models = {pair.enrolment: find(pair.enrolment) for pair in pairs}
    return pairs, models, {pair.test: each for pair in pairs for each in find(pair.test)}


def _resolve_ids(path: Path, enroll_from: PathName | None, report: Report) -> _Resolved:
    """A test is an utterance. An enrolment is one too, or a speaker's untested utterances."""
    testing = read_corpus(path.parent)
    enrolling = testing if enroll_from is None else read_corpus(enroll_from)
    utterances = {each.id: each for each in testing.utterances}
    speakers = defaultdict(list)
    for each in enrolling.utterances:
        speakers[each.speaker].append(each)
    single = {each.id: [each] for each in enrolling.utterances}
    enrolments, names = {*speakers, *single}, {*speakers, *single, *utterances}
    pairs = [
        _Pair(line, plain_name(one), plain_name(other), kind)
        for line, one, other, kind in _pairs(path, lambda name: plain_name(name) in names, report)
    ]
    # Recipes write the enrolment first or second. The whole list has the order that fits it best.
    swapped = [_Pair(line, other, one, kind) for line, one, other, kind in pairs]
    pairs = max(
        (pairs, swapped),
        key=lambda order: sum((p.enrolment in enrolments) + (p.test in utterances) for p in order),
    )
    tests = {pair.test: utterances[pair.test] for pair in pairs if pair.test in utterances}
    tested = {_sound(each) for each in tests.values()}
    models = {
        name: single.get(name) or [each for each in speakers[name] if _sound(each) not in tested]
        for name in dict.fromkeys(pair.enrolment for pair in pairs)
    }
    faults: dict[str, int] = {}
    for line, enrolment, test, _ in pairs:
        if test not in tests:
            faults.setdefault(f"the test {test} is no utterance of {testing.path}. Check it.", line)
        if not models[enrolment]:
            what = f"{enrolling.path} has no untested speech of {enrolment}."
            faults.setdefault(f"{what} Check it, or name its folder with --enroll-from.", line)
    # A folder's faulty entry may be the cause, or may leave a speaker short of a take.
    if faults or models.keys() - single.keys():
        for problem in dict.fromkeys((*testing.problems, *enrolling.problems)):
            report(problem)
    for what, line in faults.items():
        report(at_line(path, line, what))
    return pairs, models, tests


def _sound(utterance: Utterance) -> tuple[object, ...]:
    """Two data folders may give one recording two ids, or two recordings one id."""
    return utterance.path.resolve(), utterance.start, utterance.end, utterance.channel


def _recording(folder: Path, name: str) -> list[Utterance]:
    """The first folder of its path names the speaker."""
    speaker = PurePosixPath(name.replace("\\", "/")).parts[:1]
    paths = (audio_path(base, name) for base in (folder, folder / "wav"))
    return [Utterance(name, "".join(speaker), path) for path in filter(is_file, paths)][:1]
