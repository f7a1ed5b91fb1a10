import os
import re
from collections import defaultdict
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.errors import TpsvError
from tpsv.text.dictionary import MAX_PHONEMES, phonemes_in
from tpsv.text.lexicon import Lexicon

PHONEMES = ["T", "AH", "M", "EY", "AA", "OW"]
TOMATO = (("T", "AH", "M", "EY", "T", "OW"), ("T", "AH", "M", "AA", "T", "OW"))
FORMS = {
    "cmudict": ";;; a comment\nTOMATO  T AH0 M EY1 T OW2\nTOMATO(1)  T AH0 M AA1 T OW2 # UK\n",
    "sphinx": "tomato T AH M EY T OW\ntomato(2) T AH M AA T OW",
    "kaldi": "!SIL SIL\n<unk> SPN\ntomato T AH M EY T OW\ntomato T AH M AA T OW\n",
    "lexiconp": "<unk> 1.0 SPN\ntomato 1 T AH M EY T OW\ntomato 2.5e-1 T AH M AA T OW\n",
    "mfa": "tomato\t1\t0.1\t1.3\t1\tT AH M EY T OW\ntomato\t0.2\t0.1\t1\t0.9\tT AH M AA T OW\n",
    "mfa mixed": "tomato\tT AH M EY T OW\ntomato\t0.99\t0.1\t1.0\t1.0\tT AH M AA T OW\n",
    "typed": "\ufeff\r\n  Tomato  t ah m ey t ow \r\n\r\ntomato\u00a0T ah M aa T ow\r\n",
    "decimal commas": "tomato;1E+00;T AH M EY T OW\ntomato;0,25;T AH M AA T OW\n",
    "quoted": '"# Mine"\n"tomato"\t"T AH M EY T OW"\n"tomato"\t"T AH M AA T OW"\n',
    "phrases": "tomato\tT AH M EY T OW\ntomato pie\tT\ntomato\tT AH . M AA ˈ T OW\n",
    "spreadsheet": '"tomato";"T AH M EY T OW";\n;\ntomato,T AH M AA T OW\n',
}


def written(folder, text, name="words.dict"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("form", FORMS)
def test_every_usual_form_reads_alike(tmp_path, form):
    assert Lexicon([written(tmp_path, FORMS[form])], PHONEMES).pronunciations("tomato") == TOMATO


def test_later_files_add_pronunciations_once(tmp_path):
    first = written(tmp_path, "tomato T AH M EY T OW", "first")
    second = written(tmp_path, "tomato T AH M AA T OW\ntomato T AH M EY T OW", "second")
    assert Lexicon([first, second], PHONEMES).pronunciations("Tomato") == TOMATO


def test_case_and_digits_that_tell_phonemes_apart_are_kept(tmp_path):
    path = written(tmp_path, "chez S e\nses s e\neux 2\nyn 1 n\n妈 m a1\n马 m a3")
    lexicon = Lexicon([path], ["S", "s", "e", "1", "2", "m", "n", "a1", "a3"])
    found = [lexicon.pronunciations(word)[0] for word in ["chez", "ses", "eux", "yn", "马"]]
    assert found == [("S", "e"), ("s", "e"), ("2",), ("1", "n"), ("m", "a3")]


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_any_marks_may_be_phonemes(tmp_path, gap):
    said = {"a": '"{ @ 2 a,', "b": ",a # @ ; r\\", "1,000": "a# 9 _h", "c": "@ #", "d": '; "{'}
    said["e"] = ",a ; r\\"
    lines = "".join(f"{word}{gap}{symbols}\n" for word, symbols in said.items())
    path = written(tmp_path, f"{lines}f{gap}@ # 2 # a comment")
    phonemes = phonemes_in([path])
    assert set(phonemes) == set(" ".join(said.values()).split())
    found = Lexicon([path], phonemes).pronunciations
    assert {word: " ".join(*found(word)) for word in [*said, "f"]} == said | {"f": "@ # 2"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("word\tpronunciation\neau\to", "line 1: 'pronunciation' .*header"),
        ("eau n/a 0.1 1.0 1.0 o", "line 1: '0.1' in 'eau' is a number"),
        ("# nothing", "0 different phonemes"),
        ("".join(f"w{n} {n}x\n" for n in range(MAX_PHONEMES + 1)), "spaces between"),
    ],
    ids=["header", "column", "empty", "unspaced"],
)
def test_what_would_give_a_new_model_false_phonemes_is_refused(tmp_path, text, cause):
    with pytest.raises(TpsvError, match=cause):
        phonemes_in([written(tmp_path, text)])


@pytest.mark.parametrize(
    ("text", "phonemes"),
    [("a AH0 T\nb AH1 M", ("AH", "M", "T")), ("妈 a1\n马 a3", ("a1", "a3")), ("é ˈe e", ("e",))],
)
def test_a_new_phoneme_set_drops_stress_and_keeps_tone(tmp_path, text, phonemes):
    assert phonemes_in([written(tmp_path, text)]) == phonemes


@pytest.mark.parametrize(("line", "named"), [("tom T QQ M", "'QQ'"), ("tom", "'tom'")])
def test_a_bad_line_is_named(tmp_path, line, named):
    with pytest.raises(TpsvError, match=rf"words\.dict, line 3: .*{named}") as error:
        Lexicon([written(tmp_path, f"ma M AA\n\n{line}")], PHONEMES)
    assert error.value.code == "bad_lexicon"


def test_an_edit_of_the_same_size_and_time_is_seen(tmp_path):
    path = written(tmp_path, "ma M AA")
    before = path.stat()
    assert Lexicon([path], PHONEMES).pronunciations("ma") == (("M", "AA"),)
    written(tmp_path, "ma M EY")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Lexicon([path], PHONEMES).pronunciations("ma") == (("M", "EY"),)


@pytest.mark.slow
def test_searching_cmudict_equals_reading_it_whole(english):
    whole = defaultdict(list)
    for line in english.base.read_text().splitlines():
        word, sounds = line.split(" ", 1)
        whole[re.sub(r"\(\d\)", "", word)].append(sounds)
    words = list(whole)
    assert words == sorted(words)
    lexicon = Lexicon([], english.phonemes, english.base)
    for word in [*words[::97], words[-1], "hundred"]:
        assert [" ".join(s) for s in lexicon.pronunciations(word)] == [*dict.fromkeys(whole[word])]
    assert not any(map(lexicon.pronunciations, ["!", "hundre", "zzzzzz", ""]))


@pytest.mark.slow
@given(text=st.text('aT M1.0(2)#;,"\t\n<>é\u200d') | st.text())
def test_any_file_is_read_or_refused(tmp_path_factory, text):
    path = written(tmp_path_factory.mktemp("fuzz"), text)
    with suppress(TpsvError):
        found = Lexicon([path], PHONEMES).pronunciations("a")
        assert all(sounds and set(sounds) <= set(PHONEMES) for sounds in found)
    with suppress(TpsvError):
        assert all(symbol.split() == [symbol] for symbol in phonemes_in([path]))
