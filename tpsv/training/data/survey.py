"""Reads every recording once, and says what it is good for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tpsv.audio.spectrogram import Band, analyse
from tpsv.corpus.problems import Problem, Report
from tpsv.corpus.records import Utterance
from tpsv.corpus.textgrids import Segment, read_words, textgrid_beside
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, batches, map_work
from tpsv.text.language import Language
from tpsv.text.transcriber import not_in_lexicon
from tpsv.text.transcript import unknown_words
from tpsv.training.data.phrases import phrases
from tpsv.units import SAMPLE_RATE, Decibels, Seconds

MAX_TRAINING_SECONDS = 120
_TEXTGRID_PHRASE: tuple[Seconds, Seconds] = (8, 20)
_LEAST_SNR: Decibels = 8.0
TEXT_UNUSED = "Its transcript was not used."


@dataclass(frozen=True, slots=True)
class UsableUtterance:
    """Usable speech. It has a text only if the lexicon holds most of its words."""

    utterance: Utterance
    seconds: Seconds
    band: Band


@dataclass(frozen=True)
class Survey:
    speech: list[UsableUtterance]
    problems: list[Problem]


def survey(language: Language, utterances: Sequence[Utterance], progress: Progress) -> Survey:
    whole = Survey([], [])
    work = partial(_survey_batch, language)
    for part in map_work(work, batches(utterances), "Reading the recordings", progress):
        whole.speech.extend(part.speech)
        whole.problems.extend(part.problems)
    return whole


def transcribed(speech: Sequence[UsableUtterance]) -> list[UsableUtterance]:
    return [each for each in speech if each.utterance.text]


def hours_of(speech: Sequence[UsableUtterance]) -> float:
    return sum(each.seconds for each in speech) / 3600


def problem_with(utterance: Utterance, what: str) -> Problem:
    is_part = utterance.start or utterance.end
    return Problem(f"{utterance.path}{f' at {utterance.start:.1f} s' if is_part else ''}", what)


def _survey_batch(language: Language, utterances: Sequence[Utterance]) -> Survey:
    found = Survey([], [])
    for utterance in utterances:
        for part in _parts(utterance, found.problems.append):
            try:
                found.speech.append(_examine(language, part, found.problems.append))
            except TpsvError as error:
                found.problems.append(problem_with(part, error.message))
    return found


def _parts(utterance: Utterance, report: Report) -> Iterator[Utterance]:
    """A TextGrid's words serve for want of a transcript, and cut a long recording up."""
    words = _timed_words(utterance, report)
    if words and words[-1].end - utterance.start > _TEXTGRID_PHRASE[1]:
        for number, each in enumerate(phrases(words, *_TEXTGRID_PHRASE)):
            part = replace(utterance, start=each.start, end=each.end)
            yield replace(part, id=f"{utterance.id}-{number}", text=each.label)
    else:
        yield replace(utterance, text=utterance.text or " ".join(w.label for w in words) or None)


def _timed_words(utterance: Utterance, report: Report) -> list[Segment]:
    grid = textgrid_beside(utterance.path)
    try:
        words = read_words(grid) if grid else None
    except TpsvError as error:
        report(problem_with(utterance, f"Its TextGrid was not used. {error.message}"))
        return []
    end = utterance.end or float("inf")
    return [word for word in words or () if utterance.start <= (word.start + word.end) / 2 <= end]


def _examine(language: Language, utterance: Utterance, report: Report) -> UsableUtterance:
    samples = utterance.opening(MAX_TRAINING_SECONDS + 1)
    spectrogram = analyse(samples)
    if spectrogram is None or not spectrogram.snr >= _LEAST_SNR:
        raise TpsvError("no_speech", "It holds no speech that stands out from its noise.")
    if spectrogram.band is None:
        raise TpsvError("narrowband", "It is duller than a telephone.")
    seconds = len(samples) / SAMPLE_RATE
    if seconds > MAX_TRAINING_SECONDS:
        seconds = MAX_TRAINING_SECONDS
        if utterance.text:
            what = f"It is over {seconds} s, too long to align. Give segments. {TEXT_UNUSED}"
            report(problem_with(utterance, what))
        utterance = replace(utterance, text=None, end=utterance.start + seconds)
    if utterance.text:
        try:
            if unknown := unknown_words(language.transcribe_loosely(utterance.text)):
                report(problem_with(utterance, f"{not_in_lexicon(unknown)} The rest was used."))
        except TpsvError as error:
            report(problem_with(utterance, f"{error.message} {TEXT_UNUSED}"))
            utterance = replace(utterance, text=None)
    return UsableUtterance(utterance, seconds, spectrogram.band)
