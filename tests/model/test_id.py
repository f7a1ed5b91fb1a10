import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from tpsv import TpsvError
from tpsv.engine.loading import load_judge
from tpsv.model.folder import write_back_end, write_description, write_text_calibration
from tpsv.model.model import Model, load_model

SAMPLE = Path(__file__).parents[1] / "formats" / "model-2" / "model"


def copied(tmp_path):
    """In today's format, with a back end of its own."""
    old, folder = load_model(SAMPLE), shutil.copytree(SAMPLE, tmp_path / "model")
    write_description(folder, replace(old.description, has_back_end=True))
    write_text_calibration(folder, old.text_calibration)
    write_back_end(folder, old.voice_calibration)
    return load_model(folder)


@pytest.mark.parametrize("gate", ["text", "voice"])
def test_a_recalibrated_model_refuses_old_thresholds_and_keeps_its_voiceprints(tmp_path, gate):
    old, config = copied(tmp_path), tmp_path / "fitted.toml"
    config.write_text(f'model = "{old.id}"\nspeaker_threshold = 1.0\n')
    assert load_judge(old.folder, config).model.id == old.id

    if gate == "text":
        write_text_calibration(old.folder, replace(old.text_calibration, threshold=3.0))
    else:
        own = old.voice_calibration
        raised = {band: replace(each, bias=each.bias + 1) for band, each in own.regressions.items()}
        write_back_end(old.folder, replace(own, regressions=raised))
    with pytest.raises(TpsvError, match="Run `tpsv calibrate` again"):
        load_judge(old.folder, config)
    assert load_model(old.folder).voiceprint_id == old.voiceprint_id


def test_both_ids_change_with_the_voice_model_that_is_borrowed(model, monkeypatch):
    old = load_model(SAMPLE)
    before = old.id, old.voiceprint_id
    other = Model(model.folder, replace(model.description, digest="retrained"), ())
    monkeypatch.setattr(Model, "_default", other)
    new = load_model(SAMPLE)
    assert new.id != before[0] and new.voiceprint_id != before[1]
