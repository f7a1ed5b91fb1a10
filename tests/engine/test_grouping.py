"""Digits that are said in groups pass, and other numbers do not. The speech is synthetic."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import require
from tests.service.calls import room, with_pause
from tpsv.audio.decode import load_audio
from tpsv.engine import answer, grouping
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.enrolment.enrol import check_take
from tpsv.engine.enrolment.takes import Take, TakeLabels, from_store
from tpsv.engine.evidence import describe_sound
from tpsv.scoring.freshness.memory import heard_words, is_heard_before, memory_of
from tpsv.units import SAMPLE_RATE

PROMPTS = {"pairs": "4 8 1 5 9 2 0 7", "mixed": "5 5 1 3 4 2 8 6", "hundreds": "1 5 0 0 0 0 0 9"}


def path_of(name):
    return Path(__file__).parent / "grouped" / "audio" / f"ljspeech-{name}.ogg"


def speech(name):
    return load_audio(path_of(name), max_seconds=10)


def said(utterance):
    return " ".join(token.readings[0][0].spelling for token in utterance.transcript)


def reason(verifier, samples, prompt):
    """The voice is not at issue here."""
    found = verifier.verify("ada", samples, prompt, sample_rate=SAMPLE_RATE).reason
    return "ok" if found in ("wrong_speaker", "likely_clone") else found


def end_of(utterance, word):
    frames = utterance.alignment.frames_of(said(utterance).split().index(word))
    return utterance.spectrogram.times_of(frames)[1]


@pytest.fixture(scope="module")
def mixed(model):
    return analyse_prompted(model, speech("mixed"), PROMPTS["mixed"])


@pytest.mark.parametrize("name", PROMPTS)
def test_groups_pass(enrolled, name):
    assert reason(enrolled, speech(name), PROMPTS[name]) == "ok"


def test_digits_of_one_group_share_its_times(mixed):
    assert said(mixed).replace(" and", "") == "double five thirteen four hundred twenty eight six"
    assert [word.word for word in mixed.words] == PROMPTS["mixed"].split()
    starts = sorted({word.start for word in mixed.words})
    assert [starts.index(word.start) for word in mixed.words] == [0, 0, 1, 1, 2, 2, 2, 3]
    assert describe_sound(mixed).is_grouped


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("mixed", "5 5 3 0 4 2 8 6"),
        ("mixed", "5 5 5 1 3 4 2 8 6"),
        ("mixed", "5 5 1 3 4 8 2 6"),
        ("pairs", "4 8 5 0 9 2 0 7"),
        ("pairs", "4 8 1 6 9 2 0 7"),
    ],
)
def test_another_number_fails(enrolled, name, prompt):
    assert reason(enrolled, speech(name), prompt) != "ok"


@pytest.mark.slow
def test_twenty_eight_is_two_zero_eight_only_with_a_pause(enrolled, mixed):
    prompt = "5 5 1 3 4 2 0 8 6"
    assert reason(enrolled, mixed.samples, prompt) == "wrong_text"
    parted = with_pause(mixed.samples, end_of(mixed, "twenty"), 0.4)
    assert reason(enrolled, parted, prompt) == "ok"


def test_digits_said_one_by_one_need_no_lattice(model, voices, monkeypatch):
    monkeypatch.delattr(grouping, "likeliest_groups")
    plain = analyse_prompted(model, voices.samples("ljspeech-digits"), PROMPTS["pairs"])
    assert not describe_sound(plain).is_grouped


@pytest.mark.slow
def test_groups_are_found_among_mishaps_but_not_among_other_numbers(enrolled, mixed, voices):
    def after(sound):
        joined = np.concatenate([sound, room(mixed.samples, 0.2), mixed.samples])
        return reason(enrolled, joined, PROMPTS["mixed"])

    assert after(mixed.samples[: round(end_of(mixed, "thirteen") * SAMPLE_RATE)]) == "ok"
    assert after(voices.samples("ljspeech-enrol-03")[: SAMPLE_RATE * 3 // 2]) == "ok"
    pairs = analyse_prompted(enrolled.model, speech("pairs"), PROMPTS["pairs"])
    assert after(pairs.samples[: round(end_of(pairs, "forty") * SAMPLE_RATE)]) == "extra_speech"


@pytest.mark.slow
def test_the_prompts_end_may_be_heard_one_by_one_before_the_groups(enrolled, voices):
    read = analyse_prompted(enrolled.model, voices.samples("ljspeech-digits"), PROMPTS["pairs"])
    end = read.samples[round(read.words[3].start * SAMPLE_RATE) :]
    assert reason(enrolled, np.concatenate([end, speech("pairs")]), PROMPTS["pairs"]) == "ok"


@pytest.mark.slow
def test_single_digits_with_a_mishap_outrank_groups_of_another_number(model, voices, monkeypatch):
    samples, prompt = voices.samples("ljspeech-digits"), PROMPTS["pairs"]
    spurious = analyse_prompted(model, speech("pairs"), prompt)
    monkeypatch.setattr(answer, "in_groups", lambda *_: spurious)
    monkeypatch.setattr(answer, "is_other_number", lambda *_: True)
    assert analyse_prompted(model, samples, prompt).is_other_number
    twice = analyse_prompted(model, np.concatenate([samples, samples]), prompt)
    assert twice.set_aside and not twice.is_other_number


def test_a_take_is_aligned_as_it_was_said(enrolled, mixed):
    labels = TakeLabels(enrolled.model.language.transcribe(PROMPTS["mixed"]))
    kept = check_take(enrolled.judge, Take("take", PROMPTS["mixed"], labels, mixed.samples))
    assert said(kept) == said(mixed)


@pytest.mark.slow
def test_a_take_is_stored_with_the_words_that_were_said(empty, voices, mixed):
    paths, texts = voices.takes("ljspeech", slice(3))
    empty.enroll("ada", [*paths, path_of("mixed")], [*texts, PROMPTS["mixed"]])
    takes = from_store(empty.model.speaking("de").language, empty.store.takes("ada"))
    [stored] = (take.labels for take in takes if take.text == PROMPTS["mixed"])
    assert said(stored) == said(mixed)


def test_digits_that_are_cut_from_groups_were_heard_before(model, mixed):
    words = said(mixed).split()
    spans = (mixed.alignment.frames_of(words.index(word)) for word in ("eight", "five", "four"))
    times = (np.multiply(mixed.spectrogram.times_of(span), SAMPLE_RATE) for span in spans)
    gap = room(mixed.samples, 0.2)
    pieces = [piece for a, b in times for piece in (gap, mixed.samples[int(a) : int(b)])]
    spliced = analyse_prompted(model, np.concatenate([*pieces, gap]), "8 5 4")
    assert is_heard_before(heard_words(spliced), memory_of(heard_words(mixed)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "voice", "text", "groups"),
    [
        ("es", "es", "cuarenta y dos, doscientos quince", "42 215"),
        ("fr", "fr", "quatre-vingt-onze, septante-trois", "91 73"),
        ("de", "de", "achtundzwanzig, zweimal die fünf", "28 55"),
        ("pt", "pt-br", "meia, meia, quarenta e oito", "6 6 48"),
        ("zh", "cmn-latn-pinyin", "yao1, liang3 ge4 ba1, yi1 qian1 wu3 bai3", "1 88 1500"),
    ],
)
def test_another_languages_groups_are_found(model, tmp_path, code, voice, text, groups):
    require(shutil.which("espeak-ng"), "needs the program espeak-ng")
    path, model = tmp_path / "said.wav", model.speaking(code)
    subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "-w", path, text], check=True)
    samples = np.pad(load_audio(path, max_seconds=10), SAMPLE_RATE // 4)
    prompt = " ".join(groups.replace(" ", ""))
    noise = np.random.default_rng(0).normal(scale=4e-4, size=len(samples))
    found = analyse_prompted(model, (samples + noise).astype(np.float32), prompt)
    assert " ".join(group.text for group in found.groups) == groups
    # Borrowed phonemes hear espeak-ng's Mandarin too poorly to tell its numbers from others.
    assert code == "zh" or not found.is_other_number


def test_a_zero_that_is_left_out_is_noticed(enrolled, voices):
    def reason(prompt):
        return enrolled.verify("ada", voices.path("ljspeech-digits"), prompt).reason

    assert reason("4 8 1 5 9 2 0 7") == "ok"
    assert reason("4 0 8 1 5 9 2 0 7") == reason("4 8 1 5 9 2 0 0 7") == "wrong_text"
    assert reason("four eight one five nine two zero seven") == "ok"
    assert reason("four oh eight one five nine two zero seven") == "wrong_text"
