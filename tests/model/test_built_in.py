"""The two models that come with tpsv share their arrays, and each matches its recipe."""

import shutil
from dataclasses import fields

import msgspec
import pytest

from tpsv.audio.spectrogram import Band
from tpsv.cohort.lead import Leads
from tpsv.files import CONFIGS
from tpsv.model.folder import read_description, write_description
from tpsv.model.model import DEFAULT_MODEL, NEURAL_MODEL, load_model
from tpsv.training.recipe import read_recipe


@pytest.mark.parametrize("folder", [DEFAULT_MODEL, NEURAL_MODEL], ids=lambda path: path.name)
def test_it_was_made_with_the_arrays_that_are_shipped(folder, tmp_path):
    for path in DEFAULT_MODEL.glob("*.npz"):
        shutil.copy(path, tmp_path)
    shipped = read_description(folder)
    write_description(tmp_path, msgspec.structs.replace(shipped, digest=""))
    assert read_description(tmp_path).digest == shipped.digest


@pytest.mark.parametrize("folder", [DEFAULT_MODEL, NEURAL_MODEL], ids=lambda path: path.name)
def test_its_back_end_is_small_and_rises_with_every_lead(folder):
    """References can only lower a lead, so this is what keeps them from raising a score."""
    regressions = load_model(folder).voice_calibration.regressions
    assert set(regressions) == set(Band)
    assert sum(1 + len(each.terms) for each in regressions.values()) <= 40
    for each in regressions.values():
        assert all(each.terms[lead.name].weight > 0 for lead in fields(Leads))


def test_the_neural_one_judges_the_words_as_the_default_does(model):
    assert load_model(NEURAL_MODEL).text_calibration == model.text_calibration


def test_the_neural_one_holds_no_weights_and_names_its_recipes_file():
    assert {path.name for path in NEURAL_MODEL.iterdir()} == {"model.json", "back-end.json"}
    recipe = read_recipe(CONFIGS / "english-neural.toml")
    assert read_description(NEURAL_MODEL).embedding.source == recipe.embedding
