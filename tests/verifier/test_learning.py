"""Confirmed answers, on the demo's synthetic voices."""

import json
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv import TpsvError, Verifier
from tpsv.audio.decode import encode_flac
from tpsv.audio.degrade import degradation
from tpsv.cohort.references import no_references
from tpsv.decision.evidence import Gate
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.learning import with_learned
from tpsv.engine.voice import speaker_score
from tpsv.enrolled.drift import drift_of
from tpsv.login.challenges import Challenges
from tpsv.operations.export import export_speaker
from tpsv.operations.logins import check_logins
from tpsv.store.backup import copy_store
from tpsv.store.records import Scores
from tpsv.store.store import Store
from tpsv.text.language import Language

GENUINE, IMPOSTOR = "ljspeech-prompt-3", "john-prompt-3"
LATER = "ljspeech-prompt-1", "ljspeech-prompt-2"
LINE = degradation("line:4")


@pytest.fixture
def verifier(enrolled, tmp_path):
    with Store(tmp_path / "copy.db", enrolled.store.key_file) as copy:
        copy_store(enrolled.store, copy)
    with Verifier(copy.location, key_file=copy.key_file) as own:
        yield own


@pytest.fixture
def confirm(verifier, voices):
    def learn(*names, channel=lambda samples: samples, text=None):
        audio = [channel(voices.samples(name)) for name in names]
        texts = text or [*map(voices.text, names)]
        return verifier.enroll("ada", audio, texts, sample_rate=16000, add=True, confirmed=True)

    return learn


@pytest.fixture
def answer(verifier, voices, monkeypatch):
    """Answers a challenge of the service's kind, and gives its id and its result."""
    challenges = Challenges(verifier.answers)

    def say(name, **terms):
        monkeypatch.setattr(Language, "sentence", lambda _: voices.text(name))
        ticket = challenges.issue("ada", None, "shop", **terms).ticket
        return ticket.id, challenges.answer(ticket, encode_flac(voices.samples(name)))

    return say


def code_of(work, *arguments, **options):
    with pytest.raises(TpsvError) as raised:
        work(*arguments, **options)
    return raised.value.code


@pytest.mark.slow
def test_a_new_line_is_learned_the_old_channel_is_untouched_and_it_can_be_undone(
    verifier, voices, confirm, tmp_path
):
    def scores():
        both = LINE.test(voices.samples(GENUINE)), voices.samples(GENUINE)
        results = (verifier.verify("ada", s, voices.text(GENUINE), sample_rate=16000) for s in both)
        return [each.speaker_score for each in results]

    before, prompt = scores(), verifier.prompt("ada")
    report = confirm(*LATER, channel=LINE.test)
    assert (report.takes, [each.channel for each in report.learned]) == (9, ["telephone"] * 2)
    after = scores()
    assert after[0] > before[0]
    assert after[1] == before[1]
    assert verifier.prompt("ada") == prompt
    assert verifier.show("ada").learned == report.learned

    export_speaker(verifier.store, "ada", verifier.answers.limits, tmp_path / "out")
    for take in report.learned:
        about = json.loads((tmp_path / "out" / "learned" / f"{take.id}.about.json").read_text())
        assert about["speaker_score"] == take.speaker_score
        assert (tmp_path / "out" / "learned" / f"{take.id}.flac").read_bytes().startswith(b"fLaC")
    assert (verifier.forget("ada"), scores()) == (2, before)


@pytest.mark.slow
def test_what_is_wrongly_confirmed_is_refused(verifier, voices, confirm):
    assert code_of(confirm, IMPOSTOR) == "different_speaker"
    assert code_of(confirm, GENUINE, text=voices.text(LATER[0])) == "bad_take"
    assert code_of(confirm, "ljspeech-enrol-01") == "bad_take"
    clones = {**verifier.judge.thresholds, Gate.CLONE: 50}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(verifier, "judge", replace(verifier.judge, thresholds=clones))
        assert code_of(confirm, GENUINE) == "likely_clone"
    verifier.watchlist.add("fraud", voices.takes("ljspeech", slice(3))[0])
    assert code_of(confirm, GENUINE) == "watched_voice"
    assert verifier.show("ada").learned == ()
    assert len(verifier.store.events(9, actions=("refuse-learning",))) == 5


@pytest.mark.slow
def test_whatever_is_learned_a_stranger_gains_no_more_than_the_reach(enrolled, voices):
    model, voiceprint = enrolled.model, enrolled.voiceprint("ada")
    names = "john-prompt-1", "john-prompt-2", IMPOSTOR, GENUINE
    *takes, his, hers = (analyse_prompted(model, voices.samples(n), voices.text(n)) for n in names)
    poisoned = with_learned(model, voiceprint, dict(zip("ab", takes, strict=True)))

    def gain(test):
        both = (speaker_score(model, test, each, no_references) for each in (poisoned, voiceprint))
        return next(both) - next(both)

    assert gain(his) == pytest.approx(model.voice_calibration.reach)
    assert gain(hers) == 0


def test_only_a_challenge_made_to_learn_keeps_its_answer(verifier, answer):
    plain, _ = answer(LATER[0])
    assert code_of(verifier.learning.confirm, plain, "shop") == "nothing_to_confirm"
    kept, _ = answer(GENUINE, learn=True, reference="call-7")
    [take] = verifier.learning.confirm(kept, "shop").learned
    assert (take.reference, take.channel) == ("call-7", "wideband")
    assert code_of(verifier.learning.confirm, kept, "shop") == "nothing_to_confirm"


@pytest.mark.slow
def test_a_learned_recording_can_be_neither_replayed_nor_learned_from_a_replay(
    verifier, confirm, answer
):
    confirm(GENUINE)
    kept, result = answer(GENUINE, learn=True)
    assert result.reason == "heard_before"
    with pytest.raises(TpsvError, match="heard before"):
        verifier.learning.confirm(kept, "shop")


def test_the_trail_keeps_the_scores_and_counts_failures_by_channel(verifier, answer):
    results = [answer(name)[1] for name in (GENUINE, IMPOSTOR)]
    for attempt, result in zip(verifier.show("ada").attempts, results, strict=True):
        assert attempt.scores == Scores(verifier.model.id, "wideband", result.gates())
    [channel] = check_logins(verifier.store, verifier.model.id).channels
    assert (channel.answers, channel.failure_rate) == (2, 0.5)
    assert channel.reasons == {"wrong_speaker": 1}


def history(speaker_scores, text=5, model="m"):
    return [Scores(model, None, {"speaker": (s, 1), "text": (text, 0)}) for s in speaker_scores]


def test_a_lasting_fall_is_drift_and_a_bad_day_is_not():
    usual = history([8, 9, 7, 8, 10, 8])
    assert drift_of([*usual, *history([3, 4, 8, 2, 4])], "m") == 4
    assert drift_of([*usual, *history([8, 9, -9, -9, -9])], "m") is None
    assert drift_of([*usual, *history([3] * 5, text=-1), None], "m") is None
    assert drift_of([*usual, *history([3] * 5, model="other")], "m") is None


@given(st.lists(st.floats(-20, 20), max_size=50))
def test_scores_that_never_fall_never_drift(scores):
    assert drift_of(history(sorted(scores)), "m") is None


def test_a_falling_speaker_is_named(verifier):
    attempts, limits = verifier.store.attempts, verifier.answers.limits
    for scores in history([9] * 6 + [2] * 5, model=verifier.model.id):
        verifier.prompt("ada")
        attempts.settle(attempts.spend("ada", limits), "accept", "ok", scores=scores)
    [drifting] = check_logins(verifier.store, verifier.model.id).drifting
    assert (drifting.speaker, drifting.fall, verifier.show("ada").drift) == ("ada", 7, 7)


@pytest.mark.parametrize(
    "consent",
    [
        {"reference": " "},
        {"time": 5},
        {"reference": "x", "time": "soon"},
        {"reference": "x", "time": 1.8e12},
        {"reference": "x", "time": math.nan},
        {"reference": "x", "tiem": 5},
        "form 7",
    ],
)
def test_a_bad_consent_is_refused(empty, consent):
    assert code_of(empty.enroll, "ada", [], consent=consent) == "bad_request"
