from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

from tests.studies.test_statistics import PAPER, VOWELS
from tpsv import TpsvError
from tpsv.cli.main import run
from tpsv.corpus.records import Utterance
from tpsv.corpus.tables import read_table, write_table
from tpsv.studies.listening.analysis import analyse_answers
from tpsv.studies.listening.answers import read_answers
from tpsv.studies.listening.pitch import closest_in_pitch, median_pitch
from tpsv.studies.listening.syllables import syllables
from tpsv.studies.segments import Phone, Segmented
from tpsv.text.phonemes import read_phonemes

RATE = 16_000


def table(path, *columns, optional=()):
    return [row.cells for row in read_table(path, columns, optional)]


def listening(*arguments):
    with parallel_config(backend="sequential"):
        return run(["study", "listening", *map(str, arguments)])


@pytest.mark.parametrize("pitch", [85, 170, 260])
def test_pitch_of_a_buzz(pitch):
    time = np.arange(RATE) / RATE
    buzz = sum(np.sin(2 * np.pi * pitch * n * time) / n for n in range(1, 12))
    assert median_pitch(buzz) == pytest.approx(pitch, rel=0.02)
    assert median_pitch(np.random.default_rng(0).normal(size=RATE)) is None


def test_the_voices_of_one_sex_and_nearest_pitch_are_chosen():
    pitches = {"a": 100, "b": 150, "c": 160, "d": 170, "e": 165, "f": 240}
    sexes = dict(zip("abcdef", "mmmmff", strict=True))
    assert closest_in_pitch(pitches, sexes, 3) == ["b", "c", "d"]


def test_only_long_sure_vowels_between_touching_consonants_are_cut(model):
    def cut(*phones):
        spoken = Segmented(Utterance("u", "s", Path(), start=5), np.ones(RATE, "f"), phones)
        return list(syllables(spoken, ["AA"], read_phonemes(model.language.folder)))

    k, t = Phone("K", 0.1, 0.2), Phone("T", 0.3, 0.4)
    [syllable] = cut(k, Phone("AA", 0.2, 0.3), t)
    assert (syllable.start, syllable.end) == pytest.approx((5.17, 5.33))
    assert len(syllable.samples) == 0.16 * RATE
    envelope = syllable.samples / syllable.samples.max()
    assert envelope[0] == envelope[-1] == 0
    assert (envelope[160:-160] == 1).all() and np.abs(np.diff(envelope)).max() < 0.011
    assert not cut(k, Phone("AA", 0.2, 0.25), Phone("T", 0.25, 0.4))
    assert not cut(k, Phone("AA", 0.2, 0.3, confidence=0.1), t)
    assert not cut(k, Phone("AA", 0.22, 0.3), t)
    assert not cut(k, Phone("AA", 0.2, 0.3), Phone("IY", 0.3, 0.4))


@pytest.mark.slow
def test_cutting_then_a_perfect_listener(demo, tmp_path, capsys):
    assert listening(demo, "--out", tmp_path, "--vowel", "iy", "--vowel", "AH") == 0
    assert "no result" in " ".join(capsys.readouterr().out.split())
    columns = "stimulus", "speaker", "vowel", "direction", "utterance", "start", "audio"
    key = {row["stimulus"]: row for row in table(tmp_path / "stimuli.tsv", *columns)}
    assert {row["speaker"] for row in key.values()} == {"cori", "ljspeech"}
    assert max(Counter((r["speaker"], r["vowel"]) for r in key.values()).values()) <= 2 * 18
    pair = sorted(key.values(), key=lambda row: (row["utterance"], row["start"]))[:2]
    one, other = (soundfile.read(tmp_path / row["audio"])[0] for row in pair)
    assert one.any() and np.array_equal(one, other[::-1])
    playlist = [row["stimulus"] for row in table(tmp_path / "playlist.tsv", "stimulus")]
    assert Counter(playlist) == dict.fromkeys(key, 3)

    rows = [["me", name, key[name]["speaker"]] for name in playlist]
    write_table(tmp_path / "answers.tsv", ["listener", "stimulus", "answer"], rows)
    assert listening("--answers", tmp_path / "answers.tsv", "--out", tmp_path) == 0
    rates = table(tmp_path / "rates.tsv", "direction", "percent")
    assert {tuple(row.values()) for row in rates} == {("forward", "100.0"), ("reversed", "100.0")}
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["paper", "–", "49.0", "57.5"] in printed  # AH has no figure, and IY has that of /i/.
    assert listening(demo, "--out", tmp_path) == 2
    assert "already holds an experiment" in capsys.readouterr().err


@pytest.mark.slow
def test_answers_with_the_rates_of_table_1_give_table_3(tmp_path):
    """11 listeners × 18 syllables × 3 repeats. Counting the repeats would make S5 significant."""
    random, key, answers = np.random.default_rng(0), [], []
    for number, (rates, _, _) in enumerate(PAPER, start=1):
        for vowel, rate in zip(VOWELS, rates, strict=True):
            names = [f"{number}{vowel}{syllable}" for syllable in range(18)]
            key += ([name, f"S{number}", vowel] for name in names)
            right = random.permutation(594) < round(5.94 * rate)
            for (listener, syllable, _), hit in np.ndenumerate(right.reshape(11, 18, 3)):
                answers.append([listener, names[syllable], f"S{number if hit else number % 8 + 1}"])
    write_table(tmp_path / "stimuli.tsv", ["stimulus", "speaker", "vowel"], key)
    write_table(tmp_path / "answers.tsv", ["listener", "stimulus", "answer"], answers)
    assert listening("--answers", tmp_path / "answers.tsv", "--out", tmp_path) == 0
    found = table(tmp_path / "effective.tsv", "speaker", optional=["most", "least"])
    assert [(row["most"], row["least"]) for row in found] == [
        (" ".join(most), least) for _, most, least in PAPER
    ]
    assert {row["answers"] for row in table(tmp_path / "rates.tsv", "answers")} == {"198"}
    assert [row["df"] for row in table(tmp_path / "anova.tsv", "df")] == ["7", "4", "28"]


@pytest.fixture
def read(tmp_path):
    def answers(text):
        (tmp_path / "key").write_text("stimulus,speaker,vowel\ns1,Ann,AA\ns2,Bo,AA\n")
        (tmp_path / "answers").write_text(text)
        return read_answers(tmp_path / "answers", tmp_path / "key")

    return answers


def test_answers_as_people_type_them(read):
    found = read("My test\n\nAnswer;Listener;Stimulus\n ANN ;Cy;stimuli\\S1.wav\n;;\nann;cy;s2\n")
    assert [(answer.listener, answer.right) for answer in found] == [("cy", True), ("cy", False)]


def test_vowels_that_differ_by_letter_case_stay_apart(tmp_path):
    (tmp_path / "key").write_text("stimulus,speaker,vowel\ns1,007,e\ns2,NA,E\n")
    (tmp_path / "answers").write_text("listener,stimulus,answer\nNA,s1,007\nNA,s2,007\n")
    found = read_answers(tmp_path / "answers", tmp_path / "key")
    assert [(a.played.speaker, a.played.vowel, a.right) for a in found] == [
        *(("007", "e", True), ("NA", "E", False))
    ]


CELLS = st.sampled_from(["s1", "S2", "a", "b", "", "nan", "1,5", "reversed", "/", "\0", '"'])
ROWS = st.lists(st.lists(CELLS, max_size=6).map(";".join), max_size=3).map("\n".join)


@given(key=ROWS, answers=ROWS)
def test_any_key_and_answers_are_analysed_or_refused(tmp_path_factory, key, answers):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "key").write_text(f"stimulus;speaker;vowel;direction;vowel_ms\ns1;a;a\n{key}")
    (folder / "answers").write_text(f"listener;stimulus;answer\nme;s1;a\n{answers}")
    with suppress(TpsvError):
        results = analyse_answers(read_answers(folder / "answers", folder / "key"), folder)
        assert all((own.right <= own.answers).all() for own in results.values())


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("cy,s1,Anne", "line 2.*'Anne'"),
        ("cy,s3,Ann", "'s3'"),
        ("cy,s1,", "no answer"),
        ("", "no a"),
    ],
)
def test_a_mistake_is_named_and_not_counted_as_wrong(read, rows, cause):
    with pytest.raises(TpsvError, match=cause):
        read(f"listener,stimulus,answer\n{rows}\n")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--vowel", "K"], "no vowel 'K'"),
        (["--speaker", "zed", "--speaker", "cori"], "no speaker 'zed'"),
        (["--speaker", "cori"], "two or more"),
        (["--answers", "answers.tsv"], "either a corpus"),
    ],
)
def test_bad_choices(demo, tmp_path, capsys, options, cause):
    assert listening(demo, "--out", tmp_path, *options) == 2
    assert cause in capsys.readouterr().err
