import numpy as np
import pytest

from tpsv.scoring.voice.mixtures import Statistics
from tpsv.scoring.voice.space import whitened_offsets
from tpsv.training.recipe import read_recipe
from tpsv.training.speaker.models import fit_space

CONSTANTS = read_recipe().constants
WHITENING = np.tile(np.eye(5, dtype=np.float32), (8, 1, 1))
CHANNEL = np.random.default_rng(0).normal(size=(8, 5))


def recording(random, voice):
    offsets = voice + 2 * random.normal() * CHANNEL + 0.3 * random.normal(size=voice.shape)
    return Statistics(np.full(8, 20.0), 22 * offsets)


def supervector(whitening, statistics):
    return whitened_offsets(whitening, statistics, CONSTANTS.supervector_relevance)


@pytest.fixture
def space():
    random = np.random.default_rng(1)
    voices = random.normal(size=(60, 8, 5))
    vectors = [supervector(WHITENING, recording(random, voice)) for voice in voices.repeat(4, 0)]
    return fit_space(
        WHITENING, np.array(vectors), np.arange(60).repeat(4).astype(str), 10, CONSTANTS
    )


def test_the_shortcut_gives_the_cosine_of_the_shrunk_vectors(space):
    random = np.random.default_rng(2)
    one, other = (recording(random, random.normal(size=(8, 5))) for _ in range(2))
    shrink = np.eye(40) + space.axes.T @ np.diag(space.shrinkage - 1) @ space.axes
    a, b = (shrink @ (supervector(WHITENING, each) - space.centre) for each in (one, other))

    cosine = space.project(one) @ space.project(other)

    assert cosine == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-5)


def test_the_axis_shrunk_most_is_the_channel(space):
    axis = space.axes[space.shrinkage.argmin()]
    assert abs(axis @ CHANNEL.ravel()) / np.linalg.norm(CHANNEL) > 0.98
