import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.enrolments import enrol_once
from tpsv import Verifier
from tpsv.audio.decode import encode_flac
from tpsv.cohort.sketch import Sketch


def flagged(result):
    """The demo's voices are synthetic, which tests/verifier/test_clones.py is about."""
    return [(flag.kind, flag.name) for flag in result.flags if flag.kind != "synthetic_voice"]


@given(st.floats(0.1, 3.0), st.integers(0, 99))
def test_sketches_keep_the_angle_between_two_voices(angle, seed):
    def pair(size):
        own, across = np.linalg.qr(np.random.default_rng(seed).normal(size=(size, 2)))[0].T
        return own, np.cos(angle) * own + np.sin(angle) * across

    own, other = map(Sketch.of, pair(192), pair(31_232))
    [embedding], [supervector] = own.cosines([other])
    assert embedding == pytest.approx(np.cos(angle), abs=1e-3)
    assert np.arccos(supervector) / np.pi == pytest.approx(angle / np.pi, abs=0.025)


@pytest.mark.slow
def test_a_voice_under_a_second_name_is_enrolled_and_flagged(empty, voices):
    assert flagged(empty.enroll("ada", *voices.takes("ljspeech", slice(4)))) == []
    assert flagged(empty.enroll("ada", *voices.takes("ljspeech", slice(8, 9)), add=True)) == []
    assert flagged(empty.enroll("cori", *voices.takes("cori"))) == []
    assert flagged(empty.enroll("eve", *voices.takes("ljspeech", slice(4, 8)))) == [
        ("same_voice", "ada")
    ]
    [event] = empty.store.events(1, "eve")
    assert (event.action, event.detail) == ("same-voice", empty.store.events(1, "ada")[0].pseudonym)


@pytest.mark.slow
def test_a_watched_voice_is_flagged_and_changes_no_score(empty, voices):
    attempt = "john", voices.path("john-prompt-3"), voices.text("john-prompt-3")
    enrol_once(empty, "john", *voices.takes("john"))
    before = empty.verify(*attempt)
    empty.watchlist.add(
        "fraud", [voices.path(f"john-{n}") for n in ("prompt-1", "prompt-2", "enrol-01")]
    )
    after = empty.verify(*attempt)
    assert (flagged(before), flagged(after)) == ([], [("watchlist", "fraud")])
    assert after.accepted and (after.speaker_score, after.references) == (before.speaker_score, 0)
    assert empty.store.events(1, "john")[0].action == "watchlist-match"
    assert flagged(empty.enroll("john", *voices.takes("john"), replace=True)) == flagged(after)
    assert flagged(empty.enroll("cori", *voices.takes("cori"))) == []
    assert (empty.references.recordings(), empty.references.clear()) == ([], 0)
    assert len(empty.watchlist.voices()) == 1


@pytest.mark.slow
def test_the_watchlist_outlasts_a_change_of_model(empty, voices):
    empty.watchlist.add("fraud", voices.samples("john-prompt-1"), sample_rate=16000)
    with closing(sqlite3.connect(empty.store.location, isolation_level=None)) as sql:
        sql.execute("DELETE FROM tpsv_store_references")
        sql.execute("DELETE FROM tpsv_store_processed_recordings")
    with Verifier() as later:
        assert flagged(later.enroll("john", *voices.takes("john"))) == [("watchlist", "fraud")]


@pytest.mark.slow
def test_a_watched_voice_that_a_model_cannot_use_is_named(empty, voices, caplog):
    empty.watchlist.add("heard", voices.takes("john")[0])
    lost = empty.store.watchlist.add(("lost", 5, encode_flac(np.zeros(80_000)), []), "older", "me")
    with Verifier() as later:
        assert [each.name for each in later.watchlist.unusable()] == ["lost"]
    assert lost.id in caplog.text
