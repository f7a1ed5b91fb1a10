import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from tpsv.audio.features import BIN_HERTZ
from tpsv.audio.spectrogram import Band, Spectrogram
from tpsv.scoring.voice.tdnn import FILTERS, Tdnn


def random_layers(random, filters=4, width=6):
    shapes = {"input": (5 * filters, width), "frames": (width, 7), "output": (14, 3)}
    for n in range(3):
        shapes |= {f"block{n}": (3 * width, width), f"squeeze{n}": (width, 2)}
        shapes[f"excite{n}"] = 2, width
    return {name: random.normal(0, 0.5, (rows + 1, size)) for name, (rows, size) in shapes.items()}


def frame_by_frame(layers, features):
    def affine(name, inputs):
        return sum(x * row for x, row in zip([*inputs, 1], layers[name], strict=True))

    def rectified(name, inputs):
        return affine(name, inputs).clip(min=0)

    starts = range(0, len(features) - 4, 3)
    hidden = [rectified("input", features[t : t + 5].T.ravel()) for t in starts]
    for n, step in enumerate((1, 2, 3)):
        changes = []
        for t in range(len(hidden)):
            near = t - step, t, t + step
            context = [hidden[u] if 0 <= u < len(hidden) else 0 * hidden[0] for u in near]
            changes.append(rectified(f"block{n}", np.concatenate(context)))
        gate = expit(affine(f"excite{n}", rectified(f"squeeze{n}", sum(changes) / len(changes))))
        hidden = [own + gate * change for own, change in zip(hidden, changes, strict=True)]
    frames = [rectified("frames", own) for own in hidden]
    mean = sum(frames) / len(frames)
    variance = sum((own - mean) ** 2 for own in frames) / len(frames)
    return affine("output", [*mean, *np.sqrt(variance + 1e-5)])


@given(st.integers(0, 2**32), st.integers(5, 40))
def test_it_gives_what_a_plain_loop_gives(seed, frames):
    random = np.random.default_rng(seed)
    layers, features = random_layers(random), random.normal(size=(frames, 4))
    assert Tdnn(layers).forward(features) == pytest.approx(frame_by_frame(layers, features))


def features(power, band):
    heard = Spectrogram(power, np.ones(len(power), bool), 0, 30.0, Band.WIDE)
    return Tdnn({}).features(None, heard, np.arange(len(power)), band)


@pytest.fixture
def power():
    return np.random.default_rng(0).exponential(size=(50, len(BIN_HERTZ))).astype("f")


def test_its_input_has_no_mean_and_does_not_depend_on_the_level(power):
    found = features(power, Band.WIDE)
    assert found.shape == (50, FILTERS.bands) and found.std(axis=0).all()
    assert found.mean(axis=0) == pytest.approx(0, abs=1e-5)
    assert features(power / 1e4, Band.WIDE) == pytest.approx(found, abs=1e-4)


@pytest.mark.parametrize("band", [Band.NARROW, Band.HANDSET])
def test_a_telephone_band_hears_nothing_above_it(power, band):
    dull = np.where(BIN_HERTZ < 4000, power, 0)
    assert features(dull, band) == pytest.approx(features(power, band), abs=1e-4)
    assert features(dull, Band.WIDE) != pytest.approx(features(power, Band.WIDE), abs=0.1)
