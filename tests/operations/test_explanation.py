import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile

from tpsv import TpsvError, research
from tpsv.reports.explanation.report import write_explanation

GENUINE = "ljspeech-prompt-3"


def test_the_evidence_adds_up_to_the_decision_and_records_nothing(enrolled, voices):
    attempt, events = ("ada", voices.path(GENUINE), voices.text(GENUINE)), enrolled.store.events(9)
    found = research.explain(enrolled, *attempt)
    assert enrolled.store.events(9) == events
    assert found.result == enrolled.verify(*attempt)
    assert found.speaker_term + found.text_term == pytest.approx(
        found.result.posterior_score, abs=1e-4
    )
    assert [word.fit for word in found.words] == [word.score for word in found.result.words]
    assert [each.label for each in found.phonemes if each.word == "gave"] == ["G", "EY", "V"]
    impostor = research.explain(enrolled, "ada", voices.path("john-prompt-3"), attempt[2])
    assert all(a.voice > b.voice for a, b in zip(found.words, impostor.words, strict=True))


def test_the_page_points_at_the_wrong_word_and_keeps_text_as_text(enrolled, voices, tmp_path):
    prompt = voices.text(GENUINE).replace("special", "yellow")
    found = research.explain(enrolled, "ada", voices.path(GENUINE), prompt)
    write_explanation(type(found)(**vars(found) | {"speaker": "<b>$x$"}), tmp_path / "why.html")
    page = (tmp_path / "why.html").read_text("utf-8")
    assert "likeliest to be wrong is “yellow”" in page and "<b>" not in page
    figures = [ElementTree.parse(path) for path in (tmp_path / "why-figures").iterdir()]
    assert len(figures) == 3  # The timeline, and one for each scorer.


@pytest.mark.slow
def test_the_cues_are_those_of_the_clone_score(enrolled, voices, tmp_path):
    attempt = "ada", voices.path(GENUINE), voices.text(GENUINE)
    found = research.explain(enrolled, *attempt, strict=True)
    assert found.result == enrolled.verify(*attempt, strict=True) != enrolled.verify(*attempt)
    close, natural = found.cues.closeness, found.cues.naturalness
    assert close.value == found.likenesses[-1].claimed
    assert natural.beside == enrolled.voiceprint("ada").naturalness[found.band]
    spread = enrolled.model.voice_calibration.clones.spread
    assert close.deviations == pytest.approx((close.value - close.beside) / spread)
    write_explanation(found, tmp_path / "why.html")
    page = (tmp_path / "why.html").read_text("utf-8")
    assert f"The clone score is {found.result.clone_score:.1f}" in page
    assert all(f">{v:.2f}<" in page for cue in (close, natural) for v in vars(cue).values())


def test_silence_gets_a_page_too(enrolled, voices, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 16000)
    found = research.explain(enrolled, "ada", tmp_path / "silence.wav", voices.text(GENUINE))
    write_explanation(found, tmp_path / "why.html")
    assert "Retry: no speech" in (tmp_path / "why.html").read_text("utf-8")


def test_a_bad_fit_is_aligned_only_by_force(voices):
    audio, other = voices.path("ljspeech-prompt-1"), voices.text(GENUINE)
    with pytest.raises(TpsvError, match="does not match"):
        research.align(audio, other)
    forced = research.align(audio, other, force=True)
    assert [*dict.fromkeys(each.word for each in forced)] == other.split()


def test_the_adapted_hmm_is_the_one_that_scores(enrolled):
    hmm = research.adapted_hmm(enrolled, "ada")
    assert len(hmm.states) == len(hmm.weights) == 120
    np.testing.assert_allclose(hmm.weights.sum(axis=1), 1, atol=1e-2)
    offsets = enrolled.voiceprint("ada").voice(hmm.band).offsets
    np.testing.assert_allclose(hmm.means - hmm.universal_means, offsets, atol=1e-4)


@pytest.mark.slow
def test_the_example_runs():
    example = Path(__file__).parents[2] / "examples" / "research.py"
    printed = subprocess.check_output([sys.executable, example], text=True)
    assert all(word in printed for word in ("confidence", "target-wrong", "eer", "shift"))
