"""A trained model. Each part is read when it is first needed."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from uuid import UUID, uuid4

from tpsv.audio.recording import Band
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.model.folder import (
    LANGUAGE_FOLDER,
    PHONEME_FILE,
    Description,
    read_calibration,
    read_description,
    read_network,
    read_phonemes,
    read_stream,
)
from tpsv.speaker.calibration import Calibration
from tpsv.speaker.stream import Stream
from tpsv.speaker.voiceprint import VOICEPRINT_VERSION
from tpsv.text.language import ENGLISH, Language

DEFAULT_MODEL = Path(__file__).parent / "english"


@dataclass(frozen=True, eq=False)
class Model:
    folder: Path
    description: Description
    lexicons: tuple[Path, ...]
    _loading: UUID = field(default_factory=uuid4)
    _streams: dict[Band, Stream] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """Voiceprints are kept under this, and rebuilt when it changes."""
        return f"{self.description.name}-{self.description.digest}-{VOICEPRINT_VERSION}"

    @property
    def bands(self) -> tuple[Band, ...]:
        """The widest first."""
        return tuple(band for band in Band if band in self.description.front_ends)

    @cached_property
    def aligner(self) -> Aligner:
        network = read_network(self.folder, self.description.network_filters)
        return Aligner(self._read_phonemes(), network)

    def _read_phonemes(self) -> PhonemeModels:
        if inventory := self.description.phonemes:
            return read_phonemes(self.folder / PHONEME_FILE, inventory)
        return load_model()._read_phonemes()

    @cached_property
    def language(self) -> Language:
        own = self.folder / LANGUAGE_FOLDER
        is_english = self.description.phonemes in (None, load_model().description.phonemes)
        folder = ENGLISH if is_english and not own.exists() else own
        return Language.load(folder, self.aligner.phonemes.symbols, self.lexicons)

    @cached_property
    def calibration(self) -> Calibration:
        return read_calibration(self.folder)

    def stream(self, band: Band) -> Stream:
        if band not in self._streams:
            self._streams[band] = read_stream(self.folder, self.description, band)
        return self._streams[band]

    def __reduce__(self) -> tuple[object, ...]:
        """A worker is sent the folder's name, and reads it once for each time it is loaded."""
        return _read_in_worker, (self.folder, self.lexicons, self._loading)


def load_model(folder: Path = DEFAULT_MODEL, lexicons: tuple[Path, ...] = ()) -> Model:
    lexicons = tuple(path.absolute() for path in lexicons)
    return Model(folder.absolute(), read_description(folder), lexicons)


@lru_cache(maxsize=2)
def _read_in_worker(folder: Path, lexicons: tuple[Path, ...], loading: UUID) -> Model:
    return load_model(folder, lexicons)
