"""The languages that come with tpsv besides English."""

import random
from collections import defaultdict
from itertools import combinations

import pytest

from tests.text.test_prompts import LARGE_SLOT, edit_distance, phonemes
from tpsv.errors import TpsvError
from tpsv.files import LEXICON
from tpsv.text.language import ENGLISH, Language, built_in_languages
from tpsv.text.phonemes import read_phonemes


def load(code, *lexicons):
    return Language.load(LEXICON / code, list(read_phonemes(ENGLISH)), lexicons)


@pytest.fixture(scope="module", params=sorted(set(built_in_languages()) - {"en"}))
def language(request):
    return load(request.param)


@pytest.fixture(scope="module")
def prompts(language):
    randbelow = random.Random(0).randrange
    return [language.sentence(randbelow) for _ in range(50)]


def close_pairs(lexicon, words, distance):
    """Two sounds are that close only if they are alike after that many deletions from each."""
    shortened = defaultdict(set)
    for word in words:
        for sound in lexicon.pronunciations(word):
            for length in range(max(len(sound) - distance, 0), len(sound) + 1):
                for rest in combinations(sound, length):
                    shortened[rest].add((word, sound))
    pairs = {pair for alike in shortened.values() for pair in combinations(sorted(alike), 2)}
    return {(a, b) for (a, x), (b, y) in pairs if a != b and edit_distance(x, y) <= distance}


def test_close_words_are_found_whatever_their_tones():
    lexicon = load("zh").lexicon()
    assert close_pairs(lexicon, "买卖马书", 0) == {("买", "卖")}
    assert close_pairs(lexicon, "买马书", 1) == {("买", "马")}


def test_the_words_of_a_slot_sound_different_once_borrowed(language):
    lexicon, grammar = language.lexicon(), language.grammar
    for item in {item for pattern in grammar.patterns for item in pattern}:
        words = grammar.choices(item)
        assert all(map(lexicon.pronunciations, words))
        assert not close_pairs(lexicon, words, 2 if len(words) >= LARGE_SLOT else 1)


def test_prompts_have_32_bits_and_take_a_few_seconds(language, prompts):
    assert language.prompt_bits >= 32
    assert sum(38 <= len(phonemes(language, prompt)) <= 60 for prompt in prompts) >= 45


def test_the_enrolment_sentences_have_every_sound_of_the_prompts(language, prompts):
    def sounds(texts):
        return {phoneme for text in texts for phoneme in phonemes(language, text)}

    assert len(language.enrolment_sentences) == 12
    assert sounds(language.enrolment_sentences) >= sounds(prompts)


def test_each_file_says_who_wrote_it(language):
    for file in language.folder.iterdir():
        assert "not checked by native speakers" in file.read_text("utf-8")[:400], file


def test_mandarin_has_no_spaces_and_is_cut_into_the_grammars_words():
    mandarin, randbelow = load("zh"), random.Random(0).randrange
    for prompt in (mandarin.sentence(randbelow) for _ in range(30)):
        assert " " not in prompt
        assert len(mandarin.transcribe(prompt)) == len(mandarin.grammar.patterns[0])


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("es", "Mi voz es mi contraseña, y confirmo que soy yo."),
        ("fr", "Bonjour, c’est moi, et ma voix est mon mot de passe."),
        ("de", "Meine Stimme ist mein Passwort, und ich bestätige die Zahlung."),
        ("pt", "A minha voz é a minha senha, e confirmo que sou eu."),
        ("zh", "我的声音就是我的密码，请验证我的身份。"),
    ],
)
def test_a_teams_own_simple_sentence_is_known(code, text):
    assert all(token.is_known for token in load(code).transcribe(text))


def test_an_unknown_word_is_added_in_ipa(tmp_path):
    with pytest.raises(TpsvError, match=r"murciélago.*--lexicon.*IPA.*words.es.dict"):
        load("es").transcribe("un murciélago")
    (tmp_path / "own.dict").write_text("murciélago m u ɾ s j e l a ɣ o", "utf-8")
    assert phonemes(load("es", tmp_path / "own.dict"), "murciélago")[:2] == ["M", "UW"]
