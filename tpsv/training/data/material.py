"""A training's speech: what the models learn from, and what is kept for calibration."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

from tpsv.audio.spectrogram import Band
from tpsv.corpus.problems import Problem, Report
from tpsv.corpus.records import Utterance
from tpsv.corpus.textgrids import textgrid_beside
from tpsv.corpus.trials import Kind, TrialList
from tpsv.decision.calibration import TrainingCorpus
from tpsv.errors import TpsvError
from tpsv.text.language import Language
from tpsv.training.data.holdout import enough_for_trials, hold_apart
from tpsv.training.data.other_languages import expanded
from tpsv.training.data.sources import read_source
from tpsv.training.data.survey import UsableUtterance, hours_of, transcribed
from tpsv.training.data.trials import read_trials, speakers_of
from tpsv.training.recipe import Source
from tpsv.training.request import Request
from tpsv.training.workspace import UNFINISHED

_LEAST_TRANSCRIBED_MINUTES = 2
_LEAST_KNOWN_SHARE = 0.05
_VOICE_KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)


@dataclass(frozen=True)
class Listing:
    """copies: only those that a recipe states; speakers: each corpus's credit, and their names

    voices, voice_corpora: what an embedding is to be trained on, by corpus
    synthetic: the detector's other class
    network: what only the phoneme network is trained on
    """

    utterances: list[Utterance]
    copies: dict[Path, int]
    speakers: list[tuple[str, set[str]]]
    voices: list[list[Utterance]]
    voice_corpora: tuple[TrainingCorpus, ...]
    synthetic: list[list[Utterance]]
    network: list[tuple[Source, list[Utterance]]]

    @classmethod
    def of(cls, request: Request, report: Report) -> Self:
        heard = [(each, read_source(request.data, each, report)) for each in request.recipe.voices]
        corpora = tuple(
            TrainingCorpus(source.credit or source.path, tuple(sorted({u.speaker for u in own})))
            for source, own in heard
        )
        synthetic = [read_source(request.data, each, report) for each in request.recipe.synthetic]
        more = expanded(request, request.recipe.network)
        network = [(each, read_source(request.data, each, report)) for each in more]
        listed = cls([], {}, [], [own for _, own in heard], corpora, synthetic, network)
        out = request.out.resolve() / UNFINISHED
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

    def corpora_of(self, speakers: Collection[str]) -> tuple[TrainingCorpus, ...]:
        return tuple(
            TrainingCorpus(credit, tuple(sorted(names.intersection(speakers))))
            for credit, names in self.speakers
        )

    @property
    def network_corpora(self) -> list[TrainingCorpus]:
        names: defaultdict[str, set[str]] = defaultdict(set)
        for source, own in self.network:
            names[source.credit or source.path].update(each.speaker for each in own)
        return [TrainingCorpus(credit, tuple(sorted(own))) for credit, own in names.items()]

    def fingerprint(self) -> list[object]:
        """Changes when a recording, a text or a TextGrid is mended."""
        audio = dict.fromkeys(each.path for each in chain(self.utterances, *self.voices))
        files = (*audio, *filter(None, map(textgrid_beside, audio)))
        return [
            self.utterances,
            self.voices,
            self.synthetic,
            self.network,
            [path.stat().st_mtime_ns for path in files],
        ]


@dataclass(frozen=True)
class TrainingData:
    """Calibration has `lists` from the recipe, or else the speech `held_apart`.

    With a base that is kept whole, there is no `background`.
    """

    background: list[UsableUtterance]
    held_apart: list[UsableUtterance]
    lists: dict[str, TrialList]
    bands: tuple[Band, ...]

    @classmethod
    def of(
        cls,
        request: Request,
        language: Language,
        speech: Sequence[UsableUtterance],
        voices: Sequence[Utterance],
        borrows: bool,
    ) -> Self:
        recipe, base = request.recipe, None if borrows else request.base
        heard = {each.utterance.speaker for each in speech} | {each.speaker for each in voices}
        lists = _read_lists(request, language, heard)
        apart = set() if lists else hold_apart(speech, recipe.seed, trains=not base)
        held = enough_for_trials([each for each in speech if each.utterance.speaker in apart])
        if base:
            return cls([], held, lists, base.bands)
        background = [each for each in speech if each.utterance.speaker not in apart]
        minutes = 60 * hours_of(transcribed(background))
        if minutes < _LEAST_TRANSCRIBED_MINUTES and not borrows:
            raise TpsvError(
                "bad_corpus",
                f"{minutes:.1f} minutes of transcribed speech are left to train on, and "
                f"{_LEAST_TRANSCRIBED_MINUTES} are the least. Add speech.",
            )
        usual = max(map(_usual_band, (background, held)), key=list(Band).index)
        # A voice model serves other models too, so it needs every band.
        bands = tuple(Band) if recipe.voices else usual.among(tuple(Band))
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


def _read_lists(request: Request, language: Language, background: set[str]) -> dict[str, TrialList]:
    """The recipe's trial lists, which may have no speaker whom the model is trained on."""
    lists = {
        source.path: read_trials(request.data, source, language, request.recipe.seed)
        for source in request.recipe.calibration
    }
    if request.base:
        known = request.base.description
        corpora = *known.trained_on, *known.embedding_trained_on
        background = background | {name for corpus in corpora for name in corpus.speakers}
    if shared := background & set().union(*map(speakers_of, lists.values())):
        raise TpsvError(
            "bad_config",
            f"Speakers {', '.join(sorted(shared))} are in both the background and the calibration, "
            "which would make the thresholds unsafe. Name them in `without_speakers`.",
        )
    if not request.only_calibrates:
        return lists
    # The base's text gate is kept, so trials of wrong words would only cost time.
    return {
        name: replace(each, trials=tuple(t for t in each.trials if t.kind in _VOICE_KINDS))
        for name, each in lists.items()
    }
