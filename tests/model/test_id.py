import shutil
from pathlib import Path

import msgspec
import pytest

from tpsv import TpsvError
from tpsv.engine.loading import load_judge
from tpsv.model.folder import write_calibration
from tpsv.model.model import load_model

SAMPLE = Path(__file__).parents[1] / "formats" / "model-2" / "model"


def test_a_recalibrated_model_refuses_old_thresholds_and_keeps_its_voiceprints(tmp_path):
    old, config = load_model(SAMPLE), tmp_path / "fitted.toml"
    config.write_text(f'model = "{old.id}"\nspeaker_threshold = 1.0\n')
    folder = shutil.copytree(SAMPLE, tmp_path / "model")
    assert load_judge(folder, config).model.id == old.id

    speaker = {
        band: msgspec.structs.replace(own, alone=own.alone[::-1])
        for band, own in old.calibration.speaker.items()
    }
    write_calibration(folder, msgspec.structs.replace(old.calibration, speaker=speaker))
    with pytest.raises(TpsvError, match="Run `tpsv calibrate` again"):
        load_judge(folder, config)
    assert load_model(folder).voiceprint_id == old.voiceprint_id
