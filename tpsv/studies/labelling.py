"""Aligns a corpus, and makes a TextGrid of words and phonemes for each of its audio files."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tpsv.corpus.problems import Problem, Report, reporting
from tpsv.corpus.records import Corpus, Utterance
from tpsv.corpus.textgrids import PHONEME_TIER, SUFFIX, WORD_TIER, Segment, format_textgrid
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.parallel import Progress, batches, map_work, no_progress
from tpsv.studies.segments import align, aligned_phones, transcript_of
from tpsv.units import SAMPLE_RATE

# A microsecond is finer than a sample, and keeps float noise out of the files.
_DECIMALS = 6


@dataclass(frozen=True)
class TextGridPlan:
    """The utterances of one audio file in order of time, and where their TextGrid belongs."""

    target: Path
    utterances: tuple[Utterance, ...]


def plan_textgrids(corpus: Corpus, out: Path, report: Report) -> list[TextGridPlan]:
    """`out` mirrors the corpus's folder, or else the deepest one that holds all the audio."""
    by_file = defaultdict(list)
    for utterance in sorted(corpus.utterances, key=lambda utterance: utterance.start):
        by_file[_plain(utterance.path)].append(utterance)
    if not by_file:
        return []
    root = _plain(corpus.path)
    if not all(root in path.parents for path in by_file):
        root = Path(os.path.commonpath([path.parent for path in by_file]))
    jobs: dict[Path, TextGridPlan] = {}
    for path, utterances in by_file.items():
        target = out.absolute() / path.relative_to(root).with_suffix(SUFFIX)
        if target in jobs:
            report(Problem(str(path), f"another file's TextGrid is {target} too. Rename one."))
        else:
            jobs[target] = TextGridPlan(target, tuple(utterances))
    return list(jobs.values())


def make_textgrids(
    model: Model, jobs: Sequence[TextGridPlan], report: Report, progress: Progress = no_progress
) -> Iterator[tuple[Path, str]]:
    """Yield the target and text of each job in which something could be aligned."""
    for batch in map_work(partial(_label_batch, model), batches(jobs), "Aligning", progress):
        for target, text, problems in batch:
            for problem in problems:
                report(problem)
            if text:
                yield target, text


def _label_batch(
    model: Model, jobs: Sequence[TextGridPlan]
) -> list[tuple[Path, str | None, list[Problem]]]:
    return [(job.target, *_label(model, job.utterances)) for job in jobs]


def _label(model: Model, utterances: Sequence[Utterance]) -> tuple[str | None, list[Problem]]:
    words: list[Segment] = []
    phones: list[Segment] = []
    problems: list[Problem] = []
    end = 0.0
    for utterance in utterances:
        with reporting(utterance.id, problems.append):
            transcript, samples = transcript_of(model, utterance), utterance.load()
            aligned = align(model, transcript, samples)
            said = _shifted([Segment(w.word, w.start, w.end) for w in aligned.words], utterance)
            if words and said[0].start < words[-1].end:
                what = "Its words overlap those before, which one tier cannot show. Mend its times."
                raise TpsvError("bad_table", what)
            words += said
            phones += _shifted(aligned_phones(aligned), utterance)
            end = max(end, round(utterance.start + len(samples) / SAMPLE_RATE, _DECIMALS))
    tiers = {WORD_TIER: words, PHONEME_TIER: phones}
    return format_textgrid(tiers, end) if words else None, problems


def _shifted(segments: Sequence[Segment], utterance: Utterance) -> list[Segment]:
    def shifted(time: float) -> float:
        return round(utterance.start + time, _DECIMALS)

    return [Segment(each.label, shifted(each.start), shifted(each.end)) for each in segments]


def _plain(path: Path) -> Path:
    """Without `..`, which would lead out of the output folder; links are left as they are."""
    return Path(os.path.normpath(path))
