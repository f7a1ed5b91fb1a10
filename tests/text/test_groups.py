"""The ways to say digits together, in each built-in language."""

from collections import defaultdict

import pytest

from tpsv import TpsvError
from tpsv.text.groups import MAX_GROUPED_TOKENS, Group, pauses_needed
from tpsv.text.language import Language, built_in_languages


def paths(language, text):
    """Each path's words, and the groups that it takes."""
    lattice = language.lattice(language.transcribe(text))
    reached = defaultdict(list, {0: [((), ())]})
    for source, target, token, group in lattice.arcs:
        assert source < target
        word = token.readings[0][0].spelling
        for words, groups in reached[source]:
            reached[target].append(((*words, word), (*groups, group) if group else groups))
    return [(" ".join(words), groups) for words, groups in reached[len(lattice.is_inner) - 1]]


@pytest.mark.parametrize(
    ("code", "text", "said"),
    [
        ("en", "4 2 8 7 1", "four twenty eight seventy one"),
        ("en", "4 2 8", "four hundred and twenty eight"),
        ("en", "5 5 0 0 0", "double five triple zero"),
        ("en", "1 5 0 0", "fifteen hundred"),
        ("en", "room 1 2 please", "room twelve please"),
        ("es", "4 2 2 0 1", "cuarenta y dos doscientos uno"),
        ("fr", "9 1 7 0 9 2", "quatre vingt onze septante nonante deux"),
        ("fr", "7 1 8 0", "soixante et onze quatre vingts"),
        ("de", "2 8 5 5", "acht und zwanzig zweimal die fünf"),
        ("pt", "2 6 1 0 5", "vinte e seis cento e cinco"),
        ("zh", "5 5 1 0 5", "两 个 五 一 百 零 五"),
    ],
)
def test_a_languages_habits(model, code, text, said):
    assert said in dict(paths(model.speaking(code).language, text))


def test_every_way_to_say_three_digits(model):
    assert {said for said, _ in paths(model.language, "0 0 7")} == {
        "zero zero seven",
        "double zero seven",
    }
    assert {said for said, _ in paths(model.language, "3 1 3")} == {
        "three one three",
        "three thirteen",
        "thirty one three",
        "three hundred thirteen",
        "three hundred and thirteen",
    }


@pytest.mark.slow
@pytest.mark.parametrize("code", built_in_languages())
def test_words_without_a_pause_mean_only_one_string(model, code):
    language, meanings = model.speaking(code).language, {}
    digits = "012468"
    strings = [
        *(f"{number}" for number in range(10, 100)),
        *(a + b + c for a in digits for b in digits for c in digits),
        *(a + b + c + d for a in "1246" for b in "0128" for c in "012" for d in "018"),
        *("21000", "20800", "80011", "10028", "42011", "28000"),
    ]
    for string in strings:
        for said, groups in paths(language, " ".join(string)):
            assert "".join(group.text for group in groups) == string
            if not pauses_needed(groups, language.settings.needs_pause):
                assert meanings.setdefault(said, string) == string, said


def test_only_single_written_digits_are_grouped(model):
    for text in "four two eight", "42 87", "4 and 2":
        assert not model.language.lattice(model.language.transcribe(text)).has_groups


def test_the_lattice_grows_with_the_digits_and_no_faster(model):
    def arcs(count):
        return len(model.language.lattice(model.language.transcribe("7 " * count)).arcs)

    assert arcs(32) - arcs(24) == arcs(24) - arcs(16) < 8 * 40
    assert arcs(MAX_GROUPED_TOKENS + 1) == MAX_GROUPED_TOKENS + 1


def test_a_group_whose_words_the_lexicon_lacks_is_left_out(tmp_path):
    (tmp_path / "own.dict").write_text("1 a\n2 b\ntwelve c\n")
    (tmp_path / "language.toml").write_text("[numbers.group]\n12 = ['twelve', 'dozen']\n")
    assert set(dict(paths(Language.load(tmp_path, "abc"), "1 2"))) == {"1 2", "twelve"}


def test_a_bad_pattern_is_named(model):
    groups = [Group((token,), (token,)) for token in model.language.transcribe("1 2")]
    with pytest.raises(TpsvError, match="needs_pause"):
        pauses_needed(groups, ["("])
