"""How references behave, on synthetic voices. tests/evaluation has what they achieve."""

import shutil

import numpy as np
import pytest
import soundfile

from tests.enrolments import enrol_once
from tests.store.databases import crowd, sqlite_steps
from tpsv import TpsvError, Verifier
from tpsv.audio.channels import change_speed, telephone
from tpsv.enrolled.rebuilding import rebuild_all
from tpsv.enrolled.voiceprints import as_references, reference_group
from tpsv.store.records import NewSpeaker

GENUINE, IMPOSTOR = "ljspeech-prompt-3", "cori-prompt-3"


def enrol(verifier, voices, name, voice, part=slice(4)):
    enrol_once(verifier, name, *voices.takes(voice, part))


def verify(verifier, voices, recording=GENUINE, name="ada"):
    return verifier.verify(name, voices.path(recording), voices.text(recording))


@pytest.fixture
def verifier(empty, voices):
    """Knows ljspeech as "ada", and nobody else."""
    enrol(empty, voices, "ada", "ljspeech")
    return empty


def test_other_speakers_are_references_until_they_are_deleted(verifier, voices):
    alone, impostor = verify(verifier, voices), verify(verifier, voices, IMPOSTOR)
    enrol(verifier, voices, "john", "john")
    enrol(verifier, voices, "cori", "cori")
    assert verify(verifier, voices, IMPOSTOR).speaker_score < impostor.speaker_score
    among = verify(verifier, voices)
    with Verifier(verifier.store.location, key_file=verifier.store.key_file) as another_instance:
        assert verify(another_instance, voices) == among
        another_instance.delete("john")
        another_instance.delete("cori")
    assert (alone.references, among.references) == (0, 2)
    assert alone.accepted and among.accepted and among.speaker_score <= alone.speaker_score
    assert verify(verifier, voices) == alone


@pytest.mark.slow
def test_one_person_under_two_names_passes_as_each(verifier, voices):
    enrol(verifier, voices, "ada again", "ljspeech", slice(4, 8))
    for references in 0, 1:
        results = [verify(verifier, voices, name=name) for name in ("ada", "ada again")]
        assert [(each.reason, each.references) for each in results] == [("ok", references)] * 2
        enrol(verifier, voices, f"john {references}", "john")


@pytest.mark.slow
def test_a_replaced_speaker_leaves_the_references_at_once(verifier, voices):
    alone = verify(verifier, voices, IMPOSTOR)
    with Verifier(verifier.store.location, key_file=verifier.store.key_file) as another_instance:
        enrol(another_instance, voices, "other", "cori")
        before = verify(verifier, voices, IMPOSTOR)
        another_instance.enroll("other", *voices.takes("john", slice(4)), replace=True)
        after = verify(verifier, voices, IMPOSTOR)
        assert after == verify(another_instance, voices, IMPOSTOR)
    assert before.references == after.references == 1
    assert before.speaker_score < after.speaker_score <= alone.speaker_score


def copy_references(verifier, speaker, names):
    """Much quicker than enrolling the same takes again."""
    model, voiceprint = verifier.model, verifier.voiceprint(speaker)
    saved = model.voiceprint_id, voiceprint.to_bytes(), as_references(model, voiceprint)
    for name in names:
        verifier.store.save_speaker(name, NewSpeaker([], 9, *saved), expected_revision=None)


@pytest.mark.slow
def test_no_enrolments_raise_a_score_above_the_empty_stores(verifier, voices):
    names = GENUINE, IMPOSTOR, "john-prompt-3"
    answers = [line(voices.samples(name)) for name in names for line in (np.asarray, telephone)]

    def scores():
        prompt = voices.text(GENUINE)
        results = [verifier.verify("ada", each, prompt, sample_rate=16000) for each in answers]
        return np.array([each.speaker_score for each in results])

    alone = scores()
    for name, voice, speed, line in (
        ("unlike", "john", 85, np.asarray),
        ("on another channel", "john", 100, telephone),
        ("the impostor", "cori", 100, np.asarray),
        ("herself", "ljspeech", 100, np.asarray),
        ("nearly herself", "ljspeech", 108, np.asarray),
    ):
        paths, texts = voices.takes(voice, slice(3))
        take = change_speed(np.concatenate([voices.samples(path.stem) for path in paths]), speed)
        verifier.enroll(name, line(take), " ".join(texts), sample_rate=16000)
        assert (scores() <= alone).all(), name
        copy_references(verifier, name, [f"{name} {number}" for number in range(11)])
        assert (scores() <= alone).all(), f"{name}, twelve times"
    assert (scores() < alone)[2:4].all(), "The enrolled impostor scores lower in both bands."


@pytest.mark.slow
def test_a_verification_takes_as_many_steps_among_10_000_as_among_30(verifier, voices, monkeypatch):
    """Both stores fill the sample, which is what bounds the arithmetic."""
    monkeypatch.setattr("tpsv.enrolled.references.MAX_REFERENCES", 30)
    enrol(verifier, voices, "john", "john")
    copy_references(verifier, "john", map(str, range(28)))

    def cost():
        with Verifier(verifier.store.location, key_file=verifier.store.key_file) as started:
            with sqlite_steps(started.store) as steps:
                assert [verify(started, voices).references for _ in "12"] == [29, 29]
            return len(steps)

    verify(verifier, voices)  # Only the first acceptance of an hour writes its time.
    among_few = cost()
    crowd(verifier.store, reference_group(verifier.model, "wide"), 10_000)
    assert 0 < cost() < 1.1 * among_few


@pytest.mark.slow
def test_added_recordings_are_references_until_they_are_cleared(verifier, voices, tmp_path):
    folder = tmp_path / "others"
    (folder / "john").mkdir(parents=True)
    for path in voices.takes("john")[0]:
        shutil.copy(path, folder / "john")
    whole = np.concatenate([voices.samples(path.stem) for path in voices.takes("cori")[0]])
    soundfile.write(folder / "a caller.wav", whole, 16000)
    soundfile.write(folder / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 80000), 16000)
    (folder / "broken.wav").write_text("not audio")
    alone = verify(verifier, voices)

    report = verifier.references.add(folder)

    assert report.added == 2
    assert {"hiss", "broken"} <= {each.take for each in report.left_out}
    assert [each.name for each in verifier.references.recordings()] == ["a caller", "john"]
    assert verifier.references.add(folder).added == 0
    result = verify(verifier, voices)
    assert (result.reason, result.references) == ("ok", 2)
    assert not verify(verifier, voices, IMPOSTOR)
    assert [each.name for each in verifier.speakers()] == ["ada"]
    assert verifier.references.clear() == 2
    assert verify(verifier, voices) == alone


def test_a_folder_with_no_speech_adds_nothing(verifier, tmp_path):
    (tmp_path / "silence").mkdir()
    soundfile.write(tmp_path / "silence" / "a.wav", np.zeros(80000), 16000)
    with pytest.raises(TpsvError, match=r"No recording in .* can be used\. a: No speech"):
        verifier.references.add(tmp_path / "silence")
    assert verifier.references.recordings() == []


@pytest.mark.slow
def test_speakers_and_recordings_become_references_for_a_new_model(
    verifier, voices, tmp_path, monkeypatch
):
    enrol(verifier, voices, "cori", "cori")
    (tmp_path / "others" / "john").mkdir(parents=True)
    for path in voices.takes("john")[0]:
        shutil.copy(path, tmp_path / "others" / "john")
    verifier.references.add(tmp_path / "others")
    before = verify(verifier, voices)

    monkeypatch.setattr("tpsv.model.model.SCORING_VERSION", "next")
    with Verifier(verifier.store.location, key_file=verifier.store.key_file) as upgraded:
        after = verify(upgraded, voices)
        assert rebuild_all(upgraded.judge, upgraded.store).count == 0
    assert after.references == before.references == 2
    assert after.speaker_score == pytest.approx(before.speaker_score, abs=0.3)


def test_a_beep_before_the_words_is_no_part_of_the_voice(verifier, voices):
    plain = voices.samples(IMPOSTOR)
    beep = np.sin(2 * np.pi * 1000 * np.arange(6400) / 16000) * plain.std() * 1.5
    scores = [
        verifier.verify("ada", samples, voices.text(IMPOSTOR), sample_rate=16000).speaker_score
        for samples in (plain, np.r_[beep, plain])
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.5)
