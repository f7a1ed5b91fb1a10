from contextlib import suppress
from enum import StrEnum

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.errors import TpsvError
from tpsv.files import Settings, read_config, read_text, writing


class Band(StrEnum):
    WIDE = "wide"
    NARROW = "narrow"


class Filters(Settings, frozen=True):
    bands: int
    low: float


class Stream(Settings, frozen=True):
    filters: Filters
    hidden: list[int]


class Recipe(Settings, frozen=True):
    name: str
    streams: dict[Band, Stream]
    spares: list[Filters] | None = None


DEFAULTS = Recipe(
    "a", {"wide": Stream(Filters(64, 40), [1, 2]), "narrow": Stream(Filters(44, 80), [3])}
)


def test_a_config_states_only_what_it_changes_at_any_depth(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_text("[streams.wide]\nhidden = [9]\nfilters.bands = 20\n")
    assert read_config(path, Recipe, DEFAULTS) == Recipe(
        "a", {"wide": Stream(Filters(20, 40), [9]), "narrow": Stream(Filters(44, 80), [3])}
    )


def read(folder, text):
    (folder / "recipe.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_config(folder / "recipe.toml", Recipe, DEFAULTS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_config_as_editors_save_it(tmp_path, encoding, newline):
    text = f'name = "café"{newline}streams.wide.filters = {{ bands = 20.0, low = "1.5" }}'
    recipe = read(tmp_path, text.encode(encoding))
    assert (recipe.name, recipe.streams["wide"].filters) == ("café", Filters(20, 1.5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NAME = 'b'", "The top level has no key 'NAME'. Did you mean 'name'?"),
        ("streams.wide.filters.bnds = 1", "[streams.wide.filters] has no key 'bnds'. Did you"),
        ("streams.wde.hidden = []", "[streams] has no key 'wde'. Did you mean 'wide'?"),
        ("[[spares]]\nlo = 1\nbans = 2", "'low'? The table [spares] has no key 'bans'."),
        ("[streams.wide]\nname = 'b'", "no key 'name'. Its keys are filters, hidden."),
        ("spares = [{ bands = 1.5 }]", "Expected `int`, got `float` - at `$.spares[0].bands`"),
        ("spares = [{ bands = 1 }]", "missing required field `low` - at `$.spares[0]`"),
        ("name = “b”", "line 1, column 8"),
    ],
)
def test_a_mistake_in_a_config_is_named(tmp_path, text, message):
    with pytest.raises(TpsvError) as caught:
        read(tmp_path, text)
    assert caught.value.code == "bad_config"
    assert message in caught.value.message


KEYS = st.sampled_from(["name", "streams", "streams.wide.hidden", "spares", '"\\n"'])
VALUES = st.sampled_from(["1", "nan", "9" * 5000, "'a'", "[{}]", "{a=1}", "07:32:00", "[" * 999])
LINES = st.lists(st.builds("{} = {}".format, KEYS, VALUES), max_size=3).map("\n".join)


@given(text=LINES | st.binary())
def test_any_config_is_read_or_refused(tmp_path_factory, text):
    with suppress(TpsvError):
        assert isinstance(read(tmp_path_factory.mktemp("fuzz"), text).name, str)


def test_a_failed_write_names_the_place_and_the_cause(tmp_path):
    with pytest.raises(TpsvError, match="Is a directory") as caught, writing(tmp_path):
        tmp_path.write_text("")
    assert caught.value.code == "unwritable_file"
    assert str(tmp_path) in caught.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["£5", "£5\n", "où", "Zoë", "it’s", "“hi”\n", "ÉTÉ", "ça va"])
def test_a_short_text_is_decoded_as_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "take.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "take.txt") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("shift", range(4))
def test_a_long_text_is_decoded_as_it_was_saved(tmp_path, encoding, shift):
    text = "a" * 2**20 + "é" + "a" * shift + ("é" if encoding == "cp1252" else "é🙂語") * 2**18
    (tmp_path / "long.txt").write_bytes(text.encode(encoding))
    is_same = read_text(tmp_path / "long.txt") == text
    assert is_same
