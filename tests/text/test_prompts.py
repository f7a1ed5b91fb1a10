import math
import random
from collections import Counter
from contextlib import suppress
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.errors import TpsvError
from tpsv.text.grammar import Grammar, read_grammar, read_word_list
from tpsv.text.language import ENGLISH, MAX_DIGITS
from tpsv.text.phonemes import read_phonemes

LARGE_SLOT = 20


def phonemes(language, text):
    words = (word for token in language.transcribe(text) for word in token.readings[0])
    return [phoneme for word in words for phoneme in word.pronunciations[0]]


def edit_distance(first, second):
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, start=1):
        above, row = row, [i]
        for j, b in enumerate(second):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (a != b)))
    return row[-1]


def grammar_of(folder, patterns, slots):
    (folder / "prompts.toml").write_text(f"patterns = {patterns!r}\n[slots]\n{slots}", "utf-8")
    return read_grammar(folder / "prompts.toml")


def test_indices_give_each_sentence_exactly_once(tmp_path):
    grammar = grammar_of(tmp_path, ["{x} or {x}", "{x} and {y}"], 'x = "a b c b"\ny = "a d"')
    expected = [f"{a.upper()} or {b}" for a, b in product("abc", "abc") if a != b]
    expected += [f"{a.upper()} and {b}" for a, b in product("abc", "ad")]
    assert sorted(map(grammar.sentence, range(grammar.size))) == sorted(expected)


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [(["{x} b", "A {x}"], "same sentence"), (["{z}"], "not a slot"), (["{x} {x} {x}"], "too few")],
)
def test_a_grammar_that_cannot_be_counted_is_refused(tmp_path, patterns, cause):
    with pytest.raises(TpsvError, match=cause):
        grammar_of(tmp_path, patterns, 'x = "a b"')


@pytest.mark.parametrize(
    ("word", "shown"),
    [("été", "Été"), ("ёж", "Ёж"), ("ǆep", "ǅep"), *((w, w) for w in ["iyi", "ılık", "კი", "が"])],
)
def test_a_prompt_gets_a_capital_only_where_it_is_surely_right(word, shown):
    assert Grammar(((word,),), {}).sentence(0) == shown


def test_a_word_list_as_people_type_it(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text('# My words\na, b,c;d\n"e"\tf g h i j e\u0301\n\nA. a\n1,000\n', "utf-8")
    assert read_word_list(path).slots["{word}"] == (*"abcdefghijé", "1,000")
    path.write_text("the\t5012\nof\t3001\n")
    with pytest.raises(TpsvError, match="counts"):
        read_word_list(path)


ITEMS = st.lists(st.sampled_from(["{x}", "{y}", "{", "a", "A", "ß", ",", "1", "."]), max_size=3)


@given(patterns=st.lists(ITEMS.map(" ".join), max_size=2), slot=ITEMS.map(" ".join))
def test_any_grammar_is_refused_or_counted_right(tmp_path_factory, patterns, slot):
    folder = tmp_path_factory.mktemp("fuzz")
    text = f"patterns = {[*patterns, '{x} b']!r}\nslots.x = 'c {slot}'"
    (folder / "prompts.toml").write_text(text, "utf-8")
    with suppress(TpsvError):
        grammar = read_grammar(folder / "prompts.toml")
        assert len({grammar.sentence(n).lower() for n in range(grammar.size)}) == grammar.size


@pytest.mark.slow
@given(text=st.text())
def test_any_word_list_is_refused_or_gives_prompts(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("fuzz") / "words.txt"
    path.write_text(f"a b c d e f g h j k l\n{text}", "utf-8")
    with suppress(TpsvError):
        grammar = read_word_list(path)
        assert len(set(grammar.sentence(grammar.size - 1).split())) >= 7


def test_english_has_over_2_to_the_36_distinct_sentences(english):
    rows = [[set(english.grammar.choices(i)) for i in p] for p in english.grammar.patterns]
    for first, second in combinations(rows, 2):
        assert len(first) != len(second) or not all(map(set.intersection, first, second))
    count = sum(
        math.prod(len(words) - row[:n].count(words) for n, words in enumerate(row)) for row in rows
    )
    assert count > 2**36
    assert english.prompt_bits == pytest.approx(math.log2(count), abs=1e-9)


def test_the_words_of_a_slot_are_known_and_sound_different(english):
    lexicon = english.lexicon()
    for words in english.grammar.slots.values():
        assert all(map(lexicon.pronunciations, words))
        for pair in combinations(words, 2):
            distance = min(edit_distance(*p) for p in product(*map(lexicon.pronunciations, pair)))
            assert distance >= (3 if len(words) >= LARGE_SLOT else 2), pair


def test_prompts_are_fresh_and_take_a_few_seconds(english):
    randbelow = random.Random(0).randrange
    prompts = {english.sentence(randbelow) for _ in range(300)}
    assert len(prompts) == 300
    assert sum(38 <= len(phonemes(english, prompt)) <= 55 for prompt in prompts) > 285


def test_the_default_source_ignores_the_global_seed(english):
    drawn = []
    for _ in range(2):
        random.seed(0)
        drawn += [english.sentence(), english.digits(20)]
    assert len(set(drawn)) == 4


def test_digits_are_spaced_and_uniform(english):
    randbelow = random.Random(0).randrange
    counts = Counter(d for _ in range(100) for d in english.digits(20, randbelow).split(" "))
    assert sorted(counts) == list("0123456789")
    assert counts.total() == 2000 and min(counts.values()) > 150


@pytest.mark.parametrize("count", [0, MAX_DIGITS + 1])
def test_digit_limits(english, count):
    with pytest.raises(TpsvError, match="Ask for"):
        english.digits(count)


def test_the_first_enrolment_sentences_cover_every_phoneme(english):
    sentences = [phonemes(english, text) for text in english.enrolment_sentences]
    assert set().union(*sentences[:3]) == set(english.phonemes)


def test_the_phoneme_table_matches_cmudict_and_is_unambiguous(english):
    table = read_phonemes(ENGLISH)
    lines = english.base.read_text().splitlines()[::10]
    assert set(table) == {symbol for line in lines for symbol in line.split()[1:]}
    spellings = [ipa for entry in table.values() for ipa in (entry.ipa, *entry.other_ipa)]
    assert len(spellings) == len(set(spellings))
    assert Counter(entry.group for entry in table.values()) == {
        "vowels": 15,
        "fricatives": 9,
        "stops": 6,
        "approximants": 4,
        "nasals": 3,
        "affricates": 2,
    }


def test_without_spaces_a_sentence_must_have_only_one_cutting(tmp_path):
    path = tmp_path / "prompts.toml"
    path.write_text('spaces = false\npatterns = ["{x} {x}"]\nslots.x = "山 水"', "utf-8")
    assert read_grammar(path).sentence(0) == "山水"
    path.write_text('spaces = false\npatterns = ["{x} {x}"]\nslots.x = "山 水 山山"', "utf-8")
    with pytest.raises(TpsvError, match="山 begins 山山"):
        read_grammar(path)


def test_a_slot_may_be_a_list(tmp_path):
    assert grammar_of(tmp_path, ["{x}"], 'x = ["a", "b"]').slots == {"{x}": ("a", "b")}


@pytest.mark.parametrize(
    ("slots", "says"),
    [
        ('кто = "a b"', "line 3, column 1"),
        ('x = "a"\ny = "b"', "The slots are {x}, {y}."),
        ('"кто" = ["New York"]', "single words"),
        ('"кто" = 3', "Expected `str | array`"),
    ],
)
def test_a_fault_in_the_slots_says_how_to_mend_it(tmp_path, slots, says):
    with pytest.raises(TpsvError) as raised:
        grammar_of(tmp_path, ["{кто}"], slots)
    assert says in raised.value.message
