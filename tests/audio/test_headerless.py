import io

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.audio.formats import saved
from tests.service.calls import on_the_line, padded
from tpsv.audio.decode import load_audio
from tpsv.audio.headerless import Encoding, as_wav
from tpsv.errors import TpsvError

SUBTYPES = {Encoding.MULAW: "ULAW", Encoding.ALAW: "ALAW", Encoding.S16LE: "PCM_16"}


@pytest.mark.slow
@pytest.mark.parametrize("encoding", Encoding)
@given(st.binary(min_size=200, max_size=999), st.sampled_from([8000, 16000, 44100]))
def test_any_bytes_are_heard_as_libsndfile_hears_them(encoding, data, rate):
    heard, _ = soundfile.read(
        io.BytesIO(data), format="RAW", subtype=SUBTYPES[encoding], samplerate=rate, channels=1
    )
    np.testing.assert_allclose(
        load_audio(as_wav(data, encoding, rate), max_seconds=1),
        load_audio(heard, rate, max_seconds=1),
        atol=1e-5,
    )


@pytest.mark.parametrize(
    ("data", "rate", "code"),
    [
        (b"", 8000, "no_audio"),
        (b"\x01", 8000, "no_audio"),
        (bytes(99), -1, "bad_sample_rate"),
        (bytes(99), 2**32, "bad_sample_rate"),
        (saved(np.zeros(9)), 16000, "bad_audio"),
    ],
    ids=["empty", "half a sample", "negative rate", "huge rate", "a header after all"],
)
def test_refusals(data, rate, code):
    with pytest.raises(TpsvError) as caught:
        load_audio(as_wav(data, Encoding.S16LE, rate), max_seconds=1)
    assert caught.value.code == code


@pytest.mark.parametrize("stated", [Encoding.MULAW, Encoding.ALAW])
@pytest.mark.parametrize("true", Encoding)
def test_samples_in_another_encoding_are_named(voices, true, stated):
    call = on_the_line(padded(voices.samples("john-prompt-1")), SUBTYPES[true])
    if true is stated:
        assert as_wav(call, stated, 8000).endswith(call)
        return
    with pytest.raises(TpsvError, match=f"State the encoding as {true}") as caught:
        as_wav(call, stated, 8000)
    assert caught.value.code == "wrong_encoding"


@pytest.mark.parametrize("encoding", Encoding)
@pytest.mark.parametrize("level", [0, 1e-4, 1e-3, 1e-2, 0.3])
def test_an_idle_or_hissing_line_is_not_mistaken_for_another_encoding(encoding, level):
    file, noise = io.BytesIO(), level * np.random.default_rng(0).standard_normal(24_000)
    soundfile.write(file, noise.clip(-1, 0.99), 8000, SUBTYPES[encoding], format="RAW")
    assert as_wav(file.getvalue(), encoding, 8000).endswith(file.getvalue())
