"""A whisper has no harmonics, and is sent back."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

from tests.enrolments import enrol_once
from tpsv import TpsvError, Verifier
from tpsv.audio.degrade import degradation
from tpsv.audio.features import power_spectra
from tpsv.audio.spectrogram import analyse, uncut
from tpsv.audio.voicing import VOICED, voicing
from tpsv.cohort.references import no_references
from tpsv.engine.evidence import measure
from tpsv.scoring.utterance import analyse_without_text

ANSWERS = ["cori-prompt-1", "john-prompt-1", "ljspeech-prompt-1"]
SEEDS = st.integers(0, 2**32)


def whispered(samples, order=16, hop=200):
    """Each frame's linear prediction is excited by noise, in place of the vocal folds."""
    random, window = np.random.default_rng(0), np.hanning(2 * hop)
    emphasised, whisper = signal.lfilter([1, -0.9], 1, samples), np.zeros(len(samples), "f")
    for start in range(0, len(samples) - 2 * hop, hop):
        frame = emphasised[start : start + 2 * hop] * window
        lags = np.correlate(frame, frame, "full")[2 * hop - 1 :][: order + 1]
        lags[0] = 1.001 * lags[0] + 1e-12
        predictor = linalg.solve_toeplitz(lags[:-1], lags[1:])
        noise = signal.lfilter([1], np.r_[1, -predictor], random.normal(size=2 * hop))
        whisper[start : start + 2 * hop] += noise * frame.std() / noise.std() * np.sqrt(window)
    return whisper


def peak(samples):
    return voicing(samples, analyse(samples)).harmonicity


def steady_peak(samples):
    return voicing(samples, uncut(power_spectra(samples))).harmonicity


@given(SEEDS, st.floats(-0.9, 0.98))
def test_noise_of_any_colour_is_not_voiced(seed, pole):
    noise = signal.lfilter([1], [1, -pole], np.random.default_rng(seed).normal(size=24_000))
    assert steady_peak(noise.astype("f")) < VOICED


@given(SEEDS, st.integers(36, 220))
def test_pulses_at_any_pitch_of_a_voice_are_voiced(seed, period):
    pulses = signal.lfilter([1], [1, -0.9], np.arange(16_000) % period == 0)
    noise = np.random.default_rng(seed).normal(0, pulses.std() / 10, len(pulses))
    assert steady_peak((pulses + noise).astype("f")) > VOICED


@pytest.mark.slow
@pytest.mark.parametrize("channel", ["clean", "steep-telephone", "noise-15", "reverb"])
@pytest.mark.parametrize("name", ANSWERS)
def test_speech_is_voiced_and_its_whisper_is_not(voices, name, channel):
    samples, heard = voices.samples(name), degradation(channel).test
    assert peak(heard(whispered(samples))) < VOICED < peak(heard(samples))


def test_the_level_does_not_matter(voices):
    samples = voices.samples(ANSWERS[0])
    assert peak(samples / 1000) == pytest.approx(peak(samples), abs=1e-3)


@pytest.mark.slow
def test_a_whisper_is_neither_judged_nor_enrolled(voices):
    whisper, text = whispered(voices.samples("john-prompt-1")), voices.text("john-prompt-1")
    with Verifier() as verifier:
        enrol_once(verifier, "john", *voices.takes("john"))
        result = verifier.verify("john", whisper, text, sample_rate=16_000)
        assert (result.decision, result.reason) == ("retry", "whispered")
        with pytest.raises(TpsvError, match="A whisper cannot be judged"):
            verifier.enroll("ada", whisper, text, sample_rate=16_000)


@pytest.mark.parametrize(
    ("pitch", "slope", "is_shouted"),
    [(300, 0.5, True), (220, 0.3, True), (300, 2, False), (110, 0.5, False)],
    ids=["a woman's shout", "a man's shout", "a high voice", "a bright low voice"],
)
def test_a_shout_is_both_high_and_bright(pitch, slope, is_shouted):
    orders, times = np.arange(1, 4000 // pitch)[:, None], np.arange(16_000) / 16_000
    vowel = (np.sin(2 * np.pi * pitch * orders * times) / orders**slope).sum(axis=0).astype("f")
    found = voicing(vowel, uncut(power_spectra(vowel)))
    assert found.pitch == pytest.approx(pitch, rel=0.03)
    assert found.is_shouted(usual_effort=-20) == is_shouted
    assert not found.is_shouted(usual_effort=found.effort - 3)


def test_a_shout_reaches_the_evidence(enrolled, voices):
    model, voiceprint = enrolled.model, enrolled.voiceprint("ada")
    calm = voices.samples("ljspeech-prompt-1")
    raised = signal.lfilter([1, -0.9], 1, signal.resample_poly(calm, 3, 4)).astype("f")
    heard = (analyse_without_text(model.aligner, samples) for samples in (calm, raised))
    measured = (measure(model, each, voiceprint, no_references) for each in heard)
    assert [each.evidence.is_shouted for each in measured] == [False, True]
