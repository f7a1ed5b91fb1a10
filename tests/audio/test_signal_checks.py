import numpy as np
import pytest

from tpsv.audio.band_edges import band_edges
from tpsv.audio.channels import add_noise, resampling
from tpsv.audio.channels.distortion import clip
from tpsv.audio.clipping import CLIPPED, clipped_share
from tpsv.audio.decode import load_audio
from tpsv.audio.degrade import degradation
from tpsv.audio.features import power_spectra
from tpsv.audio.mirroring import mirror_frequency
from tpsv.audio.spectrogram import analyse
from tpsv.audio.tones import tone_frames

TIME = np.arange(3200) / 16_000


@pytest.fixture(scope="module", params=["ljspeech-prompt-1", "cori-prompt-3"])
def clean(voices, request):
    return voices.samples(request.param)


def spectra(samples):
    spectrogram = analyse(samples)
    return spectrogram.power, spectrogram.active


def test_clean_speech_passes_every_check(clean):
    assert mirror_frequency(*spectra(clean)) is None
    assert clipped_share(clean) < CLIPPED / 4
    assert not tone_frames(power_spectra(clean)).any()
    edges = band_edges(*spectra(clean))
    assert edges.low_is_filled and edges.high_is_filled


@pytest.mark.parametrize("rate", [8000, 11_025, 12_000])
@pytest.mark.parametrize("up", [resampling.interpolated, resampling.repeated])
def test_the_mirror_is_at_half_the_old_rate(clean, rate, up):
    heard = resampling.through_rate(clean, rate, resampling.filtered, up)
    assert mirror_frequency(*spectra(heard)) == rate / 2


@pytest.mark.parametrize("name", ["telephone", "noise:1", "filter:4", "clipping", "beep"])
def test_other_channels_are_not_mirrored(clean, name):
    assert mirror_frequency(*spectra(degradation(name).test(clean))) is None


def test_the_clipped_share_counts_samples_whatever_their_level_offset_or_pauses():
    noise = np.random.default_rng(0).laplace(0, 1, 64_000).astype(np.float32)
    # A tenth of this distribution lies beyond ln 10, some of it in the last step already.
    clipped = np.clip(noise, -np.log(10), np.log(10))
    for heard in clipped, clipped * 1e-3, clipped + 0.2, np.pad(clipped, 64_000):
        assert clipped_share(heard) == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("name", ["clean", "telephone", "codec:1", "resampling:0"])
def test_clipping_shows_through_a_later_channel(clean, name):
    assert clipped_share(degradation(name).test(clip(clean, 20))) > CLIPPED


@pytest.mark.parametrize(
    "hertz", [(220,), (425,), (1000,), (3141,), (7000,), (697, 1209), (941, 1633)]
)
def test_a_tone_is_masked_and_the_speech_is_not(clean, hertz):
    tone = clean.std() * sum(np.sin(2 * np.pi * each * TIME) for each in hertz)
    samples = np.r_[np.zeros(1600), tone, np.zeros(1600), clean].astype(np.float32)
    mask = tone_frames(power_spectra(add_noise(samples, np.random.default_rng(0), 30)))
    assert mask[9:30].all()
    assert not mask[:5].any() and not mask[35:].any()


def test_a_steady_high_vowel_is_no_tone():
    harmonics = enumerate((1, 0.7, 0.4, 0.3, 0.2, 0.2), 1)
    vowel = sum(size * np.sin(2 * np.pi * 400 * order * TIME) for order, size in harmonics)
    assert not tone_frames(power_spectra(vowel.astype(np.float32))).any()


def test_an_offset_in_a_silent_pause_is_no_tone(clean):
    assert not tone_frames(power_spectra(np.pad(clean, 8000) + np.float32(1e-4))).any()


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("telephone", True, True), ("handset", False, True), ("steep-telephone", False, False)],
)
def test_the_band_edges_tell_lines_apart(clean, name, low, high):
    edges = band_edges(*spectra(degradation(name).test(clean)))
    assert (edges.low_is_filled, edges.high_is_filled) == (low, high)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [0, 100, 800, 16_000])
def test_silence_gives_no_finding_and_no_warning(length):
    samples = np.zeros(length, np.float32)
    power = power_spectra(samples)
    assert clipped_share(samples) == 0
    assert tone_frames(power).tolist() == [False] * len(power)
    for active in np.zeros(len(power), bool), np.ones(len(power), bool):
        assert mirror_frequency(power, active) is None
        assert not band_edges(power, active).low_is_filled


@pytest.mark.slow
@pytest.mark.parametrize("name", ["libri-dev", "accent-dev", "digits-dev"])
def test_real_speech_rarely_raises_an_alarm(speech, name):
    paths = sorted((speech / name / "audio").iterdir())
    alarms = 0
    for path in paths[:: len(paths) // 30]:
        samples = load_audio(path, max_seconds=60)
        power, active = spectra(samples)
        is_mirrored = mirror_frequency(power, active) is not None
        alarms += is_mirrored or clipped_share(samples) > CLIPPED or tone_frames(power).any()
    assert alarms <= 1
