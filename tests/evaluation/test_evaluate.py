import random
from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config

from tests.enrolments import enrol_once
from tpsv import TpsvError, Verifier
from tpsv.audio.degrade import NAMES, TELEPHONE_BANDS, degradation
from tpsv.audio.spectrogram import Band, analyse
from tpsv.corpus.trials import Kind, read_trial_list
from tpsv.engine.loading import load_judge
from tpsv.evaluation import runner
from tpsv.evaluation.evaluate import evaluate
from tpsv.evaluation.methods import untie
from tpsv.evaluation.rates import equal_error_rate
from tpsv.hmm.alignment import Aligner, StateScores


@pytest.fixture(scope="module")
def judge():
    return load_judge()


@pytest.fixture(scope="module")
def trial_list(demo):
    return read_trial_list(demo)


@pytest.fixture(scope="module")
def scores(judge, trial_list):
    return evaluate(judge, trial_list, compare=True)


SCORES = "speaker_score", "text_score", "clone_score", "posterior_score"


def table(scores):
    return np.column_stack([getattr(scores, name) for name in SCORES])


@pytest.mark.slow
def test_it_gives_the_scores_that_verify_gives(scores, trial_list, voices):
    """An impostor is not enrolled, and so is not one of the claimed speaker's references."""
    impostors = [trial_list.speaker_of[t.path] * ("impostor" in t.kind) for t in trial_list.trials]
    with Verifier() as verifier:
        for voice in "ljspeech", "cori", "john":
            enrol_once(verifier, voice, *voices.takes(voice))
        for absent in sorted(set(impostors)):
            if absent:
                verifier.delete(absent)
            for place in np.flatnonzero(np.equal(impostors, absent)):
                trial = trial_list.trials[place]
                result = verifier.verify(trial.speaker, trial.path, trial.prompt)
                expected = [getattr(result, name) for name in SCORES]
                assert table(scores)[place] == pytest.approx(expected, abs=1e-3)
                assert (scores.decision[place], scores.reason[place]) == (
                    result.decision,
                    result.reason,
                )
                assert result.references == (1 if absent else 2)
            if absent:
                enrol_once(verifier, absent, *voices.takes(absent))


@pytest.mark.slow
def test_the_margin_accepts_from_zero_up(scores):
    assert np.array_equal(scores.columns["margin"] >= 0, np.equal(scores.decision, "accept"))


def test_with_no_references_it_gives_the_scores_of_a_store_of_one(judge, trial_list, voices):
    [trial] = trials = trial_list.trials[:1]
    with parallel_config("sequential"):
        scores = evaluate(judge, replace(trial_list, trials=trials), references=0)
    with Verifier() as verifier:
        enrol_once(verifier, trial.speaker, *voices.takes(trial.speaker))
        result = verifier.verify(trial.speaker, trial.path, trial.prompt)
    assert scores.speaker_score[0] == pytest.approx(result.speaker_score, abs=1e-3)


@pytest.mark.slow
def test_neither_the_kind_nor_the_other_trials_move_a_score(judge, scores, trial_list, tmp_path):
    places = random.Random(0).sample(range(len(trial_list.trials)), 12)
    some = tuple(replace(trial_list.trials[p], kind=Kind.IMPOSTOR_WRONG) for p in places)
    fewer = evaluate(judge, replace(trial_list, trials=some))
    assert table(fewer) == pytest.approx(table(scores)[places], abs=1e-4)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_recording_is_analysed_once_and_aligned_once_a_prompt(judge, trial_list, monkeypatch):
    # Wrong words may be analysed again, in the search for mishaps.
    said = Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT
    trial_list = replace(trial_list, trials=tuple(t for t in trial_list.trials if t.kind in said))
    calls = []
    for owner, name in (Aligner, "score"), (StateScores, "align"):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=real: calls.append(f.__name__) or f(*a))
    with parallel_config(backend="sequential"):
        evaluate(judge, trial_list)
    takes, trials = len(trial_list.enrolments), trial_list.trials
    assert calls.count("score") == takes + len({trial.path for trial in trials})
    assert calls.count("align") == 2 * takes + len({(t.path, t.prompt) for t in trials})


@pytest.mark.slow
def test_a_voiceprint_may_travel_with_its_batch(judge, scores, trial_list, monkeypatch):
    monkeypatch.setattr(runner, "_SPEAKERS_A_WORKER", 1)
    with parallel_config(backend="sequential"):
        assert table(evaluate(judge, trial_list)) == pytest.approx(table(scores), abs=1e-4)


@pytest.mark.slow
def test_failures_to_enrol_and_to_read_are_counted_not_raised(judge, trial_list, demo):
    enrolments = [
        row for row in trial_list.enrolments if row.speaker != "john" or "01" in row.audio
    ]
    john = next(trial for trial in trial_list.trials if trial.speaker == "john")
    unreadable = replace(trial_list.trials[0], path=demo / "README.md")
    scores = evaluate(judge, replace(trial_list, enrolments=enrolments, trials=(john, unreadable)))
    assert list(scores.failed_enrolments) == ["john"]
    assert list(scores.reason) == ["not_enrolled", "no_audio"]
    assert list(scores.decision) == ["reject", "retry"]
    assert np.isnan(table(scores)).all()


@pytest.mark.slow
def test_the_papers_methods(scores, trial_list):
    kinds = np.array([trial.kind for trial in trial_list.trials])
    genuine, impostor = kinds == Kind.TARGET_CORRECT, kinds == Kind.IMPOSTOR_CORRECT
    compared = scores.compared
    assert len(compared) == 11
    for adaptation in "tied-mixture", "per-phoneme":
        # The claimed speaker is in the a-posteriori sum and not in Higgins's.
        assert (
            compared[adaptation, "a posteriori"] <= compared[adaptation, "likelihood ratio"]
        ).all()
        ratio = compared[adaptation, "likelihood ratio"]
        assert equal_error_rate(ratio[genuine], ratio[impostor]) < 0.1
    registered = compared["tied-mixture", "registered speakers' GMM"]
    assert equal_error_rate(registered[genuine], registered[impostor]) < 0.1
    equation_1 = compared["tied-mixture", "universal GMM"]
    assert equation_1 == pytest.approx(scores.posterior_score, abs=0.1)


def test_untied_phonemes_share_no_gaussian(model):
    weights = untie(model.mixtures(Band.WIDE)).state_weights
    assert weights.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert ((weights.reshape(40, 3, -1).sum(axis=1) > 0).sum(axis=0) == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES[1:])
def test_a_degradation_is_repeatable_and_reaches_the_right_sides(voices, name):
    clean, condition = voices.samples("ljspeech-prompt-1"), degradation(name)
    heard = condition.test(clean)
    assert np.array_equal(heard, condition.test(clean))
    assert not np.array_equal(heard, clean)
    assert np.array_equal(condition.enrolment(clean), clean if "test-" in name else heard)
    bands = TELEPHONE_BANDS | {"unfiltered-upsampling": "narrow"}
    assert analyse(heard).band == bands.get(name.removeprefix("test-"), "wide")


def test_noise_has_the_stated_snr(voices):
    clean = voices.samples("ljspeech-prompt-1")
    noise = degradation("noise-15").test(clean) - clean
    assert 10 * np.log10(np.mean(clean**2) / np.mean(noise**2)) == pytest.approx(15, abs=0.01)
    with pytest.raises(TpsvError, match="test-noise-5"):
        degradation("noise-16")
