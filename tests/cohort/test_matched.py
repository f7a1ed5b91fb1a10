"""The matched voices take on an enrolment's channel, and so show what it gives an impostor."""

import numpy as np
import pytest

from tests.cohort.speech import aligned, enrolled
from tpsv.audio.features import BIN_HERTZ
from tpsv.audio.spectrogram import Band
from tpsv.cohort.matched import matched_voices
from tpsv.cohort.references import no_references
from tpsv.engine.voice import measure_voice

TONES = (1250, 2500, 5000)


def clean(samples):
    return samples


def missing_band(samples):
    hertz = np.fft.rfftfreq(len(samples), 1 / 16_000)
    return np.fft.irfft(np.fft.rfft(samples) * ((hertz < 1200) | (hertz > 2400))).astype("f")


def steady_tones(samples):
    phases = 2 * np.pi * np.outer(TONES, np.arange(len(samples))) / 16_000
    return (samples + 0.05 * samples.std() * np.sin(phases).sum(axis=0)).astype("f")


@pytest.fixture(scope="module")
def takes(model, voices):
    names = [f"ljspeech-enrol-0{number}" for number in (7, 8, 9)]
    channels = clean, missing_band, steady_tones
    return {own: [aligned(model, voices, name, own) for name in names] for own in channels}


def decibels(voice, hertz, percentile):
    """Of some frequencies, against the mean of all."""
    power = np.percentile(voice.power[:, np.searchsorted(BIN_HERTZ, hertz)], percentile, axis=0)
    return 10 * np.log10(power / voice.power.mean())


def changes(takes, channel, hertz, percentile):
    both = zip(matched_voices(takes[channel]), matched_voices(takes[clean]), strict=True)
    found = [decibels(a, hertz, percentile) - decibels(b, hertz, percentile) for a, b in both]
    assert len(found) == 9
    return np.array(found)


def test_their_speech_lacks_the_band_that_the_takes_lack(takes):
    assert changes(takes, missing_band, [1600, 2000], 90).max() < -15
    assert np.abs(changes(takes, missing_band, [500, 4000], 90)).max() < 5


def test_their_pauses_hold_the_tones_that_the_takes_hold(takes):
    assert changes(takes, steady_tones, TONES, 10).min() > 10


@pytest.mark.slow
@pytest.mark.parametrize("channel", [missing_band, steady_tones])
def test_their_level_follows_an_impostors_cosine(model, voices, takes, channel):
    def cosines(heard_through):
        voice = enrolled(model, takes[heard_through])
        answer = aligned(model, voices, "john-prompt-3", heard_through)
        found = measure_voice(model, Band.WIDE, answer, voice, no_references(Band.WIDE, voice))
        return np.array([found.supervector.claimed, found.supervector.simulated])

    impostor_rise, level_rise = cosines(channel) - cosines(clean)
    assert impostor_rise > 0.05
    assert level_rise == pytest.approx(impostor_rise, rel=0.5)
