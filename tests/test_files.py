import pytest

from tpsv.errors import TpsvError
from tpsv.files import Settings, read_config, writing


class Filters(Settings, frozen=True):
    bands: int
    low: float


class Stream(Settings, frozen=True):
    filters: Filters
    hidden: list[int]


class Recipe(Settings, frozen=True):
    name: str
    streams: dict[str, Stream]


DEFAULTS = Recipe(
    "a", {"wide": Stream(Filters(64, 40), [1, 2]), "narrow": Stream(Filters(44, 80), [3])}
)


def test_a_config_states_only_what_it_changes_at_any_depth(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_text("[streams.wide]\nhidden = [9]\nfilters.bands = 20\n")
    assert read_config(path, Recipe, DEFAULTS) == Recipe(
        "a", {"wide": Stream(Filters(20, 40), [9]), "narrow": Stream(Filters(44, 80), [3])}
    )


def test_a_failed_write_names_the_place_and_the_cause(tmp_path):
    with pytest.raises(TpsvError, match="Is a directory") as caught, writing(tmp_path):
        tmp_path.write_text("")
    assert caught.value.code == "unwritable_file"
    assert str(tmp_path) in caught.value.message
