import json

import pytest

from tpsv import TpsvError
from tpsv.files import write_text
from tpsv.reports.output import Output


def run(folder, text, *names):
    with Output(folder, "tpsv evaluate").replacing({}) as new:
        for name in names:
            write_text(new / name, text)


def held(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "run.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def test_a_second_run_leaves_its_own_files_and_the_users(tmp_path):
    run(tmp_path, "old", "report.html", "figures/a.svg", "compared/b.tsv")
    write_text(tmp_path / "figures/mine.svg", "mine")
    run(tmp_path, "new", "report.html")
    assert held(tmp_path) == {"report.html": "new", "figures/mine.svg": "mine"}
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "figures", "run.json"}


@pytest.mark.parametrize("name", ["report.html", "stale.tsv", "fresh.tsv", "run.json"])
def test_a_users_file_in_the_way_costs_neither_it_nor_the_results(tmp_path, name):
    run(tmp_path, "old", "report.html", "stale.tsv")
    write_text(tmp_path / name, "mine")
    before = held(tmp_path)
    with pytest.raises(TpsvError, match=f"{name} is in the way") as caught:
        run(tmp_path, "new", "report.html", "fresh.tsv")
    [kept] = tmp_path.glob("new-*")
    assert str(kept) in caught.value.message
    assert held(kept) == {"report.html": "new", "fresh.tsv": "new"}
    assert (tmp_path / name).read_text() == "mine" and before.items() <= held(tmp_path).items()


def test_a_run_that_fails_leaves_the_earlier_results(tmp_path):
    run(tmp_path, "old", "report.html")
    with pytest.raises(KeyboardInterrupt), Output(tmp_path, "tpsv evaluate").replacing({}) as new:
        write_text(new / "report.html", "new")
        raise KeyboardInterrupt
    assert held(tmp_path) == {"report.html": "old"}


def test_nothing_outside_the_folder_is_removed(tmp_path):
    run(tmp_path, "old", "a.tsv")
    record = json.loads((tmp_path / "run.json").read_text())
    record["files"] = {"../a.tsv": record["files"]["a.tsv"]}
    write_text(tmp_path / "inner/run.json", json.dumps(record))
    with pytest.raises(TpsvError, match="is in the way"):
        run(tmp_path / "inner", "new", "b.tsv")
    assert (tmp_path / "a.tsv").read_text() == "old"
