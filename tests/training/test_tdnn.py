"""The built-in embedding's training, on the demo's synthetic speech."""

from itertools import islice

import numpy as np
import pytest
import soundfile
from joblib import parallel_config

from tpsv import TpsvError
from tpsv.audio.channels import telephone
from tpsv.audio.degrade import RealSounds
from tpsv.audio.spectrogram import Band
from tpsv.corpus.records import Utterance
from tpsv.parallel import no_progress
from tpsv.scoring.voice.tdnn import FILTERS, filters_within
from tpsv.training.tdnn.crops import GROUP, _at_any_pitch, crops
from tpsv.training.tdnn.speech import WARPS, Piece, _piece, read_voices


def read(utterances):
    with parallel_config("sequential"):
        return read_voices(utterances, RealSounds(None, None), 0, no_progress)


@pytest.fixture(scope="module")
def utterances(voices, tmp_path_factory):
    """A speaker of fragments, a caller, and two who give nothing."""
    folder, whole = tmp_path_factory.mktemp("voices"), voices.path("cori-enrol-01")
    soundfile.write(folder / "call.wav", telephone(voices.samples("john-enrol-01")), 16000)
    soundfile.write(folder / "silent.wav", np.zeros(32000), 16000)
    (folder / "broken.wav").write_text("not audio")
    words = [Utterance(f"{n}", "words", whole, start=0.7 * n, end=0.7 * (n + 1)) for n in range(4)]
    return words + [Utterance(n, n, folder / f"{n}.wav") for n in ("call", "silent", "broken")]


@pytest.fixture(scope="module")
def heard(utterances):
    return read(utterances)


def test_single_words_are_joined_and_speakers_with_no_speech_are_left_out(heard):
    (words, degraded), (call, *_) = heard
    assert (words.band, call.band) == (Band.WIDE, Band.NARROW)
    warps, frames, filters = words.log_energies.shape
    assert (warps, filters) == (len(WARPS), FILTERS.bands) and 140 < frames <= 280
    assert degraded.log_energies.shape == words.log_energies.shape
    assert not np.allclose(degraded.log_energies, words.log_energies, atol=0.1)


def test_a_warp_moves_the_spectrum_by_its_factor(heard):
    plain, *_ = warped = heard[0][0].log_energies.astype(float)
    centres, factors = FILTERS.corners[1:-1], np.arange(0.8, 1.25, 0.05)
    moved = np.array([[np.interp(centres / f, centres, row) for row in plain] for f in factors])
    best = [factors[np.abs(moved - own).mean(axis=(1, 2)).argmin()] for own in warped]
    assert best == pytest.approx(WARPS)


def test_one_speaker_is_refused(utterances):
    with pytest.raises(TpsvError, match="two or more speakers"):
        read(utterances[-3:])


def test_a_crop_has_its_speakers_class_and_nothing_above_their_band(heard):
    as_recorded = [voice[:1] for voice in heard]
    features, classes = next(crops(as_recorded, np.random.default_rng(0)))
    assert set(classes) == set(range(2 * len(WARPS)))
    assert features.dtype == np.float32 and np.abs(features.mean(axis=1)).max() < 1e-3
    has_treble = np.abs(features[..., ~filters_within(Band.NARROW)]).max(axis=(1, 2)) > 1e-3
    is_caller = classes >= len(WARPS)
    assert not has_treble[is_caller].any() and 0 < has_treble[~is_caller].mean() < 1


def test_a_group_of_crops_shares_its_channel(heard):
    features, _ = next(crops([heard[0][:1]] * 2, np.random.default_rng(0)))
    bands = (np.abs(features).max(axis=1) > 1e-3).reshape(-1, GROUP, FILTERS.bands)
    is_wide = bands[..., filters_within(Band.WIDE) & ~filters_within(Band.HANDSET)].any(axis=2)
    assert (is_wide.all(axis=1) == is_wide.any(axis=1)).all() and 0 < is_wide.mean() < 1


def test_a_crop_may_have_another_pitch_and_keeps_its_formants():
    def vowel(pitch):
        hertz, times = np.arange(pitch, 7000, pitch)[:, None], np.arange(32_000) / 16_000
        samples = (np.sin(2 * np.pi * hertz * times) / (1 + (hertz / 900 - 1) ** 2 * 9)).sum(axis=0)
        return _piece(samples.astype("f"), np.arange(160), Band.WIDE).log_energies

    piece, random = Piece(vowel(200), Band.WIDE), np.random.default_rng(0)
    pitches = np.array([vowel(each)[0].mean(axis=0, dtype="f") for each in (180, 200, 220)])
    drawn = np.array([_at_any_pitch(piece, 0, random).mean(axis=0) for _ in range(20)])
    distances = (drawn[:, None, 4:35] - pitches[:, 4:35]).std(axis=2)
    assert set(distances.argmin(axis=1)) == {0, 1, 2}
    assert np.ptp(drawn[:, 45:], axis=0).max() < 0.1


def test_each_batch_is_new_and_the_seed_decides_them(heard):
    one, other = (islice(crops(heard, np.random.default_rng(1)), 2) for _ in range(2))
    (first, _), (second, _) = one
    assert np.array_equal(first, next(other)[0]) and not np.allclose(first, second)


@pytest.mark.slow
def test_the_network_learns_and_its_export_gives_the_same_embeddings(heard):
    torch = pytest.importorskip("torch")
    from tpsv.training.tdnn.network import Network, descend

    torch.manual_seed(0)
    network = Network()
    losses = list(descend(network, heard, 8, seed=0))
    features = next(crops(heard, np.random.default_rng(1)))[0][:4]
    exported = network.exported()

    assert losses[-1] < losses[3]
    for frames in 152, 31:
        expected = network.eval()(torch.from_numpy(features[:, :frames])).detach().numpy()
        found = np.array([exported.forward(each[:frames]) for each in features])
        assert found == pytest.approx(expected, abs=1e-4 * float(np.abs(expected).max()))
