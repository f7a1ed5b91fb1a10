"""Moves a base model's speaker models towards a corpus that is too small to replace it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.hmm.mixture import Gaussians
from tpsv.parallel import map_work
from tpsv.scoring.voice.mixtures import Statistics, TiedMixtures
from tpsv.scoring.voice.models import SpeakerModels
from tpsv.training.run import TrainingRun
from tpsv.training.speaker.copies import OWN_SPEED, Copy, copies_of, for_codebook, supervectors
from tpsv.training.speaker.stretches import Stretch

_RELEVANCE = 30.0
_BASE_SPEAKERS = 5
"""The base counts as this many speakers, since the mean of a few is not their channel's."""


def retune_speaker_models(
    run: TrainingRun, base: SpeakerModels, stretches: Sequence[Stretch], band: Band
) -> SpeakerModels:
    """The codebook and the centre move to the new channel, and its voices join the cohort."""
    speakers = len({stretch.speaker for stretch in stretches})
    trust = np.float32(speakers / (speakers + _BASE_SPEAKERS))
    # Another speed would shift the channel's own response.
    unchanged = copies_of(run, stretches, [OWN_SPEED], band)
    natural = for_codebook(unchanged, np.random.default_rng(run.seed))
    work = partial(_statistics, base.mixtures)
    heard = map_work(work, natural, f"Codebook, {band} band", run.progress)
    offsets = trust * reduce(add, filter(None, heard)).offsets(_RELEVANCE)
    codebook = base.mixtures.codebook
    mixtures = replace(
        base.mixtures,
        codebook=Gaussians(codebook.means + offsets, codebook.variances),
        soft_means=base.mixtures.soft_means + offsets,
    )
    copies = copies_of(run, stretches, run.request.recipe.speeds, band)
    vectors, _ = supervectors(run, mixtures, base.space.whitening, copies)
    centre = trust * vectors.mean(axis=0) + (1 - trust) * base.space.centre
    vectors -= centre
    members = base.space.members(vectors)
    return SpeakerModels(
        band,
        mixtures,
        replace(base.space, centre=centre, cohort=np.vstack([base.space.cohort, members])),
    )


def _statistics(mixtures: TiedMixtures, copy: Copy) -> Statistics | None:
    spectrogram = copy.record()
    return mixtures.frames(spectrogram).statistics if spectrogram else None
