"""The figures that Magrin-Chagnolleau, Bonastre and Bimbot print, in per cent."""

from dataclasses import dataclass

from tpsv.baselines.covariance import Measure
from tpsv.studies.second_order.identification import TRAINING_SECONDS

CORPUS = "67 speakers of French, each in one session, on one microphone"

DURATION_TESTS = {10: 1095, 6: 1294, 3: 1340, 2: 1340, 1: 1340}
# Table 2: by seconds of test, a row for each measure and a column for each duration of training.
_DURATION = {
    10: ("99.9 99.7 99.3 94.3 88.4", "99.8 99.7 98.1 92.0 85.5", "99.8 99.7 98.3 91.1 85.3"),
    6: ("99.9 99.5 98.8 93.0 87.2", "99.6 99.0 96.8 88.6 82.6", "99.5 99.1 97.0 88.5 82.2"),
    3: ("98.7 97.3 95.3 87.0 80.2", "97.8 96.0 92.0 82.5 74.8", "98.1 96.5 93.0 82.4 74.0"),
    2: ("97.5 95.3 91.7 83.3 74.3", "94.8 92.9 86.3 75.6 66.1", "95.7 92.9 86.8 76.3 66.0"),
    1: ("87.5 83.9 76.0 65.3 57.0", "79.5 73.5 65.1 53.3 47.8", "83.6 79.0 71.7 57.9 50.7"),
}


def duration_percent(training: int, test: int, measure: Measure) -> float:
    row = _DURATION[test][list(Measure).index(measure)]
    return float(row.split()[TRAINING_SECONDS.index(training)])


@dataclass(frozen=True)
class PaperRow:
    """`figures` are I and M for each measure in turn."""

    name: str
    tests: int
    figures: tuple[float, ...]

    def overall(self, measure: Measure) -> float:
        return self.figures[2 * list(Measure).index(measure)]

    def speaker_mean(self, measure: Measure) -> float:
        return self.figures[2 * list(Measure).index(measure) + 1]


# Table 3.
CLASSES = {
    row.name: row
    for row in (
        PaperRow("all", 1334, (90.6, 90.5, 80.8, 80.6, 83.5, 83.4)),
        PaperRow("vowels", 1247, (97.1, 97.0, 92.3, 92.1, 92.0, 91.7)),
        PaperRow("oral vowels", 1206, (96.0, 95.9, 91.3, 91.2, 90.5, 90.5)),
        PaperRow("nasal vowels", 262, (98.1, 98.5, 89.3, 90.5, 93.1, 92.9)),
        PaperRow("consonants", 1247, (96.2, 96.2, 91.1, 91.0, 91.6, 91.3)),
        PaperRow("non-nasal consonants", 1186, (94.7, 94.8, 89.4, 89.3, 89.0, 89.0)),
        PaperRow("nasal consonants", 390, (96.9, 97.7, 85.9, 87.6, 95.1, 93.9)),
        PaperRow("stop consonants", 693, (94.2, 95.7, 91.2, 92.6, 91.3, 92.7)),
        PaperRow("fricatives", 486, (92.2, 92.8, 83.7, 84.8, 86.2, 86.9)),
        PaperRow("liquids and glides", 277, (98.9, 98.8, 92.4, 92.3, 92.4, 91.4)),
    )
}
# Table 4, less /y/ and /ɑ̃/.
_PHONEMES = {
    row.name: row
    for row in (
        PaperRow("i", 174, (92.0, 92.2, 79.9, 81.3, 81.0, 82.5)),
        PaperRow("e", 105, (96.2, 97.5, 86.7, 88.0, 87.6, 88.9)),
        PaperRow("ɛ", 258, (97.3, 98.2, 89.9, 90.8, 90.7, 93.0)),
        PaperRow("ə", 329, (96.7, 97.1, 91.8, 91.8, 91.2, 90.9)),
        PaperRow("a", 378, (95.8, 95.7, 87.8, 86.9, 90.7, 89.3)),
        PaperRow("o", 87, (97.7, 97.3, 87.4, 88.3, 89.7, 89.6)),
        PaperRow("u", 75, (85.3, 87.9, 73.3, 77.4, 76.0, 81.2)),
        PaperRow("p", 113, (91.2, 92.9, 82.3, 84.3, 87.6, 88.7)),
        PaperRow("t", 196, (90.8, 92.3, 86.7, 87.1, 89.3, 90.4)),
        PaperRow("k", 102, (82.4, 86.0, 78.4, 84.4, 78.4, 81.0)),
        PaperRow("d", 111, (97.3, 97.5, 91.0, 91.9, 92.8, 93.8)),
        PaperRow("s", 194, (87.1, 89.0, 78.9, 80.4, 84.0, 84.3)),
        PaperRow("v", 42, (90.5, 89.2, 76.2, 77.0, 76.2, 75.7)),
        PaperRow("ʒ", 48, (83.3, 82.9, 77.1, 76.0, 75.0, 73.6)),
        PaperRow("m", 158, (95.6, 96.4, 79.7, 80.3, 95.6, 94.5)),
        PaperRow("n", 149, (96.6, 94.4, 87.2, 88.0, 94.6, 94.8)),
    )
}
_NEAREST_FRENCH = {"eɪ": "e", "ʌ": "ə", "ɑ": "a", "oʊ": "o"}
FEW_TESTS = 40
"""The paper reports only what had more tests than this."""


def nearest_phoneme(ipa: str) -> PaperRow | None:
    return _PHONEMES.get(_NEAREST_FRENCH.get(ipa, ipa))
