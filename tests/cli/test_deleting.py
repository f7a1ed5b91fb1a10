"""One folder of calls gives both the references and the speakers, and then someone leaves."""

import json
import shutil

import pytest
import soundfile
from joblib import parallel_config


@pytest.mark.slow
def test_a_person_goes_whole_and_stays_gone(tpsv, voices, tmp_path):
    calls, out = tmp_path / "calls", tmp_path / "export"
    for name in "cori", "john":
        (calls / name).mkdir(parents=True)
        for path in voices.takes(name)[0]:
            shutil.copy(path, calls / name)

    def import_calls():
        with parallel_config("sequential"):
            outcomes = tpsv("references", "add", calls), tpsv("enroll", "--from", calls)
        assert [each.status for each in outcomes] == [0, 0]
        return outcomes

    def listed(*command):
        return [each["name"] for each in json.loads(tpsv(*command, "--json").out)]

    import_calls()
    assert tpsv("export", "cori", "--out", out).status == 0
    [exported] = out.glob("references/*")
    [cori, _] = json.loads(tpsv("references", "list", "--json").out)
    assert soundfile.info(exported).duration == pytest.approx(cori["seconds"])

    assert "erased with them: 1" in tpsv("delete", "cori").out
    references, speakers = import_calls()
    assert "'cori' was deleted" in references.err
    assert "Left out cori, who was deleted" in speakers.out
    assert listed("speakers") == listed("references", "list") == ["john"]

    assert tpsv("enroll", "cori", *voices.takes("cori")[0], "--no-text").status == 0
    assert "There already: 2." in import_calls()[1].out
    assert tpsv("references", "remove", "john").status == 0
    assert (listed("speakers"), listed("references", "list")) == (["cori", "john"], ["cori"])
