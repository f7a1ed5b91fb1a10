from types import SimpleNamespace

from tpsv.reports.ranking.report import finding
from tpsv.studies.ranking.trials import Rate


def rates(**eers):
    """Best first. The last has too few tests, and the others' limits are 2 points either way."""
    found = {name: Rate(eer, 100, 9, (eer - 2, eer + 2)) for name, eer in eers.items()}
    return found | {"rare": Rate(90, 5, 2, None)}


def said(**groups):
    phonemes = rates(N=10, M=12, T=30, P=35)
    ranking = SimpleNamespace(groups=rates(**groups), phonemes=phonemes, against_paper=None)
    return [*finding(ranking)]


def test_the_finding_names_the_extremes_that_have_enough_tests():
    assert said(nasals=11, vowels=20, stops=33) == [
        "The nasals tell speakers apart best, with an EER of 11.0 %, and the stops worst, "
        "with 33.0 %.",
        "Of single phonemes, the EER is lowest for N (10.0 %) and M (12.0 %).",
        "It is highest for P (35.0 %) and T (30.0 %).",
    ]


def test_a_lead_within_the_limits_is_said_to_be():
    assert "do not set the nasals apart from the vowels" in said(nasals=11, vowels=14, stops=33)[1]
