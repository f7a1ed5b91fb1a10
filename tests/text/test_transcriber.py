import csv
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.errors import TpsvError
from tpsv.text.numbers import MAX_READINGS, number_phrases
from tpsv.text.spelling import respell

UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
VALUES = {w: n for n, w in enumerate(UNITS.split())} | {
    w: 20 + 10 * n for n, w in enumerate(TENS.split())
}
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}


def sounds(language, text):
    return [[w.pronunciations for w in token.readings[0]] for token in language.transcribe(text)]


def readings(language, text):
    (token,) = language.transcribe(text)
    return {" ".join(word.spelling for word in reading) for reading in token.readings}


def value_of(phrase):
    total = group = 0
    for word in phrase.replace(" and ", " ").split():
        if word in SCALES:
            total, group = total + group * SCALES[word], 0
        else:
            group = group * 100 if word == "hundred" else group + VALUES[word]
    return total + group


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("“HELLO,” she said... (twice)!", "hello she said twice"),
        ("Don’t ‘go’ there", "don't go there"),
        ("customer,welcome", "customer welcome"),
        ("iron-grey—and/or blue", "iron grey and or blue"),
        ("Café cafe\u0301 naïve", "cafe cafe naive"),
        ("\ufeffsoft\u00adware\u00a0ﬁle\r\n", "software file"),
        ("4 8 1", "four eight one"),
        ("4,8,1 ４-٨", "four eight one four eight"),
        ("Mr. B2", "mister b two"),
        ("five%", "five percent"),
    ],
)
def test_typed_text_sounds_like_clean_text(english, typed, clean):
    assert sounds(english, typed) == sounds(english, clean)


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("63", {"sixty three", "six three"}),
        ("007", {"zero zero seven"}),
        ("48151623", {"four eight one five one six two three"}),
        ("2000", {"two thousand", "two zero zero zero"}),
        ("3.14", {"three point one four"}),
        ("9:05", {"nine zero five"}),
        ("21st", {"twenty first"}),
        ("1990s", {"nineteen nineties"}),
    ],
)
def test_numbers(english, written, spoken):
    assert readings(english, written) == spoken


def test_four_digits_in_the_usual_ways(english):
    assert readings(english, "4815") >= {
        "four eight one five",
        "forty eight fifteen",
        "four thousand eight hundred and fifteen",
    }


@given(st.integers(1000, 10**12 - 1) | st.integers(1, 999).map(lambda n: n * 1001))
def test_each_reading_of_a_grouped_number_adds_up_to_it(english, number):
    found = readings(english, f"{number:,}")
    assert 1 <= len(found) <= MAX_READINGS
    assert {value_of(phrase) for phrase in found} == {number}


def test_zero_is_one_word_that_may_be_oh(english):
    ((pronunciations,),) = sounds(english, "0")
    assert {("OW",), ("Z", "IH", "R", "OW")} <= set(pronunciations)


def test_letters_have_their_names(english):
    a, i, w, z = (token[0] for token in sounds(english, "A I W Z"))
    assert ("EY",) in a and ("AY",) in i and ("D", "AH", "B", "AH", "L", "Y", "UW") in w
    assert {("Z", "IY"), ("Z", "EH", "D")} <= set(z)


def test_all_unknown_words_are_named_once(english):
    with pytest.raises(TpsvError, match=r": blorfle, zzyq, \$\. .*--lexicon") as error:
        english.transcribe("The Blorfle met a red-zzyq and a blorfle for $5")
    assert error.value.code == "unknown_words"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "empty_text"),
        (" ... ’ ", "empty_text"),
        ("word " * 2001, "text_too_long"),
        ("7" * 3001, "text_too_long"),
    ],
    ids=["empty", "marks", "characters", "words"],
)
def test_refusals(english, text, code):
    with pytest.raises(TpsvError) as error:
        english.transcribe(text)
    assert error.value.code == code


def test_two_minutes_of_fast_speech_fit(english):
    assert len(english.transcribe("several people counted 63 boxes " * 120)) == 600


@pytest.mark.parametrize("phrase", [r"number:\g<0>", "missing:1", r"\7"])
def test_broken_number_rules_are_refused(phrase):
    with pytest.raises(TpsvError, match=r"language\.toml"):
        number_phrases("12", {"number": {r"\d+": [phrase]}})


PIECES = st.sampled_from([*"()|{\\ a", "9999999999}", r"\d+", r"\1", "number:", "digits:", "x:"])
RULE = st.lists(PIECES, max_size=4).map("".join)


@given(RULE | st.just(r"(\d)\d"), RULE)
def test_any_number_rule_is_applied_or_refused(pattern, phrase):
    with suppress(TpsvError):
        assert number_phrases("12", {"number": {pattern: [phrase]}})[0] == ("1", "2")


def test_a_possessive_is_not_read_as_the_letter_s(english):
    with pytest.raises(TpsvError, match="boys's"):
        english.transcribe("boys's")


@given(st.text("a1 0,.:'-sthがกิ") | st.text())
def test_any_text_is_refused_or_wholly_sayable(english, text):
    with suppress(TpsvError):
        for token in english.transcribe(text):
            assert token.readings
            assert all(r and all(word.pronunciations for word in r) for r in token.readings)


@pytest.mark.slow
def test_every_text_of_the_real_lists_transcribes(english, speech):
    texts = set()
    for path in speech.glob("*/*.tsv"):
        rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        texts |= {row.get("text") or row["prompt"] for row in rows}
    assert len(texts) > 1000
    assert all(len(english.transcribe(text)) == len(text.split()) for text in texts)


BRITISH = """authorise/authorize organised/organized organisation's/organization's
analysing/analyzing Flavour/flavor colourful/colorful neighbourhoods/neighborhoods litre/liter
centred/centered manoeuvring/maneuvering dialled/dialed medallist/medalist
skilfully/skillfully paediatric/pediatric oestrogen/estrogen anaemic/anemic
offences/offenses kilogrammes/kilograms jewellery/jewelry pyjamas/pajamas chequebook/checkbook
sceptical/skeptical moulded/molded"""


@pytest.mark.parametrize("pair", BRITISH.split())
def test_a_british_spelling_is_said_as_the_american(english, pair):
    british, american = (
        token.readings[0][0] for token in english.transcribe(pair.replace("/", " "))
    )
    assert british.pronunciations == american.pronunciations
    assert british.spelling == pair.partition("/")[0].lower()


def test_respelling_leaves_known_words_and_typing_errors_alone(english):
    four, plane = english.transcribe("four aeroplane")
    assert four.readings[0][0].pronunciations == english.lexicon().pronunciations("four")
    assert " ".join(plane.usual_phonemes) == "EH R AH P L EY N"
    with pytest.raises(TpsvError, match="flavuor, organsie, tilled, floury"):
        english.transcribe("flavuor organsie tilled floury")


def test_a_faulty_respelling_is_named():
    with pytest.raises(TpsvError, match="respellings in language"):
        respell("word", {"(": ""})
