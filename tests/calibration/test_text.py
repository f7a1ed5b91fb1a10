import msgspec
import numpy as np
import pytest

from tpsv.audio.degrade import degradation
from tpsv.calibration.observations import Group
from tpsv.calibration.text import fit_text
from tpsv.corpus.trials import Kind


def test_the_accent_allowance_grows_with_the_takes_misfit_but_only_as_far_as_was_seen(model):
    shipped, random = model.text_calibration, np.random.default_rng(0)
    names = {*shipped.other_word.terms, *shipped.other_sentence.terms}
    trials = np.zeros(900, [("kind", "S16"), ("claimed", "u4"), *((n, "f4") for n in names)])
    trials["kind"] = [Kind.TARGET_CORRECT, Kind.TARGET_WRONG, Kind.TARGET_NEAR] * 300
    for name in names:
        trials[name] = random.uniform(-1, 0, len(trials))

    def word_scores(allowance):
        offsets = msgspec.structs.replace(shipped.offsets, accent_allowance=allowance)
        gate = fit_text([Group("list", degradation("clean"), trials)], offsets)
        usual = ({"usual_network_mean": fit} for fit in (-0.25, -0.75, -1, -9))
        return np.array([gate.other_word(dict.fromkeys(names, -0.5) | own) for own in usual])

    assert (word_scores(2) - word_scores(0))[:2] == pytest.approx([0.5, 1.5], abs=1e-3)
    assert word_scores(2)[2] == word_scores(2)[3]
