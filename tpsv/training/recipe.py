"""What to train on, and how."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from tpsv.audio.degrade import TELEPHONE_BANDS, degradation
from tpsv.audio.features import FilterBank, FrontEnd
from tpsv.audio.spectrogram import Band
from tpsv.decision.calibration import TextOffsets
from tpsv.errors import TpsvError
from tpsv.files import CONFIGS, Settings, read_config
from tpsv.model.embedding_file import HubFile
from tpsv.model.folder import Constants

_Count = Annotated[int, Meta(gt=0, le=4096)]
_Speed = Annotated[int, Meta(ge=70, le=140)]
_Copies = Annotated[int, Meta(gt=0, le=20)]


class Source(Settings, frozen=True):
    """A corpus, or for calibration also a trial list, by its path from the data folder."""

    path: str
    credit: str = ""
    only_speakers: tuple[str, ...] = ()
    without_speakers: tuple[str, ...] = ()
    prefix: str = ""
    """Put before its speakers' names: sources that share a name are taken to share a speaker."""
    copies: _Copies | None = None
    """In place of `Sizes.copies`."""


class Sizes(Settings, frozen=True):
    """Each that is None is chosen to suit the corpus."""

    phoneme_gaussians: Annotated[int, Meta(ge=3, le=512)] | None = None
    hidden: tuple[_Count, ...] | None = None
    steps: Annotated[int, Meta(gt=0, le=1_000_000)] | None = None
    copies: _Copies | None = None
    """In how many voices the network gets each recording, and so how often."""
    adaptation_steps: Annotated[int, Meta(gt=0, le=1_000_000)] | None = None
    """In place of `steps`, for a borrowed network."""
    # The rest are for a recipe with `voices`.
    speaker_gaussians: _Count = 512
    axes: _Count = 128
    stretches: _Count = 3
    """The most that one speaker gives to the supervectors."""
    embedding_steps: Annotated[int, Meta(gt=0, le=1_000_000)] = 9000


class FrontEnds(Settings, frozen=True):
    phonemes: FrontEnd
    network: FilterBank
    speaker: FrontEnd


class Recipe(Settings, frozen=True):
    """configs/training.toml holds the defaults."""

    seed: Annotated[int, Meta(ge=0)]
    conditions: Annotated[tuple[str, ...], Meta(min_length=1)]
    random_channels: Annotated[int, Meta(ge=0, le=400)]
    channels_held: Annotated[float, Meta(ge=0, le=1)]
    speeds: Annotated[tuple[_Speed, ...], Meta(min_length=1, max_length=4)]
    constants: Constants
    text_offsets: TextOffsets
    bands: dict[Band, FrontEnds]
    name: str = ""
    rooms: str = ""
    noises: str = ""
    """Folders of real impulse responses and noises, from the data folder."""
    sphinx: bool = False
    """Whether to take Sphinx's English HMMs and CMUdict, and train no others."""
    background: tuple[Source, ...] = ()
    network: tuple[Source, ...] = ()
    """More transcribed speech, for the phoneme network alone."""
    voices: tuple[Source, ...] = ()
    """With any, a voice model is trained: supervectors on the background, an embedding on these."""
    synthetic: tuple[Source, ...] = ()
    """With `voices`, the detector of synthesis is trained on these, or else is the default's."""
    calibration: tuple[Source, ...] = ()
    """With none, some of the background's speakers are held apart."""
    text_calibration: tuple[Source, ...] = ()
    """More trial lists, for the text gate alone."""
    embedding: HubFile | None = None
    """One that the model will download, and not hold in its folder."""
    sizes: Sizes = Sizes()
    phoneme_emphasis: Annotated[float, Meta(ge=0, le=4)] = 0.0
    """The power to which effective phonemes count for more in the speaker score."""


def read_recipe(path: Path | None = None) -> Recipe:
    """A user's file need state only what differs from the defaults."""
    defaults = read_config(CONFIGS / "training.toml", Recipe)
    recipe = defaults if path is None else read_config(path, Recipe, defaults)
    for condition in recipe.conditions:
        degradation(condition)
    if set(recipe.conditions).isdisjoint(TELEPHONE_BANDS):
        raise TpsvError(
            "bad_config",
            f"Mend {path}: `conditions` needs one of {', '.join(TELEPHONE_BANDS)}, "
            "to set thresholds for telephone speech.",
        )
    return recipe
