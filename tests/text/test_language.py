import math
import pickle

import pytest

from tpsv.errors import TpsvError
from tpsv.text.dictionary import phonemes_in
from tpsv.text.language import ENGLISH, Language
from tpsv.text.saving import save_dictionary
from tpsv.text.transcript import words_of

DICTIONARY = """\
été e t e
l'eau l o
côte k o t
côté k o t e
straße ʃ t ʁ a s ə
Москва m a s k v a
हिंदी ɦ ɪ n d̪ iː
peut-être p ø t ɛ t ʁ
un œ̃
deux d ø
2 d ø
oui w i
non n ɔ̃
"""
WORDS = [line.split()[0] for line in DICTIONARY.splitlines()]
DICTIONARY += """\
l' l
d' d
aujourd'hui o ʒ u ʁ d ɥ i
İzmir i z m i r
ışık ɯ ʃ ɯ k
οδός o ð o s
Е\u0308лка j o l k a
がっこう g a Q k o:
が g a
へ e
行き i k i
行きます i k i m a s
ます m a s
กิน k i n
ข้าว kʰ aː w
"""


@pytest.fixture(params=["by hand", "saved"])
def other(request, tmp_path):
    source = tmp_path / "words.dict"
    source.write_text(DICTIONARY, encoding="utf-8")
    phonemes = phonemes_in([source])
    folder = tmp_path / "saved" if request.param == "saved" else tmp_path
    if request.param == "saved":
        save_dictionary(folder, [source], phonemes)
    (folder / "words.txt").write_text("\n".join(WORDS), encoding="utf-8")
    return Language.load(folder, phonemes)


def test_any_script_and_symbols(other):
    transcript = other.transcribe("« E\u0301té », L’eau; côté! STRASSE москва हिंदी। Peut-être 2")
    assert ["".join(token.readings[0][0].pronunciations[0]) for token in transcript] == [
        *("ete", "lo", "kote", "ʃtʁasə", "maskva", "ɦɪnd̪iː", "pøtɛtʁ", "dø")
    ]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("L’été d'aujourd'hui l'eau", "l' été d' aujourd'hui l'eau"),
        ("STRAẞE Straße", "straße straße"),
        ("İZMİR izmir IŞIK Işık", "izmir izmir ışık ışık"),
        ("ΟΔΌΣ ёлка", "οδός ёлка"),
        ("か\u3099っこうへ行きます。", "がっこう へ 行きます"),
        ("กินข้าว", "กิน ข้าว"),
    ],
)
def test_words_are_found_however_their_language_writes_them(other, typed, words):
    assert [word.spelling for word in words_of(other.transcribe(typed))] == words.split()


def test_an_unknown_part_is_named_and_spaced_scripts_are_not_cut(other):
    with pytest.raises(TpsvError, match=r"lexicon: hiver, 帰る, ouinon\."):
        other.transcribe("l'hiver がっこうへ帰る ouinon")


def test_enrolment_sentences_as_people_list_them(other):
    (other.folder / "enrolment.txt").write_text("# Mine\n\n Oui, non. \r\nUn été\n", "utf-16")
    assert other.enrolment_sentences == ("Oui, non.", "Un été")


def test_nothing_english_leaks_in(other):
    with pytest.raises(TpsvError, match=r"lexicon: the, oüi, 7\."):
        other.transcribe("the oüi 27")
    with pytest.raises(TpsvError, match=r"cannot say 0, 1, 3.*`digits` in .*language\.toml"):
        other.digits(8)


def test_a_word_list_serves_as_the_grammar(other):
    assert other.prompt_bits == pytest.approx(math.log2(math.factorial(13)))
    assert len(set(other.sentence().split())) == 12
    assert len(other.enrolment_sentences) == 12


def test_a_loaded_or_pickled_language_sees_an_edit(english, tmp_path):
    extra = tmp_path / "mine.txt"
    extra.write_text("")
    language = Language.load(ENGLISH, english.phonemes, [extra])
    with pytest.raises(TpsvError, match="blorfle"):
        language.transcribe("a blorfle")
    pickled = pickle.dumps(language)
    assert len(pickled) < 20_000
    extra.write_text("blorfle B L AO1 R F AH0 L")
    for copy in (language, pickle.loads(pickled)):
        (word,) = copy.transcribe("Blorfle")[0].readings[0]
        assert word.pronunciations == (("B", "L", "AO", "R", "F", "AH", "L"),)


def test_a_missing_lexicon_or_a_mistyped_key_is_named_on_loading(english, tmp_path):
    with pytest.raises(TpsvError, match=r"gone\.dict"):
        Language.load(ENGLISH, english.phonemes, [tmp_path / "gone.dict"])
    (tmp_path / "language.toml").write_text("ignore_acents = true")
    with pytest.raises(TpsvError, match=r"ignore_acents.*ignore_accents"):
        Language.load(tmp_path, english.phonemes)
