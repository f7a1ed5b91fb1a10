import pytest

from tpsv.errors import TpsvError
from tpsv.text.borrowing import MAX_VARIANTS, Borrowing
from tpsv.text.language import ENGLISH, Language
from tpsv.text.lexicon import MAX_PARSED_IPA_BYTES
from tpsv.text.phonemes import read_phonemes

PHONEMES = tuple(read_phonemes(ENGLISH))
CHART = (
    "pbtdʈɖcɟkɡqɢʔmɱnɳɲŋɴʙrʀⱱɾɽɸβfvθðszʃʒʂʐçʝxɣχʁħʕhɦɬɮʋɹɻjɰlɭʎʟʘǀǃǂǁɓɗʄɠʛʍwɥʜʢʡɕʑɺɧ"
    "iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒ"
)
PADDING = "".join(f"filler{n}\tf i l\n" for n in range(MAX_PARSED_IPA_BYTES // 10))


def language(folder, entries, settings=""):
    (folder / "language.toml").write_text(f"borrows = true\n{settings}", encoding="utf-8")
    (folder / "words.dict").write_text(entries, encoding="utf-8")
    return Language.load(folder, PHONEMES)


def said(language, word):
    return [" ".join(each) for each in language.lexicon().pronunciations(word)]


def test_every_letter_of_the_chart_is_borrowed():
    borrowing = Borrowing(PHONEMES, {})
    assert all(len(borrowing.sounds(letter)) == 1 for letter in CHART)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("/ˈt͡ʃiː.nu/", "tʃ i n u"),
        ("t̠ʃʰi˧˥ nu⁵¹", "tʃ i n u"),
        ("tʃi2 nu4", "tʃ i n u"),
        ("tʃí nǔ", "tʃ i n u"),
        ("(en)tʃˈinu(fr)", "tʃ i n u"),
        ("[ˈfat.to]", "f a t o"),
        ("/pi/ /mu/", "p i, m u"),
        ("h a ʊ̯ s", "h aʊ s"),
        ("sˤ a b̥ rˠ", "s a b r"),
        ("ᵑǃʼa", "ǃ a"),
        ("b\u00e3", "b a\u0303"),
    ],
)
def test_notations_of_the_same_sounds_agree(written, plain):
    borrowing = Borrowing(PHONEMES, {})
    assert borrowing.pronunciations(written) == borrowing.pronunciations(plain)


def test_the_variants_of_a_word_are_bounded_and_the_nearest_comes_first():
    variants = Borrowing(PHONEMES, {"a": "AA | AE", "n": "N"}).pronunciations("na" * 40)
    assert len(variants) == MAX_VARIANTS
    assert [each.count("AE") for each in variants] == [0] + [1] * (MAX_VARIANTS - 1)


@pytest.mark.parametrize("padding", ["", PADDING], ids=["parsed", "indexed"])
def test_lexicons_are_read_as_they_come(tmp_path, padding):
    entries = (
        "# a comment\nÑu\t/ˈɲu/, /nu/\nñu ki\t/ki/\nki\t0.99\t0.1\t1.0\t1.0\tx i\nKI(2)\tpʰ i\n"
        "l’u\tl u\nStraße\tp i\nİz\ti z\nkin\tK IH1 N\n"
    )
    own = '[borrowed]\n"x" = "K | HH"\n"p" = "B"\n"pʰ" = "P"\n"ɲ" = "N Y"\n"i" = "IY"\n"u" = "UW"'
    loaded = language(tmp_path, padding + entries, own)
    assert said(loaded, "ñu") == ["N Y UW", "N UW"]
    assert said(loaded, "ki") == ["K IY", "HH IY", "P IY"]
    assert said(loaded, "STRASSE") == ["B IY"]
    assert said(loaded, "kin") == ["K IH N"]
    assert said(loaded, "l'u") and said(loaded, "iz")
    assert said(loaded, "nu") == said(loaded, "") == []


@pytest.mark.parametrize("padding", ["", PADDING], ids=["parsed", "indexed"])
def test_a_symbol_that_is_not_ipa_is_named_with_its_line(tmp_path, padding):
    with pytest.raises(TpsvError, match=r"words.dict, line 2: '@' in 'le' is not"):
        said(language(tmp_path, f"la\tl a\nle\tl @\n{padding}"), "le")


def test_a_users_lexicon_is_borrowed_too(tmp_path):
    language(tmp_path, "la l a\n")
    (tmp_path / "mine.txt").write_text("si s i\n")
    assert said(Language.load(tmp_path, PHONEMES, [tmp_path / "mine.txt"]), "si")[0] == "S IY"


def test_an_override_must_name_english_phonemes(tmp_path):
    with pytest.raises(TpsvError, match="'x' cannot borrow 'KH'"):
        language(tmp_path, "la l a\n", '[borrowed]\nx = "KH"')


def test_messages_are_optional_and_checked(tmp_path):
    assert language(tmp_path, "la l a\n").messages == {}
    (tmp_path / "messages.json").write_text('{"stop": "Parar"}')
    assert language(tmp_path, "la l a\n").messages == {"stop": "Parar"}
    (tmp_path / "messages.json").write_text('{"stop": 1}')
    with pytest.raises(TpsvError, match=r"Mend .*messages\.json"):
        _ = language(tmp_path, "la l a\n").messages
