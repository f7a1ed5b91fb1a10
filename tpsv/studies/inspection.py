"""Finds all that would keep a corpus's recordings out of a study."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from tpsv.audio.spectrogram import analyse
from tpsv.corpus.manifest import find_table
from tpsv.corpus.problems import Problem
from tpsv.corpus.records import Corpus, Utterance
from tpsv.corpus.textgrids import textgrid_beside
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, batches, map_work, no_progress
from tpsv.studies.segments import Segmenter, align, check_length, transcript_of
from tpsv.text.transcriber import UnknownWordsError, not_in_lexicon
from tpsv.units import SAMPLE_RATE, Samples, Seconds


@dataclass(frozen=True)
class Inspection:
    recordings: int
    speakers_with_sessions: int
    """The number of speakers who have two or more sessions."""
    textgrids: int
    seconds: Seconds
    problems: tuple[Problem, ...]
    unknown_words: dict[str, int]
    """How many recordings hold each, the most frequent first."""


@dataclass(frozen=True)
class _Finding:
    faults: list[str]
    seconds: Seconds = 0.0
    digest: bytes | None = None
    unknown_words: tuple[str, ...] = ()


def inspect_corpus(
    corpus: Corpus, segmenter: Segmenter, listen: bool = False, progress: Progress = no_progress
) -> Inspection:
    """With `listen`, each recording is also aligned, to see that it holds its words."""
    work = partial(_inspect_batch, segmenter, listen)
    found = map_work(work, batches(corpus.utterances), "Checking", progress)
    findings = [finding for batch in found for finding in batch]
    problems = [*corpus.problems, *_lone_speaker(corpus)]
    first_with: dict[bytes, str] = {}
    for utterance, finding in zip(corpus.utterances, findings, strict=True):
        problems += [Problem(utterance.id, fault) for fault in finding.faults]
        first = first_with.setdefault(finding.digest, utterance.id) if finding.digest else None
        if first not in (None, utterance.id):
            problems.append(Problem(utterance.id, f"The audio is a copy of {first}. Keep one."))
    sessions: dict[str, set[str | None]] = {}
    for utterance in corpus.utterances:
        sessions.setdefault(utterance.speaker, set()).add(utterance.session)
    paths = {utterance.path for utterance in corpus.utterances}
    unknown = Counter(word for finding in findings for word in finding.unknown_words)
    return Inspection(
        recordings=len(findings),
        speakers_with_sessions=sum(len(own - {None}) > 1 for own in sessions.values()),
        textgrids=sum(textgrid_beside(path) is not None for path in paths),
        seconds=sum(finding.seconds for finding in findings),
        problems=tuple(problems),
        unknown_words=dict(unknown.most_common()),
    )


def _lone_speaker(corpus: Corpus) -> Iterator[Problem]:
    """A folder of only one speaker usually means that the folder above the corpus was named."""
    if len(corpus.speakers) == 1 and not find_table(corpus.path, "corpus"):
        folder = corpus.path / corpus.speakers[0]
        if any(folder in utterance.path.parents for utterance in corpus.utterances):
            what = f"there is only one speaker. If {folder} is the corpus, name that folder."
            yield Problem(str(corpus.path), what)


def _inspect_batch(
    segmenter: Segmenter, listen: bool, utterances: Sequence[Utterance]
) -> list[_Finding]:
    return [_inspect(segmenter, listen, utterance) for utterance in utterances]


def _inspect(segmenter: Segmenter, listen: bool, utterance: Utterance) -> _Finding:
    faults: list[str] = []
    unknown: tuple[str, ...] = ()
    if utterance.text or not textgrid_beside(utterance.path):
        try:
            transcript_of(segmenter.model, utterance)
        except UnknownWordsError as error:
            unknown = error.words
            faults.append(not_in_lexicon(unknown))
        except TpsvError as error:
            faults.append(error.message)
    return replace(_inspect_audio(segmenter, listen, utterance, faults), unknown_words=unknown)


def _inspect_audio(
    segmenter: Segmenter, listen: bool, utterance: Utterance, faults: list[str]
) -> _Finding:
    labelled = textgrid_beside(utterance.path) is not None
    samples: Samples | None = None
    with _noting(faults):
        samples = utterance.load()
    if samples is None:
        return _Finding(faults)
    seconds = len(samples) / SAMPLE_RATE
    with _noting(faults):
        if labelled:
            segmenter.own_phones(utterance, seconds)
        else:
            check_length(samples)
    if analyse(samples) is None:
        return _Finding([*faults, "There is no sound in the audio. Check the recording."], seconds)
    if listen and not labelled and not faults:
        with _noting(faults):
            align(segmenter.model, transcript_of(segmenter.model, utterance), samples)
    return _Finding(faults, seconds, hashlib.sha256(samples.tobytes()).digest())


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except TpsvError as error:
        faults.append(error.message)
