"""Fitting the clone gate, on made-up cosines."""

import numpy as np
import pytest

from tests.calibration.made_up import clone_measures
from tpsv.audio.degrade import degradation
from tpsv.calibration.clones import fit_clones
from tpsv.calibration.observations import Group
from tpsv.corpus.trials import Kind


def group(name="list", kind=Kind.TARGET_CORRECT, **options):
    columns = {"kind": np.full(4000, kind.encode()), **clone_measures(4000, **options)}
    return Group(name, degradation("clean"), np.rec.fromarrays(columns.values(), names=[*columns]))


def fitted(*groups):
    return fit_clones(groups, lambda each: each.trials["cosine"] > 0.42)


def test_it_finds_the_usual_cosine_and_costs_the_stated_share_of_honest_answers():
    clones = fitted(honest := group())
    weights = {name: term.weight for name, term in clones.usual_cosine.terms.items()}
    found = weights["brevity"], weights["on_unlike_channel"], weights["attenuation"], clones.spread
    assert found == pytest.approx((-0.3, -0.1, 0, 0.1), abs=0.03)
    scores = clones.score(honest.where(honest.trials["cosine"] > 0.42).measures())
    refused = [np.mean(scores < each) for each in (clones.threshold, clones.strict_threshold)]
    assert refused == pytest.approx([0.04, 0.17], abs=0.01)


def test_it_is_fitted_to_the_honest_answers_of_the_hardest_list_alone():
    others = group("one session", usual=0.95), group(kind=Kind.IMPOSTOR_CORRECT, usual=0.1)
    assert fitted(group(), *others) == fitted(group())


def test_a_list_of_one_session_leaves_room_for_other_days():
    clones = fitted(one_day := group(spread=0.01))
    measures = one_day.measures() | {"naturalness": 0}
    assert (clones.score(measures | {"cosine": measures["cosine"] - 0.2}) >= clones.threshold).all()
