from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

from tpsv.corpus.textgrids import (
    Segment,
    format_textgrid,
    read_phonemes,
    read_words,
    textgrid_beside,
)
from tpsv.errors import TpsvError
from tpsv.text.phonemes import read_phonemes as described

SHORT = """File type = "ooTextFile"
Object class = "TextGrid"

0
1
<exists>
2
"TextTier"
"tones"
0
1
1
0.5
"H*"
"IntervalTier"
"labels"
0
1
3
0
6.25e-05
""
6.25e-05
0.5
"ʃ"
0.5
1
"iː\""""
SHE = (Segment("SH", 6.25e-05, 0.5), Segment("IY", 0.5, 1))


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "take.TextGrid"
    path.write_bytes(text.encode(encoding))
    return path


def grid(tmp_path, **tiers):
    timed = {
        name: [Segment(label, n, n + 1) for n, label in enumerate(labels)]
        for name, labels in tiers.items()
    }
    return saved(tmp_path, format_textgrid(timed, 100))


def labels(path, model, tier=None):
    return [each.label for each in read_phonemes(path, model.language, tier)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [SHORT, format_textgrid({"phones": SHE}, 1).rstrip()])
def test_both_formats_are_read_to_the_last_interval(tmp_path, model, text, encoding, newline):
    assert "6.25e-05" in text
    path = saved(tmp_path, "\ufeff" + text.replace("\n", newline), encoding)
    assert read_phonemes(path, model.language) == SHE


def test_spellings_become_the_lexicons_symbols(tmp_path, model):
    written = ["AH0", "ey1", "sil", "K_B", "ˈt͡ʃ", "u:", "ɾ", "<noise>", "ax", "j", "y", "tʰ"]
    expected = ["AH", "EY", "K", "CH", "UW", "AH", "Y", "Y", "T"]
    assert labels(grid(tmp_path, phones=written), model) == expected


def test_every_listed_ipa_spelling_leads_to_its_own_phoneme(tmp_path, model):
    for symbol, phoneme in described(model.language.folder).items():
        written = [phoneme.ipa, *phoneme.other_ipa, symbol.lower()]
        assert labels(grid(tmp_path, phones=written), model) == [symbol] * len(written)


def test_another_languages_symbols_are_its_own(tmp_path, model):
    symbols = ("s", "S", '"{', "#", "a:", "t͡ʃ", "2", "e", "SIL")
    language = replace(model.language, folder=tmp_path, phonemes=symbols)
    path = grid(tmp_path, phones=["s_B", "S_E", "SIL", '"{', "#", "ˈaː", "tʃ", "2_I", "e1"])
    found = [each.label for each in read_phonemes(path, language)]
    assert found == ["s", "S", '"{', "#", "a:", "t͡ʃ", "2", "e"]
    with pytest.raises(TpsvError, match=r"'AA'.*labels\.toml"):
        read_phonemes(grid(tmp_path, phones=["AA"]), language)


def test_a_label_may_stand_only_for_one_of_the_models_phonemes(tmp_path, model):
    (tmp_path / "labels.toml").write_text('same_as.X = "QQ"')
    with pytest.raises(TpsvError, match="no phoneme 'QQ'"):
        read_phonemes(grid(tmp_path, phones=["X"]), replace(model.language, folder=tmp_path))


def test_unknown_labels_are_all_named(tmp_path, model):
    with pytest.raises(TpsvError, match="'hello', 'ʁ'") as refusal:
        labels(grid(tmp_path, phones=["ʁ", "S", "hello"]), model)
    assert refusal.value.code == "unknown_labels"


def test_the_tier_is_the_obvious_one_or_must_be_named(tmp_path, model):
    path = grid(tmp_path, **{"ada - words": ["so", "sp"], "ada - phones": ["S"], "notes": ["?"]})
    assert labels(path, model) == ["S"]
    assert read_words(path) == (Segment("so", 0, 1),)
    path = grid(tmp_path, First=["S"], Second=["Z"])
    assert labels(path, model, "second") == ["Z"]
    assert read_words(path) is None
    for tier in None, "third":
        with pytest.raises(TpsvError, match=r"--tier.*'First', 'Second'"):
            labels(path, model, tier)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hello",
        "[1]",
        SHORT.removesuffix('\n0.5\n1\n"iː"'),
        SHORT.replace("0.5\n1\n", "0.2\n1\n"),
    ],
)
def test_a_damaged_file_is_refused_and_not_read_in_part(tmp_path, model, text):
    with pytest.raises(TpsvError) as refusal:
        labels(saved(tmp_path, text), model)
    assert refusal.value.code == "bad_textgrid"


@given(st.lists(st.text('ab"é =', min_size=1).filter(lambda s: s == s.strip()), min_size=1))
def test_written_words_are_read_back_by_praatio_and_by_us(tmp_path_factory, words):
    path = grid(tmp_path_factory.mktemp("grid"), words=words)
    theirs = textgrid.openTextgrid(str(path), False).getTier("words").entries
    assert [each.label for each in theirs] == [each.label for each in read_words(path)] == words


@pytest.mark.parametrize("label", ["item [1]", "intervals [2]:", '"IntervalTier"', "a\nxmin = 3!"])
def test_a_label_may_look_like_the_format(tmp_path, label):
    words = ["one", label, "two"]
    assert [each.label for each in read_words(grid(tmp_path, words=words))] == words


def test_a_binary_textgrid_is_named_as_one(tmp_path):
    with pytest.raises(TpsvError, match=r"binary TextGrid.*Save as text file"):
        read_words(saved(tmp_path, "ooBinaryFile\bTextGrid\0\0\0\0?\xf0\x81", "latin-1"))


JUNK = st.sampled_from(["", '"', "nan", "-1", "1e99", "9" * 400, "item [", '"IntervalTier"', "\0"])


@given(
    text=st.sampled_from([SHORT, format_textgrid({"phones": SHE}, 1)]),
    changes=st.dictionaries(st.integers(0, 30), JUNK, min_size=1, max_size=2),
)
def test_any_damage_gives_every_phoneme_or_a_refusal(tmp_path_factory, model, text, changes):
    lines = [changes.get(number, line) for number, line in enumerate(text.splitlines())]
    path = saved(tmp_path_factory.mktemp("fuzz"), "\n".join(lines))
    with suppress(TpsvError):
        assert labels(path, model) == ["SH", "IY"]


def test_a_textgrid_is_found_by_its_audios_name(tmp_path):
    assert textgrid_beside(tmp_path / "take.1.wav") is None
    (tmp_path / "take.1.textgrid").touch()
    assert textgrid_beside(tmp_path / "take.1.wav").samefile(tmp_path / "take.1.textgrid")
