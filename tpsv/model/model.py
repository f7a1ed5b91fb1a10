"""A trained model. Each part is read when it is first needed."""

import hashlib
import logging
import re
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from uuid import UUID, uuid4

import msgspec

from tpsv.audio.spectrogram import Band
from tpsv.cohort.simulated import SimulatedCohort
from tpsv.decision.calibration import Calibration, TextCalibration, VoiceCalibration
from tpsv.errors import TpsvError
from tpsv.files import LEXICON
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.model import folder as files
from tpsv.model.cohort_cache import cached_cohort
from tpsv.model.embedding_file import EmbeddingDescription, open_embedding, read_countermeasure
from tpsv.scoring.clones.countermeasure import Countermeasure
from tpsv.scoring.clones.detector import Detector
from tpsv.scoring.voice.adapted_hmm import AdaptedHmmScorer
from tpsv.scoring.voice.embedding import Embedder
from tpsv.scoring.voice.mixtures import TiedMixtures
from tpsv.scoring.voice.supervector import SupervectorScorer
from tpsv.scoring.voiceprint import VOICEPRINT_LAYOUT
from tpsv.text.language import ENGLISH, Language, built_in_languages

DEFAULT_MODEL = Path(__file__).parent / "english"
NEURAL_MODEL = DEFAULT_MODEL.with_name("english-neural")
"""It differs from the default model only in its embedding, and shares that one's other files."""
SCORING_VERSION = 3
"""Raise this when the same model would give other scores. Fitted thresholds are then refused."""

_SHARED_PARTS = ("aligner", "embedder", "cohort", "detector", "voice_calibration", "voiceprint_id")

_log = logging.getLogger("tpsv.model")


@dataclass(frozen=True, eq=False)
class Model:
    """One language's phoneme models and text gate, with a voice model that serves any language."""

    folder: Path
    description: files.Description
    lexicons: tuple[Path, ...]
    countermeasure: tuple[Path, float] | None = None
    """A user's file in place of the built-in detector of synthesis, with its score's spread."""
    language_code: str | None = None
    """A language that comes with tpsv, in place of the model's own."""
    embedding_file: Path | None = None
    """In place of the download."""
    _loading: UUID = field(default_factory=uuid4)
    _mixtures: dict[Band, TiedMixtures] = field(default_factory=dict)
    _supervector_scorers: dict[Band, SupervectorScorer] = field(default_factory=dict)
    _other_languages: dict[str | None, "Model"] = field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        """Differs between models that score differently. Fitted thresholds are tied to it."""
        return f"{self.description.name}-{self._digest(self.calibration)}-{SCORING_VERSION}"

    @cached_property
    def voiceprint_id(self) -> str:
        """Voiceprints are kept under this, and rebuilt from their takes when it changes."""
        own = [self.detector.digest] if isinstance(self.detector, Countermeasure) else []
        return f"{self.description.name}-{self._digest(*own)}-{SCORING_VERSION}/{VOICEPRINT_LAYOUT}"

    def _digest(self, *more: object) -> str:
        digests = self.description.digest, self.voice_model.description.digest
        return hashlib.sha256(msgspec.json.encode([digests, more])).hexdigest()[:12]

    @property
    def arrays_folder(self) -> Path:
        shares = self.folder == NEURAL_MODEL or self.description.borrows
        return DEFAULT_MODEL if shares else self.folder

    @property
    def network_folder(self) -> Path:
        """It holds the phoneme network, and the text gate that goes with it."""
        return self.folder if self.description.has_network else self.arrays_folder

    @cached_property
    def aligner(self) -> Aligner:
        inputs = self.description.constants.network_input(self.description.network_filters)
        return Aligner(self._read_phonemes(), files.read_network(self.network_folder, inputs))

    def _read_phonemes(self) -> PhonemeModels:
        if inventory := self.description.phonemes:
            return files.read_phonemes(self.arrays_folder / files.PHONEME_FILE, inventory)
        return load_model()._read_phonemes()

    @cached_property
    def language(self) -> Language:
        folder = self._language_folder
        lexicons = [path for path in self.lexicons if self.named_for(path) in (None, folder)]
        return Language.load(folder, self.aligner.phonemes.symbols, lexicons)

    def named_for(self, lexicon: Path) -> Path | None:
        """The folder of the language that a name such as `products.es.dict` gives."""
        code = Path(lexicon.stem).suffix[1:].lower()
        return LEXICON / code if code in self.languages else None

    @cached_property
    def _language_folder(self) -> Path:
        code = self.chosen_language(None)
        return LEXICON / code if code else self._own_language

    def chosen_language(self, named: str | None) -> str | None:
        """The code of that one, or else of the one that the model was loaded with, if any."""
        named = self.language_code if named is None else named
        return None if named is None else self.built_in(named)

    @cached_property
    def _own_language(self) -> Path:
        own = self.folder / files.LANGUAGE_FOLDER
        return ENGLISH if self._has_english_phonemes and not own.exists() else own

    @cached_property
    def _has_english_phonemes(self) -> bool:
        return self.description.phonemes in (None, load_model().description.phonemes)

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """Those that come with tpsv and that it can hear. They all borrow English phonemes."""
        return built_in_languages() if self._has_english_phonemes else ()

    def built_in(self, language: str) -> str:
        """`es-MX` and `ES` are both `es`."""
        code = re.split("[-_]", str(language).strip().lower())[0]
        if code not in self.languages:
            advice = f"Choose from {', '.join(self.languages)}" if self.languages else "Name none"
            raise TpsvError(
                "unknown_language", f"The model has no language {str(language)[:40]!r}. {advice}."
            )
        return code

    def speaking(self, language: str | None) -> "Model":
        """The same voices and sounds, with another language's words. None is the model's own."""
        code = None if language is None else self.built_in(language)
        if (LEXICON / code if code else self._own_language) == self._language_folder:
            return self
        if code not in self._other_languages:
            lexicons = tuple(filter(self.named_for, self.lexicons))
            other = replace(self, language_code=code, lexicons=lexicons)
            vars(other).update({part: getattr(self, part) for part in _SHARED_PARTS})
            self._other_languages[code] = other
        return self._other_languages[code]

    @property
    def bands(self) -> tuple[Band, ...]:
        """Those for which its phoneme states have mixtures, the widest first."""
        return tuple(band for band in Band if band in self.description.front_ends)

    def mixtures(self, band: Band) -> TiedMixtures:
        """Of that band, or else of the nearest that the model has."""
        band = (band.among(self.bands) or self.bands)[0]
        if band not in self._mixtures:
            self._mixtures[band] = files.read_mixtures(self.arrays_folder, self.description, band)
        return self._mixtures[band]

    def hmm_scorer(self, band: Band) -> AdaptedHmmScorer:
        constants, mixtures = self.description.constants, self.mixtures(band)
        return AdaptedHmmScorer(mixtures, constants.hmm_relevance, constants.realignment_weight)

    @property
    def voice_model(self) -> "Model":
        """The one whose supervectors and built-in embedding it uses."""
        return self if self.description.has_voice_model else self._default

    @cached_property
    def _default(self) -> "Model":
        return load_model()

    def supervector_scorer(self, band: Band) -> SupervectorScorer:
        if band not in self._supervector_scorers:
            voice = self.voice_model
            space = files.read_space(voice.arrays_folder, voice.description, band)
            scorer = SupervectorScorer(
                voice.mixtures(band), space, self.description.phoneme_weights
            )
            self._supervector_scorers[band] = scorer
        return self._supervector_scorers[band]

    @cached_property
    def onnx_embedding(self) -> EmbeddingDescription | None:
        """None also for one that no back end was fitted to, as in a folder of format 2."""
        described = self.description.embedding
        if described is None or self.description.has_back_end or has_shipped_back_end(described):
            return described
        _log.warning(
            "The embedding of %s has no back end, so the built-in one is used. To fit one, run "
            "`tpsv train` with --base and --embedding.",
            self.folder,
        )
        return None

    @cached_property
    def embedder(self) -> Embedder:
        if self.onnx_embedding:
            return open_embedding(self.folder, self.onnx_embedding, self.embedding_file)
        return files.read_tdnn(self.voice_model.arrays_folder)

    @cached_property
    def cohort(self) -> SimulatedCohort:
        if self.onnx_embedding:
            return cached_cohort(self.embedder, self.onnx_embedding)
        return files.read_cohort(self.voice_model.arrays_folder / files.COHORT_FILE)

    @cached_property
    def detector(self) -> Detector:
        if self.countermeasure:
            return read_countermeasure(*self.countermeasure)
        return files.read_detector(self.voice_model.arrays_folder)

    @cached_property
    def text_calibration(self) -> TextCalibration:
        return files.read_text_calibration(self.network_folder)

    @cached_property
    def voice_calibration(self) -> VoiceCalibration:
        shipped = NEURAL_MODEL if self.onnx_embedding else DEFAULT_MODEL
        return files.read_back_end(self.folder if self.description.has_back_end else shipped)

    @property
    def calibration(self) -> Calibration:
        return Calibration(self.text_calibration, self.voice_calibration)

    def __reduce__(self) -> tuple[object, ...]:
        """A worker is sent the folder's name, and reads it once for each time it is loaded."""
        given = self.folder, self.lexicons, self.countermeasure, self.language_code
        return _read_in_worker, (*given, self.embedding_file, self._loading)


def load_model(
    folder: Path = DEFAULT_MODEL,
    lexicons: tuple[Path, ...] = (),
    countermeasure: tuple[Path, float] | None = None,
    language: str | None = None,
    embedding_file: Path | None = None,
) -> Model:
    lexicons = tuple(path.absolute() for path in lexicons)
    description = files.read_description(folder)
    if description.borrows:
        description = description.borrowing_from(files.read_description(DEFAULT_MODEL))
    return Model(folder.absolute(), description, lexicons, countermeasure, language, embedding_file)


def has_shipped_back_end(embedding: EmbeddingDescription) -> bool:
    """Whether it is the network of `english-neural`, in any export."""
    shipped = files.read_description(NEURAL_MODEL).embedding
    return shipped is not None and shipped.has_cosines(embedding.demo_cosines)


@lru_cache(maxsize=2)
def _read_in_worker(
    folder: Path,
    lexicons: tuple[Path, ...],
    countermeasure: tuple[Path, float] | None,
    language: str | None,
    embedding_file: Path | None,
    loading: UUID,
) -> Model:
    return load_model(folder, lexicons, countermeasure, language, embedding_file)
