import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.cohort.sketch import Sketch
from tpsv.scoring.voice.embedding import unit


def at_cosines(random, size, cosines):
    """A vector, and others at about those cosines with it."""
    own, *noises = unit(random.normal(size=(1 + len(cosines), size)))
    return own, unit(np.outer(cosines, own) + np.sqrt(1 - np.square(cosines))[:, None] * noises)


@given(
    st.integers(0, 2**32),
    st.sampled_from([8192, 12_000, 20_480]),
    st.lists(st.floats(-1, 1), min_size=1, max_size=4),
)
def test_its_cosines_are_near_the_true_ones(seed, size, cosines):
    random = np.random.default_rng(seed)
    (embedding, embeddings), (vector, vectors) = (
        at_cosines(random, n, cosines) for n in (160, size)
    )
    found = Sketch.of(embedding, vector).cosines([*map(Sketch.of, embeddings, vectors)])
    assert found[0] == pytest.approx(embeddings @ embedding, abs=0.001)
    # Four standard errors of a share of 8,192 signs.
    assert found[1] == pytest.approx(vectors @ vector, abs=0.08)


def test_the_shipped_models_supervectors_fill_every_sign(model):
    """An unused sign would be the same for everyone, and make strangers alike."""
    signs = 8 * len(Sketch.of(np.ones(1), np.ones(1)).signs)
    assert all(len(model.supervector_scorer(band).space.centre) >= signs for band in model.bands)


def test_it_takes_little_over_a_kilobyte():
    sketch = Sketch.of(np.ones(192), np.ones(50_000))
    assert len(sketch.embedding + sketch.signs) < 1500
