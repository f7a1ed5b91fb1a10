import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from tests.enrolments import enrol_once
from tests.verifier.changes import LOSSY
from tpsv import TpsvError
from tpsv.audio.channels.lines import telephone
from tpsv.audio.channels.noises import add_noise
from tpsv.audio.channels.resampling import change_speed
from tpsv.corpus.reader import read_corpus
from tpsv.login.challenges import Challenges
from tpsv.operations.stepwise import Enrolments
from tpsv.scoring.freshness.fingerprint import Fingerprint
from tpsv.scoring.freshness.memory import heard_words, is_heard_before, memory_of
from tpsv.scoring.utterance import analyse_utterance
from tpsv.store.store import Store

GENUINE, DIGITS, TAKE = "ljspeech-prompt-3", "ljspeech-digits", "ljspeech-enrol-01"


@pytest.fixture
def verifier(empty, voices):
    enrol_once(empty, "ada", *voices.takes("ljspeech", slice(4)))
    return empty


def challenge(verifier, prompt, audio, **options):
    verifier.store.attempts.challenge("ada", prompt, verifier.answers.limits)
    return verifier.verify("ada", audio, **options)


@pytest.fixture
def say(verifier, voices):
    return lambda name: challenge(verifier, voices.text(name), voices.path(name)).reason


def test_an_answer_is_good_once_and_an_enrolment_take_never(say, verifier):
    assert [say(GENUINE), say(GENUINE), say(TAKE)] == ["ok", "heard_before", "heard_before"]
    [event] = verifier.store.events(1, "ada")
    assert (event.action, event.detail) == ("reject", "heard_before")
    assert say("ljspeech-prompt-1") == "ok"


@pytest.mark.slow
def test_digits_that_are_cut_and_joined_are_refused(verifier, voices):
    verifier.enroll("ada", *voices.takes("ljspeech", slice(4, None)), add=True)
    samples = voices.samples(DIGITS)
    first = challenge(verifier, voices.text(DIGITS), voices.path(DIGITS))
    assert first.accepted
    words = [first.words[number] for number in (3, 7, 0, 0, 5, 2, 6, 1)]
    pieces = [samples[int(16000 * word.start) : int(16000 * word.end) + 37] for word in words]
    spliced = np.concatenate([samples[:4000], *pieces, samples[-4000:]])
    prompt = " ".join(word.word for word in words)
    noisy = add_noise(spliced, np.random.default_rng(0), 30)
    assert verifier.verify("ada", spliced, prompt, sample_rate=16000).accepted
    # So that the voice gate does not refuse a changed one first.
    thresholds = {**verifier.judge.thresholds, "speaker": -99}
    verifier.judge = replace(verifier.judge, thresholds=thresholds)
    slower, faster = change_speed(noisy, 92), change_speed(spliced, 103)
    for changed in slower, faster, spliced / 4, telephone(spliced), noisy:
        assert challenge(verifier, prompt, changed, sample_rate=16000).reason == "heard_before"
        verifier.unlock("ada")
    assert challenge(verifier, prompt, LOSSY["MP3"](spliced)).reason == "heard_before"


@pytest.mark.slow
def test_an_answer_that_failed_is_not_remembered(verifier, voices, say):
    assert challenge(verifier, voices.text(TAKE), voices.path(GENUINE)).decision == "reject"
    assert say("john-prompt-3") == "wrong_speaker"
    assert verifier.store.fingerprints("ada").answers is None
    assert say(GENUINE) == "ok"


@pytest.mark.slow
def test_the_callers_own_prompt_neither_reads_nor_writes_them(verifier, voices, say, monkeypatch):
    def with_own_prompt(name):
        with monkeypatch.context() as patched:
            patched.delattr(Store, "fingerprints")
            return verifier.verify("ada", voices.path(name), voices.text(name)).reason

    before = verifier.store.fingerprints("ada")
    assert with_own_prompt(GENUINE) == with_own_prompt(TAKE) == "ok"
    assert verifier.store.fingerprints("ada") == before
    assert say(GENUINE) == with_own_prompt(GENUINE) == "ok"


@pytest.mark.slow
def test_adding_takes_keeps_them_and_replacing_starts_again(verifier, voices, say):
    assert say(GENUINE) == "ok"
    verifier.enroll("ada", *voices.takes("ljspeech", slice(4, 6)), add=True)
    assert {say(name) for name in (GENUINE, TAKE, "ljspeech-enrol-05")} == {"heard_before"}
    verifier.enroll("ada", *voices.takes("ljspeech", slice(3, None)), replace=True)
    assert [say(GENUINE), say(TAKE), say("ljspeech-enrol-09")] == ["ok", "ok", "heard_before"]


@pytest.mark.slow
def test_takes_that_came_one_at_a_time_are_remembered(verifier, voices, say):
    assert say(GENUINE) == "ok"
    enrolments, drafts, more = Enrolments(verifier), verifier.store.drafts, "ljspeech-enrol-09"
    ticket = enrolments.issue("ada", "test", add=True).ticket
    enrolments.add_take(ticket, voices.path(more).read_bytes(), voices.text(more))
    enrolments.finish(drafts.ticket(ticket.id))
    assert say(more) == say(GENUINE) == "heard_before"


def run_sql(verifier, statement):
    with closing(sqlite3.connect(verifier.store.location, isolation_level=None)) as sql:
        sql.execute(statement)


@pytest.mark.slow
def test_they_outlast_a_rebuilt_voiceprint(verifier, say):
    assert say(GENUINE) == "ok"
    run_sql(verifier, "DELETE FROM tpsv_store_voiceprints")  # As after a change of model.
    assert say(GENUINE) == say(TAKE) == "heard_before"


@pytest.mark.parametrize("source", ["takes", "answers"])
def test_damaged_ones_let_nobody_in(verifier, say, source):
    assert say(GENUINE) == "ok"
    damage = "UPDATE tpsv_store_fingerprints SET sealed_fingerprints = zeroblob(5000)"
    run_sql(verifier, f"{damage} WHERE source = '{source}'")
    with pytest.raises(TpsvError, match="damaged"):
        say("ljspeech-prompt-1")


@pytest.mark.slow
def test_an_unknown_names_answer_is_searched_too(verifier, voices, monkeypatch):
    searched, likeness = [], Fingerprint.likeness

    def spy(self, earlier):
        searched.append(len(earlier))
        return likeness(self, earlier)

    monkeypatch.setattr(Fingerprint, "likeness", spy)
    issued = verifier.store.attempts.issue(
        "nobody", voices.text(DIGITS), verifier.answers.limits, "test"
    )
    result = Challenges(verifier.answers).answer(issued.ticket, voices.path(DIGITS).read_bytes())
    assert result.reason in ("wrong_speaker", "second_answer")
    assert len(searched) == 8
    assert min(searched) > 0


@pytest.mark.slow
def test_real_people_who_say_words_again_are_not_refused(speech, model):
    people = {}
    for each in read_corpus(speech / "digits-dev").utterances:
        people.setdefault(each.speaker, []).append(each)
    repeats = 0
    for own in list(people.values())[:8]:
        said = []
        for each in own:
            transcript = model.language.transcribe(each.text)
            said += map(heard_words, analyse_utterance(model.aligner, each.load(), [transcript]))
        for new, old in permutations(said, 2):
            repeats += len({word.token for word in new} & {word.token for word in old})
        for new in said:
            others = memory_of(word for old in said if old is not new for word in old)
            assert not is_heard_before(new, others)
            assert len(new) < 3 or is_heard_before(new, others + memory_of(new))
    assert repeats > 200
