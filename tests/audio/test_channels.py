import re
import shutil
import subprocess

import cloudpickle
import numpy as np
import pytest
import soundfile
from scipy import signal

from tests.conftest import require
from tpsv.audio.channels.levels import with_peak
from tpsv.audio.decode import load_audio
from tpsv.audio.degrade import FAMILIES, NAMES, RealSounds, degradation
from tpsv.errors import TpsvError
from tpsv.studies.segments import Segmenter

RANDOM = [f"{family}:{seed}" for family in FAMILIES for seed in range(8)]


@pytest.fixture(scope="module")
def clean(voices):
    return voices.samples("ljspeech-prompt-1")[:32_001]


def hiss(seed, length=32_000):
    return np.random.default_rng(seed).normal(0, 0.1, length).astype(np.float32)


def levels(samples):
    hertz, power = signal.welch(samples, 16_000, nperseg=512)
    return hertz, 10 * np.log10(power)


@pytest.mark.slow
@pytest.mark.parametrize("name", RANDOM)
def test_a_random_channel_changes_the_sound_but_not_its_length_timing_or_peak(clean, name):
    condition = degradation(name)
    heard = condition.test(clean)
    assert condition.family == name.split(":")[0]
    assert (heard.dtype, heard.shape) == (np.float32, clean.shape)
    assert np.abs(heard).max() == pytest.approx(np.abs(clean).max())
    assert np.std(heard - clean) > 0.01 * np.std(clean)
    delay = np.abs(signal.correlate(heard, clean)).argmax() - (len(clean) - 1)
    assert abs(delay) <= 160

    in_a_worker = cloudpickle.loads(cloudpickle.dumps(condition))
    assert np.array_equal(in_a_worker.enrolment(clean), heard)
    test_only = degradation(f"test-{name}")
    assert np.array_equal(test_only.test(clean), heard)
    assert test_only.enrolment(clean) is clean


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RANDOM, "beep", "steep-telephone", "unfiltered-upsampling"])
def test_a_channel_takes_a_very_short_recording(name):
    assert np.isfinite(degradation(name).test(hiss(0, 50))).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_first_seeds_are_different_kinds(family):
    descriptions = [degradation(f"{family}:{seed}").description for seed in range(4)]
    if family != "room":
        descriptions = [re.sub(r"[\d.]+", "", each) for each in descriptions]
    assert len(set(descriptions)) == 4


def test_recordings_share_a_filter():
    def response(samples):
        gains = levels(degradation("filter:1").test(samples))[1] - levels(samples)[1]
        return (gains - gains.mean())[10:-10]

    assert np.ptp(response(hiss(1))) > 10
    assert response(hiss(1)) == pytest.approx(response(hiss(2)), abs=2)


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_recordings_share_the_level_of_noise_but_not_its_samples(clean, seed):
    condition = degradation(f"noise:{seed}")
    added = []
    for samples in clean, -clean:
        heard = condition.test(samples)
        added.append(heard * (samples @ samples) / (heard @ samples) - samples)
        snr = 20 * np.log10(clean.std() / added[-1].std())
        assert snr == pytest.approx(int(condition.description.split()[-2]), abs=0.5)
    assert abs(np.corrcoef(added)[0, 1]) < 0.3


def test_real_rooms_go_from_dry_to_echoing_and_lose_their_delay(tmp_path):
    for name, echo in zip("dcba", (0.1, 0.2, 0.3, 0.4), strict=True):
        response = np.zeros(4000)
        response[[500, 2500]] = 0.9, 0.9 * echo
        soundfile.write(tmp_path / f"{name}.wav", response, 16_000)
    click = np.r_[1, np.zeros(8000)].astype(np.float32)
    for seed in range(4):
        heard = degradation(f"room:{seed}", RealSounds(rooms=tmp_path)).test(click)
        assert heard[[16, 2016]] == pytest.approx([1, 0.1 * (seed + 1)], abs=0.01)


def test_a_real_noise_is_added_without_its_padding(tmp_path, clean):
    whine = 0.5 * np.sin(2 * np.pi * 7500 * np.arange(4800) / 48_000)
    soundfile.write(tmp_path / "whine.flac", np.r_[whine, np.zeros(480_000)], 48_000)
    condition = degradation("noise:0", RealSounds(noises=tmp_path))
    assert "whine.flac" in condition.description
    for part in np.array_split(condition.test(clean), 4):
        hertz, heard = levels(part)
        assert heard[hertz == 7500] > heard[hertz == 6500] + 15


@pytest.mark.parametrize("name", ["room:0", "noise:0"])
def test_a_folder_with_no_sounds_is_named(tmp_path, name):
    with pytest.raises(TpsvError, match="no WAV"):
        degradation(name, RealSounds(tmp_path, tmp_path))


@pytest.mark.parametrize("name", ["codec", "codec:", "codec:-1", "codec:1.5", "x:1", "test-clean"])
def test_a_wrong_name_gets_the_right_ones(name):
    with pytest.raises(TpsvError, match="FAMILY:SEED"):
        degradation(name)


def test_every_named_condition_has_a_family():
    assert {degradation(name).family for name in NAMES[1:]} <= set(FAMILIES)


def test_the_steep_telephone_is_that_of_sox(tmp_path):
    require(shutil.which("sox"), "needs the program sox")
    noise = with_peak(hiss(0), 0.8)
    soundfile.write(tmp_path / "in.wav", noise, 16_000)
    command = ["sox", "in.wav", "-r", "8000", "-e", "u-law", "out.wav", "sinc", "300-3400"]
    subprocess.run(command, cwd=tmp_path, check=True)
    theirs = load_audio(tmp_path / "out.wav", max_seconds=5)
    ours = degradation("steep-telephone").test(noise)
    assert np.corrcoef(ours, noise)[0, 1] > 0.5
    # The band-pass filter of sox turns the waveform upside down.
    assert abs(np.corrcoef(ours, theirs)[0, 1]) > 0.999
    hertz, expected = levels(theirs / theirs.std())
    band = hertz < 3900
    assert levels(ours / ours.std())[1][band] == pytest.approx(expected[band], abs=3)


def test_the_beep_goes_in_front_so_studies_of_phonemes_refuse_it(clean, model):
    heard = degradation("beep").test(clean)
    assert np.array_equal(heard[6400:], clean)
    hertz, spectrum = levels(heard[:6400])
    assert hertz[spectrum.argmax()] == 1000
    with pytest.raises(TpsvError, match="move the phonemes"):
        Segmenter(model, "test-beep")
