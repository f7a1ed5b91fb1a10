"""The built-in detector of synthesis, and its training."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from joblib import parallel_config
from scipy import fft, signal

from tpsv import TpsvError
from tpsv.audio.degrade import RealSounds
from tpsv.audio.features import BIN_HERTZ
from tpsv.audio.spectrogram import Spectrogram, analyse
from tpsv.corpus.reader import read_corpus
from tpsv.parallel import no_progress
from tpsv.scoring.clones.detector import _FILTERS, modulation
from tpsv.training.detector import smoothed, train_detector


@pytest.fixture(scope="module")
def heard(voices):
    return analyse(voices.samples("john-prompt-1"))


def score(detector, samples):
    return modulation(analyse(samples)).ravel() @ detector.wide[:-1] + detector.wide[-1]


def test_the_features_agree_with_scipys_filters(heard):
    """Cepstra 3 to 5 of the telephone's region at 35 Hz, over all the speech."""
    centres = _FILTERS.corners[1:-1]
    energies = _FILTERS.energies(heard.power)[:, (centres > 300) & (centres < 3400)]
    cepstra = fft.dct(np.log(energies + 1e-4 * energies[heard.active].mean(axis=0)), norm="ortho")
    window = signal.windows.hann(9)[1:-1]
    taps = window * np.cos(2 * np.pi * 0.35 * np.arange(-3, 4))
    changes = signal.convolve(cepstra[:, 3:6], (taps - window * taps.sum() / 4)[:, None], "same")
    expected = np.log((changes**2).sum(axis=1) + 1e-3)[heard.active].mean()
    assert modulation(heard)[0].reshape(3, 6, 3)[:, 2, 1].mean() == pytest.approx(
        expected, abs=0.01
    )


def test_no_level_or_gentle_filter_changes_them(heard):
    tilted = replace(heard, power=(heard.power * 100 / (1 + BIN_HERTZ / 2000)).astype("f"))
    assert np.abs(modulation(tilted) - modulation(heard)).mean() < 0.05


def test_the_telephones_features_need_nothing_above_its_band(heard):
    narrow = replace(heard, power=heard.power * (BIN_HERTZ < 3600))
    assert modulation(narrow)[0] == pytest.approx(modulation(heard)[0], abs=1e-4)
    assert np.isfinite(modulation(Spectrogram(heard.power * 0, heard.active, 0, 0, None))).all()


def test_a_smoother_envelope_is_less_natural(model, voices):
    samples = voices.samples("ljspeech-prompt-1")
    assert score(model.detector, smoothed(samples)) < score(model.detector, samples) - 1


@pytest.mark.slow
def test_training_puts_the_real_class_at_zero_and_the_other_below_it(demo, tmp_path):
    real, synthetic = read_corpus(demo).utterances, []
    for each in real[::3]:
        soundfile.write(path := tmp_path / f"{each.path.stem}.wav", smoothed(each.load()), 16000)
        synthetic.append(replace(each, path=path))
    with parallel_config("sequential"):
        detector = train_detector([real], [synthetic], RealSounds(), 0, no_progress)
        with pytest.raises(TpsvError, match="several from each"):
            train_detector([real[:1]], [synthetic[:1]], RealSounds(), 0, no_progress)
    kept, changed = (
        np.array([score(detector, f(u.load())) for u in real[1::3]]) for f in (np.array, smoothed)
    )
    assert (changed < kept).all() and changed.mean() < -abs(kept.mean())
