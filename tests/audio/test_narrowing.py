import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from tpsv.audio.narrowing import mu_law, narrowed
from tpsv.audio.spectrogram import Band, analyse

BANDS = (Band.NARROW, Band.HANDSET)


def test_mu_law_has_eight_bits_and_keeps_quiet_sound_as_well_as_loud():
    ramp = np.linspace(-1, 1, 100_001)
    levels = np.unique(mu_law(ramp))
    assert len(levels) == 255 and levels[[0, 127, -1]] == pytest.approx([-1, 0, 1])
    assert mu_law(levels) == pytest.approx(levels)
    for size in 1, 0.1:
        tone = size * np.sin(np.arange(8000.0))
        # G.711 gives a tone about 38 dB.
        assert 10 * np.log10(tone.var() / (mu_law(tone) - tone).var()) == pytest.approx(38, abs=3)


@pytest.mark.parametrize(
    ("band", "passed", "halved", "stopped"),
    [
        (Band.NARROW, [100, 1000, 3500], [3900], [4200, 7000]),
        (Band.HANDSET, [450, 1000, 3100], [300, 3400], [100, 3900, 4200, 7000]),
    ],
)
def test_it_passes_the_band_alone(band, passed, halved, stopped):
    noise = np.random.default_rng(0).normal(size=64_000).astype("f")
    hertz, power = signal.welch(np.array([noise, narrowed(noise, band)]), 16_000, nperseg=1600)
    gains = dict(zip(hertz.round(), 10 * np.log10(power[1] / power[0]), strict=True))
    relative = [
        np.array([gains[f] for f in own]) - gains[1000] for own in (passed, halved, stopped)
    ]
    assert relative[0] == pytest.approx(0, abs=0.5)
    assert relative[1] == pytest.approx(-3, abs=1)
    assert relative[2].max() < -25


@given(st.integers(400, 9000), st.floats(0.05, 0.95), st.sampled_from(BANDS))
def test_it_keeps_the_timing(length, share, band):
    click = np.zeros(length, "f")
    click[int(share * length)] = 1e-3
    heard = narrowed(click, band)
    assert (heard.shape, heard.dtype, heard.argmax()) == (click.shape, click.dtype, click.argmax())


@pytest.mark.parametrize("band", BANDS)
def test_speech_is_then_taken_for_that_band(voices, band):
    assert analyse(narrowed(voices.samples("john-prompt-1"), band)).band == band
