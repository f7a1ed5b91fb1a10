import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.enrolments import enrol_once
from tpsv import TpsvError, Verifier
from tpsv.audio import channels
from tpsv.audio.decode import load_audio
from tpsv.corpus.textgrids import Segment, format_textgrid
from tpsv.engine.enrolment.enrol import align_takes
from tpsv.engine.enrolment.takes import from_store, load_takes
from tpsv.model.model import DEFAULT_MODEL, load_model
from tpsv.scoring.freshness.memory import heard_words, is_heard_before
from tpsv.store.store import Store

GENUINE = "ljspeech-prompt-3"


def refusal(call, *arguments, **options):
    with pytest.raises(TpsvError) as raised:
        call(*arguments, **options)
    return raised.value


def accepts(verifier, voices, recording=GENUINE):
    return verifier.verify("ada", voices.path(recording), voices.text(recording)).accepted


def test_enough_speech_needs_no_advice(enrolled, voices):
    report = enrolled.show("ada")
    assert report.takes == len(voices.takes("ljspeech")[0])
    assert 30 < report.speech_seconds < 36
    assert report.phoneme_coverage == 1
    assert report.advice is None


def test_under_30_seconds_is_advised_and_under_8_refused(empty, voices):
    error = refusal(empty.enroll, "ada", *voices.takes("ljspeech", slice(1)))
    assert error.code == "too_little_speech"
    assert not empty.store.location.exists()
    report = empty.enroll("ada", *voices.takes("ljspeech", slice(3, 6)))
    assert f"add {np.ceil(30 - report.speech_seconds):.0f} s" in report.advice
    assert report.phoneme_coverage == pytest.approx(1 - len(report.missing_phonemes) / 39)
    assert report.missing_phonemes


@pytest.mark.slow
def test_a_take_that_does_not_match_its_text_is_left_out_and_named(empty, voices):
    paths, texts = voices.takes("ljspeech", slice(4))
    texts[1] = voices.text(GENUINE)
    report = empty.enroll("ada", paths, texts)
    assert [each.take for each in report.left_out] == [str(paths[1])]
    assert [take.text for take in empty.store.takes("ada")] == [texts[0], *texts[2:]]


@pytest.mark.slow
def test_one_take_is_not_counted_twice_even_when_converted(empty, voices):
    paths, texts = voices.takes("ljspeech", slice(3))
    takes = [load_audio(path, max_seconds=60) for path in paths]
    again = channels.opus(takes[0][777:], 32_000)
    report = empty.enroll(
        "ada", [*takes, takes[0], again], [*texts, *texts[:1] * 2], sample_rate=16000
    )
    assert [each.take for each in report.left_out] == ["take 4", "take 5"]


@pytest.mark.slow
@pytest.mark.parametrize(("own", "other"), [(2, 2), (5, 1), (3, 3)])
def test_takes_from_two_people_are_refused(empty, voices, own, other):
    first, second = voices.takes("ljspeech", slice(-own, None)), voices.takes("cori", slice(other))
    error = refusal(empty.enroll, "ada", first[0] + second[0], first[1] + second[1])
    assert error.code == "mixed_speakers"
    assert empty.speakers() == []


@pytest.mark.slow
def test_one_long_take_with_a_long_transcript(empty, voices):
    paths, texts = voices.takes("ljspeech")
    whole = np.concatenate([load_audio(path, max_seconds=60) for path in paths])
    assert empty.enroll("ada", whole, " ".join(texts), sample_rate=16000).speech_seconds > 30
    assert accepts(empty, voices)


@pytest.mark.slow
def test_an_enrolled_speaker_changes_only_by_add_or_replace(empty, voices):
    enrol_once(empty, "ada", *voices.takes("ljspeech", slice(3)))
    more, other = voices.takes("ljspeech", slice(3, 5)), voices.takes("john")
    before = empty.speakers()

    assert refusal(empty.enroll, "ada", *more).code == "speaker_exists"
    assert refusal(empty.enroll, "ada", *other, add=True).code == "different_speaker"
    assert refusal(empty.enroll, "bob", *more, add=True).code == "unknown_speaker"
    assert refusal(empty.enroll, "ada", *more, add=True, replace=True).code == "bad_request"
    assert empty.speakers() == before

    assert empty.enroll("ada", *more, add=True).takes == 5
    assert refusal(empty.enroll, "ada", *more, add=True).code == "too_little_speech"
    assert accepts(empty, voices)
    empty.enroll("ada", *other, replace=True)
    assert not accepts(empty, voices)


@pytest.mark.slow
def test_add_refuses_another_voice_hidden_among_the_speakers_own(empty, voices):
    enrol_once(empty, "ada", *voices.takes("ljspeech", slice(3)))
    own, other = voices.takes("ljspeech", slice(3, None)), voices.takes("cori", slice(1))
    error = refusal(empty.enroll, "ada", own[0] + other[0], own[1] + other[1], add=True)
    assert other[0][0].name in error.message


def test_unknown_words_of_all_takes_are_named_at_once(empty, voices):
    paths, _ = voices.takes("ljspeech", slice(2))
    error = refusal(empty.enroll, "ada", paths, ["a zorblat sang", "the quuxing grelp"])
    assert f"zorblat (in {paths[0]}), quuxing (in {paths[1]}), grelp (in" in error.message


@pytest.mark.slow
def test_a_new_model_rebuilds_the_voiceprint_without_the_enrolments_lexicon(tmp_path, voices):
    lexicon = tmp_path / "mine.dict"
    lexicon.write_text("cheeez CH IY Z\n")
    paths, texts = voices.takes("ljspeech", slice(4))
    with Verifier(lexicons=[lexicon]) as old:
        old.enroll("ada", paths, [texts[0].replace("cheese", "cheeez"), *texts[1:]])
        before = old.verify("ada", voices.path(GENUINE), voices.text(GENUINE))
    # The same voice space with its axes reversed: the old voiceprint would be nonsense in it.
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "next")
    arrays = dict(np.load(folder / "wide.npz"))
    for name in "whitening", "centre":
        arrays[name] = -arrays[name]
    np.savez(folder / "wide.npz", **arrays)
    description = json.loads((folder / "model.json").read_text()) | {"digest": "next"}
    (folder / "model.json").write_text(json.dumps(description))

    with Store() as store:
        assert store.voiceprint("ada", load_model(folder).voiceprint_id) is None
    with Verifier(model=folder) as new:
        after = new.verify("ada", voices.path(GENUINE), voices.text(GENUINE))
        assert new.store.voiceprint("ada", new.model.voiceprint_id)
    assert after.accepted
    assert after.speaker_score == pytest.approx(before.speaker_score, abs=0.2)


@pytest.mark.slow
def test_a_textgrid_gives_the_phonemes_and_their_times(empty, voices, model, tmp_path):
    symbols, copies = model.aligner.phonemes.symbols, []
    for path, text in zip(*voices.takes("ljspeech", slice(3)), strict=True):
        [heard] = align_takes(model, load_takes(model.language, path, text))
        starts, first = heard.alignment.phoneme_starts, heard.spectrogram.first_frame
        # Two frames later than the aligner would put them.
        edges = ((first + 2 + starts) / 100).tolist()
        labels = [symbols[phoneme] for phoneme in heard.alignment.phonemes[starts]]
        segments = [Segment(*each) for each in zip(labels, edges, edges[1:], strict=False)]
        copies.append(Path(shutil.copy(path, tmp_path)))
        grid = format_textgrid({"mine": segments, "notes": []}, edges[-1] + 1)
        copies[-1].with_suffix(".TextGrid").write_text(grid)

    assert refusal(empty.enroll, "ada", copies).code == "unknown_tier"
    assert empty.enroll("ada", copies, tier="mine").takes == 3
    assert accepts(empty, voices)
    [rebuilt] = align_takes(model, from_store(model.language, empty.store.takes("ada")[-1:]))
    assert rebuilt.alignment.phoneme_starts[1:].tolist() == (starts[1:] + 2).tolist()
    [by_its_text] = align_takes(model, load_takes(model.language, path, text))
    assert is_heard_before(heard_words(by_its_text), empty.answers.memories.of("ada"))
