import http.server
import io
import os
import threading
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import (
    array_shapes,
    arrays,
    floating_dtypes,
    integer_dtypes,
    scalar_dtypes,
)

from tests.audio.formats import amr, muxed, of_unknown_length, piped, saved
from tpsv.audio import containers, decode
from tpsv.audio.containers import Span
from tpsv.audio.decode import encode_flac, load_audio
from tpsv.errors import TpsvError


def voice(rate=16000, seconds=1.0):
    """Swelling harmonics of a rising pitch: a formula, so each rate's truth needs no resampler."""
    time = np.arange(round(rate * seconds)) / rate
    phase = 2 * np.pi * (170 * time + 9 * time**2)
    return 0.2 * np.sin(2 * np.pi * time) ** 2 * sum(np.sin(k * phase) / k for k in range(1, 6))


def load(source, rate=None, **options):
    return load_audio(source, rate, **{"max_seconds": 20} | options)


def refusal(source, rate=None, **options):
    with pytest.raises(TpsvError) as caught:
        load(source, rate, **options)
    assert "\n" not in caught.value.message
    return caught.value


def assert_close(samples, expected, decibels, padding=0):
    assert samples.dtype == np.float32
    assert len(expected) <= len(samples) <= len(expected) + padding
    assert np.std(samples[: len(expected)] - expected) < np.std(expected) * 10 ** (-decibels / 20)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "NIST", "AIFF", "AU", "CAF", "W64", "RF64"])
def test_16_bit_is_exact_but_for_the_offset(format):
    pcm = np.random.default_rng(0).integers(-20000, 30000, 9001).astype(np.int16)
    expected = np.float32((pcm - pcm.mean()) / 32768)
    np.testing.assert_array_equal(load(saved(pcm, format=format, subtype="PCM_16")), expected)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 48000, 96000, 192000])
def test_rates(rate):
    assert_close(load(saved(voice(rate), rate)), voice(), 55)
    assert_close(load(voice(rate), rate), voice(), 55)


def test_what_lies_above_8_khz_does_not_fold_down():
    whistle = 0.3 * np.sin(2 * np.pi * 11000 * np.arange(48000) / 48000)
    assert_close(load(voice(48000) + whistle, 48000)[99:-99], voice()[99:-99], 55)


@pytest.mark.parametrize(
    ("format", "subtype", "decibels"),
    [
        ("WAV", "PCM_24", 100),
        ("WAV", "FLOAT", 100),
        ("WAV", "DOUBLE", 100),
        ("WAVEX", "PCM_32", 100),
        ("FLAC", "PCM_24", 100),
        ("WAV", "PCM_U8", 25),
        ("WAV", "ULAW", 30),
        ("WAV", "ALAW", 30),
        ("NIST", "ULAW", 30),
        ("MP3", None, 20),
        ("OGG", "VORBIS", 20),
        ("OGG", "OPUS", 20),
    ],
)
def test_encodings(format, subtype, decibels):
    samples = load(saved(voice(), 16000, format, subtype))
    # FFmpeg ends a short Vorbis file up to one block early.
    assert_close(samples, voice()[:-256], decibels, padding=512)


@pytest.mark.parametrize(
    ("format", "codec", "options"),
    [("webm", "libopus", {}), ("webm", "libopus", {"live": "1"}), ("ipod", "aac", {})],
)
def test_browser_and_phone_recordings_whatever_their_name(tmp_path, format, codec, options):
    path = tmp_path / "José's take: 1.wav"
    path.write_bytes(muxed(voice(48000), 48000, format, codec, **options))
    assert_close(load(path), voice(), 20, padding=400)
    np.testing.assert_array_equal(load(str(path)), load(path.read_bytes()))


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_piped_wav(size):
    wav = saved(voice())
    np.testing.assert_array_equal(load(piped(wav, size)), load(wav))
    # After half a sample, older versions of PyAV drop the last packet.
    assert_close(load(piped(wav, size) + b"\x01"), voice()[:15360], 55, padding=640)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "AIFF"])
def test_tags_in_latin_1(format):
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", 16000, 1, format=format) as sound:
        sound.artist = "Jose"
        sound.write(voice())
    assert b"Jose" in file.getvalue()
    assert_close(load(file.getvalue().replace(b"Jose", "José".encode("latin-1"))), voice(), 55)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("span", [None, Span(0.7, 0.9)])
def test_big_endian_wav(subtype, span):
    stereo = np.c_[0 * voice(44100), voice(44100)]
    big, little = (saved(stereo, 44100, "WAV", subtype, endian) for endian in ("BIG", "LITTLE"))
    assert big.startswith(b"RIFX")
    np.testing.assert_array_equal(load(big, span=span), load(little, span=span))


def test_flac_of_unknown_length():
    flac = saved(voice(), format="FLAC")
    np.testing.assert_array_equal(load(of_unknown_length(flac)), load(flac))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    m4a = muxed(voice(48000), 48000, "ipod", "aac")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[m4a], daemon=True).start()
    np.testing.assert_array_equal(load(tmp_path / "pipe"), load(m4a))


HUM = 0.5 * np.sin(2 * np.pi * 60 * np.arange(16000) / 16000)
HISS = np.random.default_rng(0).normal(0, 0.15, 16000)
CLICK = 0.9 * (np.arange(16000) == 99)


@pytest.mark.parametrize("other", [0 * HUM, 0 * HUM + 0.6, HUM, HISS, CLICK])
@pytest.mark.parametrize("side", [1, -1])
def test_speech_on_one_channel(other, side):
    assert_close(load(saved(np.c_[voice(), other][:, ::side])), voice(), 55)


def test_opposite_phase():
    assert_close(abs(load(saved(np.c_[voice(44100), -voice(44100)], 44100))), abs(voice()), 55)


@pytest.mark.parametrize("channels", range(3, 9))
def test_many_channels(channels):
    array = np.c_[np.zeros((48000, channels - 1)), voice(48000)]
    assert_close(load(array, 48000), voice(), 55)
    assert_close(load(saved(array, 48000)), voice(), 55)


@pytest.mark.parametrize(
    "array",
    [
        voice() + 0.3,
        voice()[:, None],
        voice()[None],
        np.c_[0 * voice(), voice()].T,
        np.float16(voice()),
        np.int16(voice() * 2**15),
        np.int16(voice() * 2**15).astype(">i2"),
        np.int32(voice() * 2**31),
        np.uint8(np.rint(voice() * 128 + 128)),
    ],
)
def test_arrays(array):
    samples = load(array, 16000)
    assert_close(samples, voice(), 25)
    assert abs(samples.mean()) < 1e-6


def test_digital_silence_around_a_recording_with_an_offset_stays_silent():
    np.testing.assert_allclose(
        load(np.pad(voice() + 0.3, 8000), 16000), np.pad(voice(), 8000), atol=1e-4
    )


def test_floats_on_the_scale_of_integers():
    assert_close(load(voice() * 32768, 16000), voice() / abs(voice()).max(), 55)


@pytest.mark.parametrize(
    ("source", "rate", "code"),
    [
        (b"", None, "no_audio"),
        (b"open sesame\n" * 50, None, "no_audio"),
        (saved(np.zeros(0)), None, "no_audio"),
        (np.zeros((0, 2)), 16000, "no_audio"),
        (voice(), None, "bad_sample_rate"),
        (voice(), 16, "bad_sample_rate"),
        (voice(), 10**9, "bad_sample_rate"),
        (saved(voice()), 16000, "bad_sample_rate"),
        (saved(voice(), 1), None, "bad_sample_rate"),
        (np.r_[voice(), np.nan], 16000, "bad_audio"),
        (np.r_[voice(), 1e300], 16000, "bad_audio"),
        (saved(np.r_[voice(), np.inf], 44100, subtype="FLOAT"), None, "bad_audio"),
        (saved(np.zeros((99, 9))), None, "bad_audio"),
        (np.zeros((9, 9, 9)), 16000, "bad_audio"),
        (voice().tolist(), 16000, "bad_audio"),
        (io.BytesIO(saved(voice())), None, "bad_audio"),
        (voice() * 1j, 16000, "bad_audio"),
        (np.zeros(20 * 16000 + 1), 16000, "too_long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(source, rate, code):
    assert refusal(source, rate).code == code


def test_refusals_name_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "MAX_AUDIO_BYTES", 1000)
    (tmp_path / "notes.mp3").write_text("open sesame")
    (tmp_path / "big.wav").write_bytes(saved(voice()))
    (tmp_path / "folder").mkdir()
    codes = {"notes.mp3": "no_audio", "big.wav": "too_large"}
    for name in ("notes.mp3", "big.wav", "folder", "missing.wav"):
        error = refusal(tmp_path / name)
        assert error.code == codes.get(name, "unreadable_file")
        assert name in error.message
    assert refusal(saved(voice())).code == "too_large"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ntake.mp3\n#EXT-X-ENDLIST\n"),
        ("list.wav", "ffconcat version 1.0\nfile take.mp3\n"),
    ],
)
def test_a_playlist_opens_nothing(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take.mp3").write_bytes(saved(voice(), format="MP3"))
    (tmp_path / name).write_text(text)
    with av.open(name) as unguarded:
        assert next(unguarded.decode(audio=0)).samples
    assert refusal(name).code == refusal(text.encode()).code == "no_audio"


def test_a_playlist_opens_no_url():
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/take.mp3"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        codes = refusal(playlist.encode()).code, refusal(url).code
        server.shutdown()
    assert (codes, asked) == (("no_audio", "unreadable_file"), [])


def test_joined_recordings_of_two_rates_are_refused():
    first, second = (muxed(voice(rate), rate, "adts", "aac") for rate in (16000, 48000))
    assert refusal(first + second).code == "bad_audio"


@pytest.mark.parametrize("size", [None, 0, 2**32 - 1])
def test_joined_wav_files_are_read_as_one(size):
    pieces = [saved(piece) for piece in np.array_split(voice(), 3)]
    joined = b"".join(piece if size is None else piped(piece, size) for piece in pieces)
    assert np.array_equal(load(joined), load(saved(voice())))


def test_joined_wav_files_that_do_not_fit_together_are_named():
    first = saved(voice())
    for second in saved(voice(8000), 8000), first[:20]:
        assert "several WAV files joined together" in refusal(first + second).message


@pytest.mark.parametrize("band", ["nb", "wb"])
def test_a_voice_note_keeps_its_pauses(band):
    """They are silence or comfort noise, by FFmpeg's version. The 3GP file has the same frames."""
    samples = load(amr(band, "s" * 20 + "c-------" * 3 + "s" * 16))
    assert len(samples) == 60 * 320
    assert min(samples[: 20 * 320].std(), samples[-15 * 320 :].std()) > 1e-6
    assert np.array_equal(
        load((Path(__file__).parent / f"pauses-{band}.3gp").read_bytes()), samples
    )


def test_a_cut_off_file_keeps_its_beginning():
    flac = saved(voice(), format="FLAC")
    assert_close(load(flac[:-100])[:12000], voice()[:12000], 55)


def test_a_hole_in_the_middle_is_refused():
    m4a = muxed(voice(), 16000, "ipod", "aac")
    assert refusal(m4a[:1500] + b"\x55" * 900 + m4a[2400:]).code == "bad_audio"


LONG = voice(seconds=12)


def bursts(rate):
    """Noise shows a shift of less than a sample, and its steps vary a codec's block size."""
    time = np.arange(6 * rate) / rate
    return np.random.default_rng(0).normal(0, 0.1, len(time)) * (0.1 + (np.sin(5 * time**2) > 0))


def assert_spans_are_slices(data):
    whole = load(data)
    for start, end in [(0, 1), (0.3, 1.5), (0.6, 2), (3.123, 4), (4.77, None), (5.9, None)]:
        expected = whole[round(start * 16000) : end and round(end * 16000)]
        samples = load(data, span=Span(start, end), max_seconds=2)
        np.testing.assert_allclose(samples, expected - expected.mean(), atol=2e-4)
    assert "no samples from 30 s" in refusal(data, span=Span(30, 31)).message


@pytest.mark.slow
@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize(
    "kind",
    """WAV/PCM_16 WAV/PCM_U8 WAV/FLOAT WAV/ULAW WAV/IMA_ADPCM WAV/MS_ADPCM WAV/GSM610 W64/PCM_24
    RF64/PCM_16 AIFF/PCM_16 AIFF/IMA_ADPCM AU/ALAW AU/G721_32 CAF/PCM_16 CAF/ALAC_16 NIST/PCM_16
    FLAC/PCM_16 OGG/VORBIS MP3/MPEG_LAYER_III""".split(),  # noqa: SIM905
)
def test_a_span_is_a_slice_of_a_file_from_libsndfile(kind, rate):
    assert_spans_are_slices(saved(bursts(rate), rate, *kind.split("/")))


@pytest.mark.slow
@pytest.mark.parametrize("rate", [16000, 48000])
@pytest.mark.parametrize(
    "kind",
    """wav/g722 wav/adpcm_ms wav/adpcm_ima_wav wav/adpcm_yamaha wav/libmp3lame adts/aac ipod/aac
    ipod/alac mp4/libopus mov/pcm_s16le matroska/flac matroska/aac webm/libopus ogg/flac
    ogg/libopus mp3/libmp3lame flac/flac""".split(),  # noqa: SIM905
)
def test_a_span_is_a_slice_of_a_file_from_ffmpeg(kind, rate):
    assert_spans_are_slices(muxed(bursts(rate), rate, *kind.split("/")))


def test_a_span_is_a_slice_of_a_piped_file():
    assert_spans_are_slices(of_unknown_length(saved(bursts(16000), format="FLAC")))
    assert_spans_are_slices(piped(saved(bursts(16000)), 0xFFFFFFFF))


@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3"])
def test_a_span_decodes_little_else(monkeypatch, format):
    decoded, decode_all = [], containers._decode

    def counting(*arguments):
        for frame in decode_all(*arguments):
            decoded.append(frame.samples)
            yield frame

    monkeypatch.setattr(containers, "_decode", counting)
    load(saved(LONG, format=format), span=Span(6, 7))
    assert 16000 < sum(decoded) < 50000


@pytest.mark.parametrize("level", [1e-5, 1, 50])
def test_kept_audio_neither_clips_nor_loses_resolution(level):
    flac = encode_flac(np.float32(voice() * level))
    samples, rate = soundfile.read(io.BytesIO(flac), dtype="float32")
    assert rate == 16000
    assert_close(samples, voice() / abs(voice()).max(), 80)
    assert flac == encode_flac(np.float32(voice() * level))


def test_kept_silence_stays_silent():
    np.testing.assert_array_equal(load(encode_flac(np.zeros(99, np.float32))), np.zeros(99))


SHORT = voice(seconds=0.2)
SEEDS = [
    *(saved(SHORT, format=name) for name in ("WAV", "FLAC", "NIST", "MP3", "OGG", "AIFF", "CAF")),
    saved(np.c_[SHORT, SHORT], 44100, "WAVEX", "DOUBLE"),
    muxed(SHORT, 16000, "webm", "libopus"),
    muxed(SHORT, 16000, "ipod", "aac"),
    saved(SHORT[:40]) * 30,
    amr("nb", "sssc---sss" * 4),
]


def assert_sound_or_refused(source, rate=None, **options):
    try:
        samples = load(source, rate, **options)
    except TpsvError:
        return
    assert (samples.ndim, samples.dtype) == (1, np.float32)
    assert abs(samples).max() <= 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS, ids=range(len(SEEDS)))
@given(
    st.dictionaries(st.integers(0, 63) | st.integers(-300, 300), st.integers(0, 255), max_size=8),
    st.none() | st.integers(0, 2000),
    st.sampled_from([None, Span(0.1, 0.15), Span(0.7)]),
)
def test_a_damaged_file_gives_samples_or_a_refusal(seed, changes, length, span):
    data = bytearray(seed)
    for place, value in changes.items():
        data[place] = value
    assert_sound_or_refused(bytes(data[:length]), span=span)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=200)
@given(
    arrays(scalar_dtypes(), array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=9))
    | arrays(floating_dtypes() | integer_dtypes(), st.sampled_from([700, (700, 2), (3, 700)])),
    st.sampled_from([16000, 8000, 44100.0, 191999]) | st.integers(),
)
def test_any_array_gives_samples_or_a_refusal(array, rate):
    assert_sound_or_refused(array, rate)
