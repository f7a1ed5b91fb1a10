"""Words and their IPA, from espeak-ng, or for Mandarin from jieba and pypinyin."""

import re
import subprocess
import unicodedata
from collections.abc import Sequence

import jieba
from pypinyin import Style, lazy_pinyin

MANDARIN = "zh"
VOICES = {"es": ("es", "es-419"), "fr": ("fr-fr",), "pt": ("pt-br", "pt"), "zh-HK": ("yue",)}
"""espeak-ng's, where they differ from the language's code."""

_INITIALS = (
    "b p, p pʰ, m m, f f, d t, t tʰ, n n, l l, g k, k kʰ, h x, j tɕ, q tɕʰ, x ɕ, zh ʈʂ, ch ʈʂʰ, "
    "sh ʂ, r ʐ, z ts, c tsʰ, s s"
)
_FINALS = (
    "a a, o w o, e ɤ, ê ɛ, ai aɪ, ei eɪ, ao aʊ, ou oʊ, an a n, en ə n, ang a ŋ, eng ə ŋ, ong ʊ ŋ, "
    "er a ɻ, i i, ia j a, ie j ɛ, iao j aʊ, iou j oʊ, ian j ɛ n, in i n, iang j a ŋ, ing i ŋ, "
    "iong j ʊ ŋ, u u, ua w a, uo w o, uai w aɪ, uei w eɪ, uan w a n, uen w ə n, uang w a ŋ, "
    "ueng w ə ŋ, v y, ve ɥ ɛ, van ɥ ɛ n, vn y n"
)
_INITIAL_IPA, _FINAL_IPA = (
    dict(pair.split(" ", 1) for pair in each.split(", ")) for each in (_INITIALS, _FINALS)
)
_SIBILANTS = ("zh", "ch", "sh", "r", "z", "c", "s")


def words_in(sentence: str, code: str) -> list[str]:
    """Empty for a sentence with digits, or with Latin letters among Chinese characters."""
    sentence = unicodedata.normalize("NFC", sentence).lower().replace("’", "'")
    plain = "".join(c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in sentence)
    is_chinese = code.startswith(MANDARIN)
    if re.search(r"[^\s\u4e00-\u9fff]" if is_chinese else r"\d", plain):
        return []
    pieces = jieba.cut(plain) if is_chinese else plain.split()
    return [word for piece in pieces if (word := piece.strip("' "))]


def pronounce(words: Sequence[str], code: str) -> list[tuple[str, str]]:
    """Each word is said alone, as in a dictionary."""
    if code.startswith(MANDARIN) and code not in VOICES:
        return [(word, _mandarin(word)) for word in words]
    voices = VOICES.get(code, (code.split("-")[0],))
    return sorted({each for v in voices for each in zip(words, _espeak(words, v), strict=True)})


def _mandarin(word: str) -> str:
    sounds = []
    syllables = zip(lazy_pinyin(word, Style.INITIALS), lazy_pinyin(word, Style.FINALS), strict=True)
    for initial, final in syllables:
        vowel = "ɨ" if final == "i" and initial in _SIBILANTS else _FINAL_IPA.get(final, "ə n")
        sounds += [_INITIAL_IPA.get(initial, ""), vowel]
    return " ".join(filter(None, sounds))


def _espeak(words: Sequence[str], voice: str) -> list[str]:
    # A lone letter would be spelt out, so a second one follows it and is dropped.
    lines = "".join(f"{word} b\n" if len(word) == 1 else f"{word}\n" for word in words)
    command = ["espeak-ng", "-q", "--ipa", "--sep=_", "-v", voice]
    said = subprocess.run(command, input=lines, capture_output=True, text=True, check=True).stdout
    # espeak-ng 1.51 has no IPA for the German vowel of "durch".
    rows = said.replace("??", "ʊ_ɐ").splitlines()
    kept = (row.split()[: 1 if len(w) == 1 else None] for w, row in zip(words, rows, strict=True))
    return [" ".join("_".join(each).replace("_", " ").split()) for each in kept]
