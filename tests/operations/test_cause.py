"""The first sentence of an explanation names what decided, and the evidence."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.verifier.test_mishaps import GENUINE, RATE, Said, joined, under_talk
from tpsv import Verifier, research
from tpsv.audio import channels
from tpsv.audio.degrade import degradation
from tpsv.cohort.references import no_references
from tpsv.decision.evidence import Gate
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.engine.evidence import weigh
from tpsv.operations.cause import Case, cause_of


@pytest.fixture(scope="module")
def said(enrolled, voices):
    return Said(enrolled, voices, GENUINE)


@pytest.fixture(scope="module")
def talk(voices):
    return voices.samples("john-enrol-01")[RATE // 4 : -RATE // 4]


@pytest.fixture(scope="module")
def troubled(enrolled, said, talk):
    """It has talk behind it and a restart, so any evidence that is made up for it has a place."""
    test = said.analysed(under_talk(joined(said.words(0, 3), 0.4, said.samples), talk))
    voiceprint = enrolled.voiceprint("ada")
    measured = weigh(enrolled.model, test, voiceprint, no_references)
    return Case(enrolled.judge, "ada", voiceprint, test, measured, measured.voice, str)


def changed(case, scores=None, **evidence):
    evidence = replace(case.evidence, scores={**case.evidence.scores, **(scores or {})}, **evidence)
    return replace(case, measured=replace(case.measured, evidence=evidence))


def explained(said, samples, prompt=None):
    return research.explain(said.verifier, "ada", samples, prompt or said.text, sample_rate=RATE)


def times_in(cause):
    return [float(time) for pair in re.findall(r"from (\S+) to (\S+) s", cause) for time in pair]


def test_every_reason_has_a_sentence_of_its_own(troubled):
    case = changed(troubled, {Gate.TEXT: -3.0}, is_other_number=True)
    causes = {reason: cause_of(reason, case) for reason in Reason}
    assert len(set(causes.values())) == len(Reason)
    for cause in causes.values():
        assert re.fullmatch(r"[A-Z].*(gate|check).*\.", cause) and ". " not in cause


_SCORES = st.sampled_from([-20.0, -3.0, -0.5, 1.0, 9.0, np.nan])
_FLAGS = "is_shouted has_dropout has_background_talk has_other_digits was_searched_for "
_FLAGS += "is_other_number has_swapped_words is_heard_before is_narrower_than_enrolment "
_FLAGS += "is_on_unlike_channel has_more_noise_than_enrolment has_more_echo_than_enrolment"


@settings(max_examples=300)
@given(
    st.fixed_dictionaries(dict.fromkeys(Gate, _SCORES)),
    st.sets(st.sampled_from(_FLAGS.split()), max_size=3),
    st.sampled_from([{}, {"snr": 15}, {"clipped": 0.05}, {"interruptions": 4}, {"phonemes": 3}]),
    st.booleans(),
)
def test_whatever_the_rule_decides_has_a_cause(troubled, scores, flags, more, strict):
    case = changed(troubled, scores, **{name: name in flags for name in _FLAGS.split()}, **more)
    case = replace(case, judge=case.judge.stricter(strict=strict))
    cause = cause_of(decide(case.evidence, case.judge.policy, case.judge.thresholds), case)
    blamed = {gate for gate in Gate if f"{gate} gate failed by" in cause}
    assert blamed <= set(case.failed) and "nan" not in cause.split()


def test_an_accept_names_its_narrowest_gate(said):
    found = explained(said, said.samples)
    margins = {gate: score - needed for gate, (score, needed) in found.result.gates().items()}
    gate = min(margins, key=margins.get)
    assert (
        f"Every gate passed, the {gate} gate most narrowly, by {margins[gate]:.1f}" in found.cause
    )


def test_wrong_words_are_named(said, voices):
    one = explained(said, said.samples, said.text.replace("special", "yellow")).cause
    start = said.clean.words[5].start
    assert one.startswith("The text gate failed by") and "wrong is “yellow”" in one
    assert float(re.search(r"at (\S+) s", one)[1]) == pytest.approx(start, abs=0.3)
    other = explained(said, said.samples, voices.text("ljspeech-prompt-1")).cause
    assert "words fit poorly" in other


@pytest.mark.parametrize("place", [0, 2])
def test_swapped_words_are_named_whether_or_not_the_score_passes(said, place):
    words = said.text.split()
    first, second = words[place : place + 2] = words[place + 1], words[place]
    found = explained(said, said.samples, " ".join(words))
    assert f"“{first}” and “{second}”, at" in found.cause


def test_other_speech_is_placed(said, talk, troubled):
    found, seconds = explained(said, joined(said.samples, 0.3, talk)), len(said.samples) / RATE
    assert found.result.reason == "extra_speech" and "the limit is 2.5 s" in found.cause
    expected = seconds + 0.3, seconds + 0.3 + len(talk) / RATE
    assert times_in(found.cause)[-2:] == pytest.approx(expected, abs=0.3)
    stumbling = explained(said, joined(*[said.words(0, 3), 0.3] * 4, said.samples)).cause
    assert "restarted 4 times, from 0.0 to" in stumbling
    behind = times_in(cause_of(Reason.BACKGROUND_SPEECH, changed(troubled, {Gate.SPEAKER: 1.0})))
    assert behind[-2] >= troubled.test.words[-1].end - 0.1


def test_noise_is_given_with_its_limit(said):
    found = explained(said, channels.add_noise(said.samples, np.random.default_rng(0), snr=2))
    snr = float(re.fullmatch(r".*the SNR is (\S+) dB, and the limit is 12 dB\.", found.cause)[1])
    assert snr == pytest.approx(found.spectrogram.snr, abs=0.1)


@pytest.mark.parametrize(
    ("change", "prompt", "expected"),
    [
        (np.zeros_like, None, "no lasting sound"),
        (lambda x: joined(0.3, x[RATE // 2 : RATE], 0.3), None, "min_speech_seconds is 0.8"),
        (np.copy, "captain", "of the 8 phonemes"),
        (degradation("clipping").test, None, "max_clipped allows 10 %"),
    ],
)
def test_an_unfit_recording_is_given_its_limit(said, change, prompt, expected):
    assert expected in explained(said, change(said.samples), prompt).cause


def test_a_renamed_refusal_still_names_its_gate(troubled):
    case = changed(troubled, {Gate.SPEAKER: -20.0, Gate.TEXT: 9.0}, is_shouted=True)
    cause = cause_of(Reason.SHOUTED, case)
    assert "Hz" in cause and "the speaker gate failed" in cause


def test_with_nobody_else_enrolled_the_cohort_is_called_simulated(said, voices):
    cause = explained(said, voices.samples("john-prompt-3")).cause
    assert "simulated cohort has" in cause and "closer" not in cause


def test_a_closer_reference_does_not_hide_the_cosines_that_made_the_score(troubled):
    voice = troubled.voice
    closer = replace(voice.supervector, claimed=-0.1, references=np.array([0.0]))
    case = replace(troubled, voice=replace(voice, supervector=closer))
    case = changed(case, {Gate.SPEAKER: -20.0}, is_on_unlike_channel=True)
    levels, reference, channel = cause_of(Reason.WRONG_SPEAKER, case).split("; ")
    assert "a cosine of -0.10 by the supervector" in levels
    assert f"(by the embedding {voice.embedding.claimed:.2f}," in levels
    assert reference == "by the supervector it is closer to 0 than to ada"
    assert "the enrolment is not" in channel


@pytest.mark.slow
def test_who_is_closer_is_named_only_on_request(voices):
    with Verifier() as verifier:
        for name, voice in ("ada", "ljspeech"), ("bo", "cori"), ("cy", "john"):
            verifier.enroll(name, *voices.takes(voice, slice(3)))
        for name, voice in ("bo", "cori"), ("cy", "john"):
            attempt = verifier, "ada", voices.path(f"{voice}-prompt-3"), voices.text(GENUINE)
            assert f"closer to {name} than to ada" in research.explain(*attempt, names=True).cause
        assert "closer to another enrolled speaker than" in research.explain(*attempt).cause
