import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.conftest import require
from tpsv.text.spoken import spoken


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("4 8 1 5 9 2 0 7", "4, 8, 1, 5. 9, 2, 0, 7."),
        ("4 8 1 5 9 2 0 7 7", "4, 8, 1. 5, 9, 2. 0, 7, 7."),
        ("4 8 1 5 9", "4, 8. 1, 5, 9."),
        ("Take 2 of 40 boxes", "Take 2 of 40 boxes"),
    ],
)
def test_digits_come_in_even_groups(prompt, text):
    assert spoken(prompt).text == text
    assert len(ElementTree.fromstring(spoken(prompt).ssml).findall(".//break")) == max(
        text.count(".") - 1, 0
    )


def test_a_users_text_is_never_markup():
    text = "AT&T said \"</prosody><audio src='x'/>\" &amp; ]]> é"
    [prosody] = ElementTree.fromstring(spoken(f"{text}\x00\x08").ssml)
    assert (prosody.text, len(prosody)) == (text, 0)


def test_a_synthesiser_says_each_digit_alone():
    require(shutil.which("espeak-ng"), "needs the program espeak-ng")

    def sounds(*arguments):
        printed = subprocess.check_output(["espeak-ng", "-q", "--ipa", *arguments], text=True)
        return printed.split()

    words = "one, zero, zero, zero. two, zero, one, nine."
    assert sounds("-m", spoken("1 0 0 0 2 0 1 9").ssml) == sounds(words)


def test_another_language_is_named_and_english_keeps_a_bare_root():
    root = ElementTree.fromstring(spoken("Hoy Ana compró", "es").ssml)
    assert root.attrib == {"{http://www.w3.org/XML/1998/namespace}lang": "es"}
    assert spoken("4 8 1 5", "en") == spoken("4 8 1 5")
    assert spoken("4 8 1 5").ssml.startswith("<speak><")


@pytest.mark.parametrize(
    ("code", "text"),
    [("de", "eins, null, fünf. zwei, null, drei."), ("zh", "一, 零, 五. 二, 零, 三.")],
)
def test_its_digits_are_words_that_no_engine_can_read_as_ordinals(code, text):
    assert spoken("1 0 5 2 0 3", code).text == text
