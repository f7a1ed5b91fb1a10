"""A training's speech: what the models learn from, and what is kept for calibration."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tpsv.audio.spectrogram import Band
from tpsv.corpus.problems import Problem, Report
from tpsv.corpus.records import Utterance
from tpsv.corpus.textgrids import textgrid_beside
from tpsv.corpus.trials import TrialList
from tpsv.errors import TpsvError
from tpsv.text.language import Language
from tpsv.training.data.holdout import enough_for_trials, hold_apart
from tpsv.training.data.sources import read_source
from tpsv.training.data.survey import UsableUtterance, hours_of, transcribed
from tpsv.training.data.trials import read_trials, speakers_of
from tpsv.training.request import Request
from tpsv.training.workspace import UNFINISHED

_LEAST_TRANSCRIBED_MINUTES = 2
_LEAST_KNOWN_SHARE = 0.05


@dataclass(frozen=True)
class Listing:
    """copies: only those that a recipe states; speakers: each corpus's credit, and their names"""

    utterances: list[Utterance]
    copies: dict[Path, int]
    speakers: list[tuple[str, set[str]]]

    @classmethod
    def of(cls, request: Request, report: Report) -> Self:
        listed, out = cls([], {}, []), request.out.resolve() / UNFINISHED
        for source in request.background:
            found = read_source(request.data, source, report)
            # A model's folder inside its corpus holds recordings too, until it is finished.
            utterances = [each for each in found if out not in each.path.resolve().parents]
            listed.utterances.extend(utterances)
            names = {each.speaker for each in utterances}
            listed.speakers.append((source.credit or source.path, names))
            if source.copies:
                listed.copies.update((each.path, source.copies) for each in utterances)
        return listed

    def fingerprint(self) -> list[object]:
        """Changes when a recording, a text or a TextGrid is mended."""
        audio = dict.fromkeys(each.path for each in self.utterances)
        files = (*audio, *filter(None, map(textgrid_beside, audio)))
        return [self.utterances, [path.stat().st_mtime_ns for path in files]]


@dataclass(frozen=True)
class TrainingData:
    """Calibration has `lists` from the recipe, or else the speech `held_apart`."""

    background: list[UsableUtterance]
    held_apart: list[UsableUtterance]
    lists: dict[str, TrialList]
    bands: tuple[Band, ...]

    @classmethod
    def of(cls, request: Request, language: Language, speech: Sequence[UsableUtterance]) -> Self:
        recipe = request.recipe
        lists = read_lists(request, language, {each.utterance.speaker for each in speech})
        apart = set() if lists else hold_apart(speech, recipe.seed, needs_texts=not request.base)
        background = [each for each in speech if each.utterance.speaker not in apart]
        minutes = 60 * hours_of(transcribed(background))
        if not request.base and minutes < _LEAST_TRANSCRIBED_MINUTES:
            raise TpsvError(
                "bad_corpus",
                f"{minutes:.1f} minutes of transcribed speech are left to train on, and "
                f"{_LEAST_TRANSCRIBED_MINUTES} are the least. Add speech.",
            )
        held = enough_for_trials([each for each in speech if each.utterance.speaker in apart])
        bands = _bands(request, max(map(_usual_band, (background, held)), key=list(Band).index))
        return cls(background, held, lists, bands)

    def without_texts_of(self, wrong: Collection[Utterance]) -> Self:
        def checked(speech: Sequence[UsableUtterance]) -> list[UsableUtterance]:
            return [
                replace(each, utterance=replace(each.utterance, text=None))
                if each.utterance in wrong
                else each
                for each in speech
            ]

        return replace(
            self, background=checked(self.background), held_apart=checked(self.held_apart)
        )


def refuse_foreign_lexicon(given: Sequence[Utterance], heard: Sequence[UsableUtterance]) -> None:
    with_text = {each.id for each in given if each.text}
    texts = [each.utterance.text for each in heard if each.utterance.id in with_text]
    if (known := sum(map(bool, texts))) < _LEAST_KNOWN_SHARE * len(texts):
        raise TpsvError(
            "bad_lexicon",
            f"Only {known:,} of {len(texts):,} transcripts can be used. Check that the lexicon "
            "is of their language, with the word first on each line.",
        )


def explained(error: TpsvError, problems: Sequence[Problem]) -> TpsvError:
    """Too little speech is most often the result of speech that was left out."""
    if not problems:
        return error
    shown = " ".join(map(str, problems[:2]))
    return TpsvError(error.code, f"{error} Problems: {len(problems):,}. {shown}")


def _usual_band(speech: Sequence[UsableUtterance]) -> Band:
    """The widest that half of the speech fills."""
    filling = ([each for each in speech if band in each.band.among(tuple(Band))] for band in Band)
    return next(
        band
        for band, own in zip(Band, filling, strict=True)
        if 2 * hours_of(own) >= hours_of(speech)
    )


def _bands(request: Request, usual: Band) -> tuple[Band, ...]:
    """The base's, or else the corpus's own and each narrower one. A voice model needs them all."""
    if request.base:
        return request.base.bands
    return tuple(Band) if request.recipe.voices else usual.among(tuple(Band))


def read_lists(request: Request, language: Language, background: set[str]) -> dict[str, TrialList]:
    """The recipe's trial lists, which may have none of the `background`'s speakers."""
    lists = {
        source.path: read_trials(request.data, source, language, request.recipe.seed)
        for source in request.recipe.calibration
    }
    refuse_shared_speakers(lists, background)
    return lists


def refuse_shared_speakers(lists: Mapping[str, TrialList], background: set[str]) -> None:
    if shared := background & set().union(*map(speakers_of, lists.values())):
        raise TpsvError(
            "bad_config",
            f"Speakers {', '.join(sorted(shared))} are in both the background and the calibration, "
            "which would make the thresholds unsafe. Name them in `without_speakers`.",
        )
