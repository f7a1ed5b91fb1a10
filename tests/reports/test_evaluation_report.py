import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from rich.console import Console

from tests.evaluation.made_up_scores import scores_of
from tpsv.corpus.tables import read_table
from tpsv.corpus.trials import Kind
from tpsv.decision.evidence import Gate
from tpsv.errors import TpsvError
from tpsv.evaluation.metrics import measure
from tpsv.reports.evaluation.report import write_evaluation
from tpsv.reports.evaluation.rows import metric_tables
from tpsv.reports.evaluation.worst import worst_trials
from tpsv.reports.plots import draw

NAN = np.nan
MARKUP = "<b>[red]$x$"


def written(scores, folder):
    metrics = measure(scores)
    write_evaluation(scores, metrics, folder)
    screen = io.StringIO()
    Console(file=screen, width=80).print(*metric_tables(metrics))
    figures = json.loads((folder / "metrics.json").read_bytes(), parse_constant=pytest.fail)
    return figures, (folder / "report.html").read_text("utf-8"), screen.getvalue()


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    random = np.random.default_rng(0)
    rows = [(name, kind, *random.normal(size=2)) for name in "abcd" for kind in [*Kind] * 3]
    scores = scores_of(
        [*rows, (MARKUP, "target-correct", NAN, NAN)],
        sex_of={"a": "f", "b": "f", "c": "m"},
        prompt="=1+1",
        clones=[*random.normal(size=len(rows)), NAN],
        systems=[f"{name} {MARKUP[:3]}" * (kind == "spoof") for name, kind, *_ in rows] + [""],
        model=MARKUP,
        failed_enrolments={MARKUP: "No speech in \x1b[2J\udcff.wav."},
        compared={("tied-mixture", "none"): random.normal(size=len(rows) + 1)},
    )
    folder = tmp_path_factory.mktemp("report") / "new" / "folder"
    return scores, folder, *written(scores, folder)


def test_scores_tsv_gives_back_every_score_exactly(full):
    scores, folder, *_ = full
    header, first, *_, last = (folder / "scores.tsv").read_text("utf-8").splitlines()
    columns = "speaker audio prompt kind speaker_score text_score posterior_score decision reason"
    assert header == f"{columns} clone_score margin system trial".replace(" ", "\t")
    assert first.startswith("a\t./0.wav\t'=1+1\ttarget-correct\t")
    assert last.endswith("target-correct\t\t\t\treject\tnot_enrolled\t\t\t\t73")
    rows = [row.cells for row in read_table(folder / "scores.tsv", ["kind"], [*scores.columns])]
    for name, column in scores.columns.items():
        np.testing.assert_array_equal([float(r[name] or NAN) for r in rows], column)


def test_json_page_and_terminal_show_the_same_figures(full):
    *_, figures, page, screen = full
    impostors = figures["groups"]["all"]["kinds"]["impostor-correct"]
    low, high = impostors["deciding"]["eer_ci95_percent"]
    row = (
        f"impostor-correct speaker {impostors['deciding']['eer_percent']:.2f} {low:.2f}–{high:.2f} "
        f"{impostors['deciding']['min_dcf']:.3f}"
    )
    for text in (re.sub("<[^>]*>", " ", page), screen):
        assert row in " ".join(text.split())
        assert "98.9" in text


def test_they_show_the_same_figures_of_spoofs(full):
    *_, figures, page, screen = full
    found = figures["spoofing"]
    system = found["systems"]["b <b>"]
    for text in (re.sub("<[^>]*>", " ", page).replace("&lt;b&gt;", "<b>"), screen):
        for row in (
            f"SASV-EER % impostors and spoofs {found['sasv']['eer_percent']:.2f}",
            f"SV-EER % impostors {found['sv']['eer_percent']:.2f}",
            f"SPF-EER % spoofs {found['spf']['eer_percent']:.2f}",
            f"min a-DCF impostors and spoofs {found['min_a_dcf']:.3f}",
            f"b <b> 3 {system['accepted']} {system['accepted_percent']:.2f} "
            f"{system['spf']['eer_percent']:.2f}",
        ):
            assert row in " ".join(text.split())


def test_the_page_holds_its_plots_and_refers_to_nothing_outside(full):
    page = full[3]
    assert page.count("<svg") == 3 + 2 + 1 + 5 + 4
    assert not re.search(r'(href="|url\()(?!#)|src=|<script|@import', page)
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#(\w+)', page)) <= set(ids)


def test_users_text_stays_text(full):
    *_, page, screen = full
    assert "<b>" not in page
    assert page.count("&lt;b&gt;[red]$x$") == 4
    assert MARKUP in screen
    assert "\x1b" not in screen
    plot = draw("caption", lambda axes: axes.set_xlabel(MARKUP + "声"), (2, 2))
    assert MARKUP + "声" in ElementTree.fromstring(plot.svg).itertext()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "eer"),
    [
        ([("a", "impostor-correct", 1, 1)], None),
        ([("a", "impostor-correct", 1, 1), ("a", "spoof", NAN, NAN)], None),
        ([("a", "target-correct", NAN, NAN), ("b", "impostor-correct", NAN, NAN)], 50),
        ([("a", "target-correct", 1, 1), ("a", "impostor-correct", -np.inf, 1)], 0),
    ],
)
def test_thin_lists_are_reported(rows, eer, tmp_path):
    compared = {("tied-mixture", "none"): np.zeros(len(rows))}
    figures, _, screen = written(
        scores_of(rows, thresholds={Gate.TEXT: -np.inf}, compared=compared), tmp_path
    )
    group = figures["groups"]["all"]
    deciding = group["kinds"]["impostor-correct"]["deciding"]
    assert (deciding and deciding["eer_percent"]) == eer
    assert group["calibration"] is None
    assert figures["compared"][0]["verification_rate_percent"] is None
    assert "impostor-correct" in screen


def test_the_worst_genuine_trial_may_fail_any_gate():
    rows = [("a", "target-correct", voice, 9) for voice in range(1, 9)]
    worst = worst_trials(scores_of(rows, clones=[9] * 7 + [-1])).rows[0]
    assert list(worst.cells[2:]) == ["a", "./7.wav", "reject", "likely_clone", "8.0", "9.0", "-1.0"]


def test_failures_come_first_and_no_reason_is_crowded_out():
    rows = [("a", "target-correct", 0.1, 9), ("a", "impostor-correct", -0.1, 9)]
    rows += [("a", "target-correct", -1 - n, 9) for n in range(100)]
    rows += [("a", "target-correct", 5, -0.1), ("a", "target-correct", NAN, NAN)]
    rows += [("b", "target-correct", NAN, NAN)] * 9 + [("a", "impostor-correct", 1, 1)]
    table = worst_trials(scores_of(rows, failed_enrolments={"b": "Too little speech."}))
    assert [row.cells[5] for row in table.rows] == [
        *["wrong_speaker"] * 26,
        *("wrong_text", "too_short", "not_enrolled", "verified"),
        *("verified", "wrong_speaker"),
    ]
    assert table.rows[0].cells[0] == "102" and "30 of the 112 failures" in table.note


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(TpsvError) as caught:
        written(scores_of([("a", "target-correct", 1, 1)]), tmp_path / "out")
    assert caught.value.code == "unwritable_file"


def test_failures_to_enrol_stand_above_the_rates(full):
    for shown in full[-2:]:
        assert shown.index("1 of 5 speakers could not be enrolled") < shown.index("EER")


def test_the_page_opens_with_the_speaker_eer_and_saves_its_figures(full):
    _, folder, figures, page, _ = full
    eer = figures["groups"]["all"]["kinds"]["impostor-correct"]["deciding"]["eer_percent"]
    order = [f"equal error rate of {eer:.2f} %", "<svg", "Errors by speaker", "The worst trials"]
    assert [*map(page.index, order)] == sorted(map(page.index, order))
    assert len([*map(ElementTree.parse, folder.glob("figures/*.svg"))]) == page.count("<svg")
    assert [path.name for path in (folder / "compared").iterdir()] == ["tied-mixture-none.tsv"]
