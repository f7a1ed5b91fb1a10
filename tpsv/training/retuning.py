"""Moves a base model's speaker stream towards a corpus that is too small to replace it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np

from tpsv.audio.recording import Band
from tpsv.hmm.mixture import Gaussians
from tpsv.parallel import map_work
from tpsv.speaker.mixtures import Statistics, TiedMixtures
from tpsv.speaker.stream import Stream
from tpsv.training.copies import OWN_SPEED, Copy, copies_of, for_codebook, supervectors
from tpsv.training.job import Job
from tpsv.training.stretches import Stretch

_RELEVANCE = 30.0
_BASE_SPEAKERS = 5
"""What the base is worth: the mean of fewer speakers says more about them than about a channel."""


def retune_stream(job: Job, base: Stream, stretches: Sequence[Stretch], band: Band) -> Stream:
    """The codebook and the centre move to the new channel, and its voices join the cohort."""
    speakers = len({stretch.speaker for stretch in stretches})
    trust = np.float32(speakers / (speakers + _BASE_SPEAKERS))
    # Another speed would shift the channel's own response.
    unchanged = copies_of(stretches, [OWN_SPEED], band, job.seed)
    natural = for_codebook(unchanged, np.random.default_rng(job.seed))
    work = partial(_statistics, base.mixtures)
    heard = map_work(work, natural, f"Codebook, {band} band", job.progress)
    offsets = trust * reduce(add, filter(None, heard)).offsets(_RELEVANCE)
    codebook = base.mixtures.codebook
    mixtures = replace(
        base.mixtures,
        codebook=Gaussians(codebook.means + offsets, codebook.variances),
        soft_means=base.mixtures.soft_means + offsets,
    )
    copies = copies_of(stretches, job.request.recipe.speeds, band, job.seed)
    vectors, _ = supervectors(mixtures, base.space.whitening, copies, job.progress)
    centre = trust * vectors.mean(axis=0) + (1 - trust) * base.space.centre
    vectors -= centre
    members = base.space.members(vectors)
    return Stream(
        mixtures, replace(base.space, centre=centre, cohort=np.vstack([base.space.cohort, members]))
    )


def _statistics(mixtures: TiedMixtures, copy: Copy) -> Statistics | None:
    recording = copy.record()
    return mixtures.frames(recording).statistics if recording else None
