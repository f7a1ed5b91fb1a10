import re

import numpy as np
import pytest
from scipy.stats import norm

from tpsv import TpsvError
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import Kind
from tpsv.evaluation.systems import compare_systems
from tpsv.reports.systems.report import systems_report

SPEAKERS, TESTS = 30, 8
TRIALS = [
    (f"s{claimed}", f"s{spoken}/{test}.wav", "TC" if claimed == spoken else "IC")
    for spoken in range(SPEAKERS)
    for test in range(TESTS)
    for claimed in (spoken, (spoken + 1) % SPEAKERS, (spoken + 7) % SPEAKERS)
]
IS_GENUINE = np.array([kind == "TC" for *_, kind in TRIALS])
NOISE = np.random.default_rng(0).normal(size=len(TRIALS))


@pytest.fixture
def compare(tmp_path):
    """The first system as tpsv writes scores, and the second as Kaldi does, in another order."""

    def run(first, second):
        rows = [(*trial, score) for trial, score in zip(TRIALS, first, strict=True)]
        write_table(tmp_path / "a.tsv", ("speaker", "audio", "kind", "speaker_score"), rows)
        lines = [f"{name} {audio} {s}" for (name, audio, _), s in zip(TRIALS, second, strict=False)]
        (tmp_path / "b.txt").write_text("\n".join(lines[::-1]))
        return compare_systems([tmp_path / "a.tsv", tmp_path / "b.txt"], Kind.IMPOSTOR_CORRECT)

    return run


def test_pairing_finds_a_difference_that_the_two_intervals_hide(compare):
    found = compare(NOISE + 2.0 * IS_GENUINE, NOISE + 2.3 * IS_GENUINE)
    (one, other), [difference] = found.systems, found.differences
    assert one.eer_percent == pytest.approx(100 * norm.sf(1.0), abs=3)
    assert one.ci95_percent[0] < other.ci95_percent[1]
    assert 0 < difference.ci95_points[0] < difference.points < difference.ci95_points[1]
    assert (difference.first, difference.second, difference.p_value < 0.05) == ("a", "b", True)


def test_equal_systems_do_not_differ(compare):
    scores = NOISE + 2 * IS_GENUINE
    [same] = compare(scores, 3 * scores - 1).differences
    assert (same.points, same.ci95_points, same.p_value) == (0, None, None)
    other = np.random.default_rng(1).normal(size=len(TRIALS)) + 2 * IS_GENUINE
    assert compare(scores, other).differences[0].p_value > 0.05


def report_of(folder, separations):
    """Each system's scores are the same noise, with its genuine trials raised by so much."""
    for name, separation in separations.items():
        rows = zip(*zip(*TRIALS, strict=True), NOISE + separation * IS_GENUINE, strict=True)
        write_table(folder / f"{name}.tsv", ("speaker", "audio", "kind", "score"), rows)
    paths = [folder / f"{name}.tsv" for name in separations]
    return systems_report(compare_systems(paths, Kind.IMPOSTOR_CORRECT))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("separations", "expected"),
    [
        ({"a": 1, "b": 3, "c": 2}, r"best of the 3 systems is b,.* over c .* is more than chance"),
        ({"a": 3, "b": 2}, r"is a,.* over b .* is more than chance explains: .* is \d"),
        (
            {"a": 1, "b": 2, "c": 2.02},
            r"is c,.* over b .* may be chance.* each of the rest is more",
        ),
        ({"a": 2, "b": 1, "c": 2}, r"No one system is best: a and c share.* over b"),
    ],
)
def test_the_report_opens_with_the_best_system(tmp_path, separations, expected):
    assert re.search(expected, " ".join(report_of(tmp_path, separations).sections[0].sentences))


@pytest.mark.slow
def test_long_names_take_nothing_from_the_curves(tmp_path):
    def size_of_axes(names):
        [plot] = report_of(tmp_path, dict.fromkeys(names, 2)).sections[1].plots
        assert all(name[-9:] in "".join(re.findall(r">([^<]*)</text>", plot.svg)) for name in names)
        box = re.search(r'<clipPath.*\s*<rect .*width="(.*)" height="(.*)"', plot.svg)
        return [*map(float, box.groups())]

    long = [f"_{'a long name ' * 4 * n}{n}" for n in range(1, 5)]
    assert size_of_axes(long) == pytest.approx(size_of_axes("ab"), rel=0.08)


def test_a_trial_that_one_system_lacks_is_named(compare):
    with pytest.raises(TpsvError, match=r"b\.txt has no score.* 1 of the trials, such as s6 and"):
        compare(NOISE, NOISE[:-1])


def test_a_chosen_column_is_used_or_refused(tmp_path):
    paths = [tmp_path / "a.tsv", tmp_path / "b.tsv"]
    rows = [(*t, n, n + 99 * g, None) for t, n, g in zip(TRIALS, NOISE, IS_GENUINE, strict=True)]
    write_table(paths[0], ("speaker", "audio", "kind", "score", "PLDA score", "unused"), rows)
    write_table(paths[1], ("speaker", "audio", "kind", "score"), [row[:4] for row in rows])
    chosen, usual = compare_systems(paths, Kind.IMPOSTOR_CORRECT, "PLDA score").systems
    assert chosen.eer_percent == 0 and usual.eer_percent > 40
    with pytest.raises(TpsvError, match=r"No file has the column 'plad_score'.* plda_score"):
        compare_systems(paths, Kind.IMPOSTOR_CORRECT, "plad_score")
    with pytest.raises(TpsvError, match=r"a\.tsv has no scores under unused"):
        compare_systems(paths, Kind.IMPOSTOR_CORRECT, "unused")
