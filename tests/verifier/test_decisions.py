import dataclasses
import math

import numpy as np
import pytest
from scipy.signal import istft, stft

from tpsv import TpsvError, Verifier
from tpsv.audio import channels
from tpsv.audio.degrade import degradation
from tpsv.cohort.references import no_references
from tpsv.engine.evidence import Measurement
from tpsv.scoring.utterance import analyse_utterance

GENUINE = "ljspeech-prompt-3"
RATE = 16_000


@pytest.fixture
def attempt(enrolled, voices):
    def verify(samples, prompt=None):
        return enrolled.verify("ada", samples, prompt or voices.text(GENUINE), sample_rate=RATE)

    return verify


@pytest.fixture
def genuine(voices):
    return voices.samples(GENUINE)


def hiss(seconds, level):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE)).astype(np.float32)


def test_the_speaker_saying_the_prompt_is_accepted(attempt, genuine, voices):
    result = attempt(genuine)
    assert (result.decision, result.reason, bool(result)) == ("accept", "ok", True)
    assert result.speaker_score >= result.speaker_threshold
    assert result.text_score >= result.text_threshold
    assert [word.word.lower() for word in result.words] == voices.text(GENUINE).lower().split()
    times = [time for word in result.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert 0 < times[0] < times[-1] <= len(genuine) / RATE


@pytest.mark.parametrize("impostor", ["cori", "john"])
def test_another_voice_is_rejected(attempt, genuine, voices, impostor):
    result = attempt(voices.samples(f"{impostor}-prompt-3"))
    assert (result.decision, bool(result)) == ("reject", False)
    assert result.speaker_score < result.speaker_threshold
    assert result.posterior_score < attempt(genuine).posterior_score


def test_another_prompt_of_the_same_pattern_is_rejected_though_the_voice_passes(attempt, voices):
    spoken = voices.samples("ljspeech-prompt-1")
    right = attempt(spoken, voices.text("ljspeech-prompt-1"))
    wrong = attempt(spoken, voices.text("ljspeech-prompt-2"))
    assert (right.reason, wrong.reason) == ("ok", "wrong_text")
    assert wrong.speaker_score > wrong.speaker_threshold
    assert wrong.posterior_score < right.posterior_score


def test_one_wrong_word_is_rejected_and_has_the_lowest_score(attempt, genuine, voices):
    result = attempt(genuine, voices.text(GENUINE).replace("special", "yellow"))
    assert result.reason == "wrong_text"
    assert min(result.words, key=lambda word: word.score).word == "yellow"


def test_digits(attempt, voices):
    spoken, digits = voices.samples("ljspeech-digits"), voices.text("ljspeech-digits")
    assert attempt(spoken, digits).reason == "ok"
    assert attempt(spoken, " ".join(digits.split()[::-1])).reason == "wrong_text"


@pytest.mark.parametrize("half", [0, 1])
def test_half_the_prompt_is_rejected(attempt, genuine, half):
    said = np.array_split(genuine, 2)[half]
    # It fades in, since a recording that begins inside a word is a dropout.
    assert attempt(said * np.minimum(np.arange(len(said)) / 4000, 1) ** 2).reason == "wrong_text"


def test_the_prompt_backwards_or_in_another_order_is_rejected(attempt, genuine, voices):
    words = voices.text(GENUINE).split()
    assert attempt(genuine[::-1]).decision == "reject"
    assert attempt(genuine, " ".join(words[4:] + words[:4])).decision == "reject"


@pytest.mark.slow
@pytest.mark.parametrize("other", ["ljspeech", "john"])
def test_the_prompt_buried_in_other_speech_is_not_judged(attempt, genuine, voices, other):
    before, after = (voices.samples(f"{other}-enrol-0{number}") for number in (1, 2))
    assert attempt(np.concatenate([before, genuine, after])).reason == "extra_speech"


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [0.5, 1, 1.5, 4])
def test_an_impostor_beside_a_recording_of_the_speaker_is_not_accepted(attempt, voices, seconds):
    impostor = voices.samples("cori-prompt-3") / 3
    clip = voices.samples("ljspeech-enrol-01")[: int(seconds * RATE)]
    looped = np.resize(clip, len(impostor))
    for mixed in (
        np.concatenate([clip, impostor]),
        np.concatenate([impostor, clip]),
        np.concatenate([impostor / 30, clip]),
        impostor + looped / 10,
        np.c_[impostor, looped],
        np.c_[impostor, looped / 10],
    ):
        assert not attempt(mixed)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(1),
        np.zeros(3 * RATE),
        hiss(3, 0.1),
        np.sin(np.arange(3 * RATE) * 0.17),
        np.eye(1, 3 * RATE, RATE)[0],
    ],
    ids=["one sample", "zeros", "hiss", "tone", "click"],
)
def test_no_speech_is_a_retry(attempt, samples):
    result = attempt(samples)
    assert (result.decision, result.reason) == ("retry", "no_speech")


def test_too_little_speech_is_a_retry(attempt, genuine):
    assert attempt(genuine[: int(0.8 * RATE)]).reason == "too_short"


def test_a_prompt_too_short_to_identify_anyone_is_not_accepted(attempt, genuine):
    assert attempt(genuine, "class").reason == "prompt_too_short"


def test_loud_noise_is_a_retry(attempt, genuine):
    noisy = channels.add_noise(genuine, np.random.default_rng(0), snr=2)
    assert attempt(noisy).reason == "too_noisy"


def test_sound_duller_than_a_telephone_is_a_retry(attempt, genuine):
    muffled = channels.shape_spectrum(genuine, lambda hertz: np.where(hertz > 2000, -90.0, 0.0))
    assert attempt(muffled).reason == "narrowband"


def test_a_whisper_is_a_retry(attempt, genuine):
    """Frames of 4 ms are too short to hold the pitch, so random phases leave only the formants."""
    spectra = stft(genuine, nperseg=64)[2]
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(spectra.shape))
    result = attempt(istft(np.abs(spectra) * phases, nperseg=64)[1])
    assert (result.decision, result.reason) == ("retry", "whispered")


def test_a_telephone_attempt_is_judged_in_the_narrow_band(attempt, voices):
    text = voices.text("cori-prompt-2")
    assert attempt(channels.telephone(voices.samples("ljspeech-prompt-2")), text).accepted
    assert not attempt(channels.telephone(voices.samples("cori-prompt-2")), text)


def test_a_loud_rumble_before_and_after_is_not_taken_for_speech(attempt, genuine):
    rumble = channels.shape_spectrum(hiss(2, 1), lambda hertz: -20 * np.log10(hertz + 50))
    rumble *= 0.04 / rumble.std()
    assert attempt(np.concatenate([rumble, genuine, rumble])).reason != "extra_speech"


def test_paths_bytes_and_arrays_score_alike(enrolled, attempt, genuine, voices):
    path, prompt = voices.path(GENUINE), voices.text(GENUINE)
    by_path = enrolled.verify("ada", path, prompt)
    assert enrolled.verify("ada", path.read_bytes(), prompt) == by_path
    assert attempt(genuine).speaker_score == pytest.approx(by_path.speaker_score, abs=1e-3)


@pytest.mark.parametrize("broken", [math.nan, math.inf])
@pytest.mark.parametrize("measure", ["embedding_lead", "supervector_lead", "network_mean"])
def test_a_measure_that_is_not_finite_never_accepts(attempt, genuine, monkeypatch, measure, broken):
    real = Measurement.columns
    monkeypatch.setattr(Measurement, "columns", lambda found: real(found) | {measure: broken})
    result = attempt(genuine)
    assert not result
    assert None in dataclasses.astuple(result)


@pytest.mark.slow
def test_a_lower_far_raises_the_threshold_within_what_calibration_supports(enrolled, voices):
    def threshold(far):
        with Verifier(enrolled.store.location, key_file=enrolled.store.key_file, far=far) as other:
            return other.verify("ada", voices.path(GENUINE), "class").speaker_threshold

    assert threshold(0.001) > threshold(0.003) > threshold(None) == threshold(0.01) > threshold(0.1)
    for far in 1e-6, 0, -1, 0.9, math.nan:
        with pytest.raises(TpsvError, match="supports false-accept rates"):
            threshold(far)


@pytest.mark.parametrize(
    ("condition", "reason"),
    [("clean", "wrong_speaker"), ("reverb", "echo"), ("telephone", "narrowband")],
)
def test_a_narrow_failure_on_a_worse_channel_is_a_retry(enrolled, voices, condition, reason):
    samples, prompt = degradation(condition).test(voices.samples(GENUINE)), voices.text(GENUINE)
    transcript = enrolled.model.language.transcribe(prompt)
    [attempt] = analyse_utterance(enrolled.model.aligner, samples, [transcript])
    voiceprint = enrolled.voiceprint("ada")
    score = enrolled.judge.verify(prompt, attempt, voiceprint, no_references).speaker_score

    def failing_by(margin):
        judge = dataclasses.replace(
            enrolled.judge, thresholds={"speaker": score + margin, "text": -10, "clone": -99}
        )
        return judge.verify(prompt, attempt, voiceprint, no_references).reason

    assert (failing_by(1), failing_by(10)) == (reason, "wrong_speaker")
