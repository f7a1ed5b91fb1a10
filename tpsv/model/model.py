"""A trained model. Each part is read when it is first needed."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import msgspec

from tpsv.audio.spectrogram import Band, Spectrogram
from tpsv.decision.calibration import Calibration
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.model.embedding_file import open_embedding
from tpsv.model.folder import (
    LANGUAGE_FOLDER,
    PHONEME_FILE,
    Description,
    read_calibration,
    read_channel_scorer,
    read_description,
    read_network,
    read_phonemes,
    read_speaker_models,
)
from tpsv.scoring.scorer import Scorer
from tpsv.scoring.text.suspects import SuspectScorer
from tpsv.scoring.text.wording import WordingScorer
from tpsv.scoring.voice.adapted_hmm import AdaptedHmmScorer
from tpsv.scoring.voice.channel import ChannelScorer
from tpsv.scoring.voice.conditions import ConditionsScorer
from tpsv.scoring.voice.embedding import EmbeddingScorer
from tpsv.scoring.voice.models import SpeakerModels
from tpsv.scoring.voice.onnx_embedding import EmbeddingNetwork
from tpsv.scoring.voice.supervector import CosineScorer
from tpsv.scoring.voiceprint import VOICEPRINT_LAYOUT
from tpsv.text.language import ENGLISH, Language

DEFAULT_MODEL = Path(__file__).parent / "english"
NEURAL_MODEL = DEFAULT_MODEL.with_name("english-neural")
"""It has a description and a calibration of its own, and shares the default model's arrays."""
SCORING_VERSION = 3
"""Raise this when the same model would give other scores. Fitted thresholds are then refused."""


@dataclass(frozen=True, eq=False)
class Model:
    folder: Path
    description: Description
    lexicons: tuple[Path, ...]
    _loading: UUID = field(default_factory=uuid4)
    _speaker_models: dict[Band, SpeakerModels] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """Differs between models that score differently. Fitted thresholds are tied to it."""
        return f"{self.description.name}-{self._calibrated_digest}-{SCORING_VERSION}"

    @cached_property
    def _calibrated_digest(self) -> str:
        scoring = msgspec.json.encode([self.description.digest, self.calibration])
        return hashlib.sha256(scoring).hexdigest()[:12]

    @property
    def voiceprint_id(self) -> str:
        """Voiceprints are kept under this, and rebuilt from their takes when it changes."""
        name, digest = self.description.name, self.description.digest
        return f"{name}-{digest}-{SCORING_VERSION}/{VOICEPRINT_LAYOUT}"

    @property
    def bands(self) -> tuple[Band, ...]:
        """The widest first."""
        return tuple(band for band in Band if band in self.description.front_ends)

    def bands_of(self, spectrogram: Spectrogram) -> tuple[Band, ...]:
        return spectrogram.bands(self.bands)

    @property
    def text_scorers(self) -> list[Scorer[Any]]:
        return [WordingScorer(), SuspectScorer(self.language.digit_words)]

    def voice_scorers(self, band: Band) -> list[Scorer[Any]]:
        scorers: list[Scorer[Any] | None] = [
            self.hmm_scorer(band),
            self.cosine_scorer(band),
            self.embedding_scorer(band),
            ConditionsScorer(band),
        ]
        return [scorer for scorer in scorers if scorer]

    def embedding_scorer(self, band: Band) -> EmbeddingScorer | None:
        return EmbeddingScorer(self.embedding, band) if self.embedding else None

    @cached_property
    def embedding(self) -> EmbeddingNetwork | None:
        described = self.description.embedding
        return open_embedding(self.folder, described) if described else None

    @property
    def arrays_folder(self) -> Path:
        return DEFAULT_MODEL if self.folder == NEURAL_MODEL else self.folder

    @cached_property
    def channel_scorer(self) -> ChannelScorer | None:
        """None for a model of format 1, which was calibrated without references."""
        return read_channel_scorer(self.arrays_folder) if self.description.has_references else None

    def cosine_scorer(self, band: Band) -> CosineScorer:
        return CosineScorer(self.speaker_models(band))

    def hmm_scorer(self, band: Band) -> AdaptedHmmScorer:
        constants, models = self.description.constants, self.speaker_models(band)
        return AdaptedHmmScorer(models, constants.hmm_relevance, constants.realignment_weight)

    @cached_property
    def aligner(self) -> Aligner:
        inputs = self.description.constants.network_input(self.description.network_filters)
        return Aligner(self._read_phonemes(), read_network(self.arrays_folder, inputs))

    def _read_phonemes(self) -> PhonemeModels:
        if inventory := self.description.phonemes:
            return read_phonemes(self.arrays_folder / PHONEME_FILE, inventory)
        return load_model()._read_phonemes()

    @cached_property
    def language(self) -> Language:
        own = self.arrays_folder / LANGUAGE_FOLDER
        is_english = self.description.phonemes in (None, load_model().description.phonemes)
        folder = ENGLISH if is_english and not own.exists() else own
        return Language.load(folder, self.aligner.phonemes.symbols, self.lexicons)

    @cached_property
    def calibration(self) -> Calibration:
        return read_calibration(self.folder)

    def speaker_models(self, band: Band) -> SpeakerModels:
        if band not in self._speaker_models:
            self._speaker_models[band] = read_speaker_models(
                self.arrays_folder, self.description, band
            )
        return self._speaker_models[band]

    def __reduce__(self) -> tuple[object, ...]:
        """A worker is sent the folder's name, and reads it once for each time it is loaded."""
        return _read_in_worker, (self.folder, self.lexicons, self._loading)


def load_model(folder: Path = DEFAULT_MODEL, lexicons: tuple[Path, ...] = ()) -> Model:
    lexicons = tuple(path.absolute() for path in lexicons)
    return Model(folder.absolute(), read_description(folder), lexicons)


@lru_cache(maxsize=2)
def _read_in_worker(folder: Path, lexicons: tuple[Path, ...], loading: UUID) -> Model:
    return load_model(folder, lexicons)
