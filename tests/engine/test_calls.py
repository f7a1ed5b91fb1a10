"""Finding one person's voice in calls. Other people are the demo's voices at other speeds."""

import numpy as np
import pytest
import soundfile
from joblib import parallel_config

from tpsv import TpsvError
from tpsv.audio import decode
from tpsv.audio.decode import load_audio
from tpsv.cohort.demo_voices import demo_clip
from tpsv.corpus.reader import read_corpus
from tpsv.engine.enrolment import calls, listening, recordings
from tpsv.engine.enrolment.agents import Agents
from tpsv.engine.enrolment.calls import takes_of_calls
from tpsv.engine.loading import load_judge
from tpsv.engine.untranscribed import voice_in
from tpsv.operations.importing import import_corpus
from tpsv.scoring.voice.embedding import unit

RATE = 16000


@pytest.fixture(scope="module")
def judge():
    return load_judge()


def speech(voice, seconds, start=0, speed=1.0):
    whole = np.concatenate([demo_clip(voice, number, speed) for number in range(7)])
    assert len(whole) >= (start + seconds) * RATE
    return whole[start * RATE : (start + seconds) * RATE]


def conversation(first, second, turns=4):
    """With no pause between turns."""
    pairs = zip(np.array_split(first, turns), np.array_split(second, turns), strict=True)
    return np.concatenate([turn for pair in pairs for turn in pair])


def music(seconds):
    """Plucked chords, two a second."""
    time = np.arange(RATE // 2) / RATE
    roots = 220 * 2 ** (np.random.default_rng(0).integers(12, size=2 * seconds) / 12)
    partials = np.outer([1, 1.26, 1.5], range(1, 6)).ravel()
    chords = (np.sin(2 * np.pi * np.outer(root * partials, time)).sum(axis=0) for root in roots)
    return np.concatenate([chord * np.exp(-6 * time) / 20 for chord in chords]).astype("f")


def share_from(source, takes):
    """How many of the takes' beginnings, middles and ends are found in the source."""
    step = RATE // 10
    spectrum = np.fft.rfft(source, 2**19)
    energy = np.cumsum(np.r_[0, source.astype(float) ** 2])
    energy = energy[step:] - energy[:-step]
    found = []
    for take in takes:
        for part in (take[:step], take[len(take) // 2 :][:step], take[-step:]):
            if part.std() > 0.005:
                products = np.fft.irfft(spectrum * np.fft.rfft(part, 2**19).conj())[: len(energy)]
                found.append((products / np.sqrt((energy + 1e-6) * (part @ part))).max() > 0.97)
    return np.mean(found)


def seconds_left_out(left_out):
    return {each.reason: int(each.take.split()[0]) for each in left_out}


def refusal(*given):
    with pytest.raises(TpsvError) as caught:
        takes_of_calls(*given, RATE)
    return caught.value


def test_only_the_dominant_voice_is_kept_and_the_rest_is_reported(judge):
    customer, agent, message = speech("cori", 24), speech("ljspeech", 12), speech("john", 4)
    pause = np.zeros(RATE // 2, "f")
    hold = [music(15), pause, message, pause, music(15), pause, message, pause]
    call = np.concatenate([*hold, conversation(agent, customer)])
    takes, left_out = takes_of_calls(judge, call, RATE)
    kept = [take.samples for take in takes]
    assert share_from(customer, kept) == 1 and sum(map(len, kept)) > 14 * RATE
    seconds = seconds_left_out(left_out)
    assert seconds["music"] == pytest.approx(30, abs=5)
    assert seconds["announcement"] == pytest.approx(7, abs=3)
    assert seconds["other_voice"] == pytest.approx(11, abs=3)


@pytest.mark.slow
def test_a_greeting_that_outlasts_the_customer_is_not_enrolled(judge):
    customer, greeting = speech("cori", 18), speech("john", 26)
    takes, left_out = takes_of_calls(
        judge, np.r_[greeting, conversation(speech("ljspeech", 9), customer)], RATE
    )
    assert share_from(customer, [take.samples for take in takes]) == 1
    assert seconds_left_out(left_out)["announcement"] > 18
    assert "as an announcement" in refusal(judge, np.r_[greeting, customer[: 9 * RATE]]).message


def test_two_people_who_speak_as_much_are_refused(judge):
    error = refusal(judge, conversation(speech("john", 14), speech("cori", 14)))
    assert error.code == "mixed_speakers" and "side of the call by itself" in error.message


def test_a_voice_that_is_in_fewer_calls_does_not_win_by_speaking_more(judge):
    call = conversation(speech("john", 26), speech("cori", 10))
    assert "may be an agent" in refusal(judge, [call, speech("cori", 6, start=10)]).message


def test_one_person_on_two_microphones_is_kept_whole(judge):
    dull = np.convolve(speech("cori", 12, start=14), [0.3, 0.4, 0.3], "same").astype("f")
    takes, left_out = takes_of_calls(judge, [speech("cori", 14), dull], RATE)
    assert sum(len(take.samples) for take in takes) > 23 * RATE
    assert "other_voice" not in seconds_left_out(left_out)


def test_music_alone_is_refused(judge):
    error = refusal(judge, music(12))
    assert error.code == "too_little_speech" and "It is music." in error.message


def test_speech_is_found_late_in_a_call_but_not_beyond_the_limit(judge, monkeypatch):
    call = np.r_[np.zeros(130 * RATE, "f"), speech("cori", 10)]
    assert takes_of_calls(judge, call, RATE)[0][0].name == "take 1 from 130 s"
    monkeypatch.setattr(recordings, "MAX_CALL_MINUTES", 2)
    assert refusal(judge, call).code == "too_little_speech"


def test_less_is_read_of_a_call_with_many_channels(monkeypatch):
    monkeypatch.setattr(decode, "_MOST_VALUES", 40 * RATE)
    [read] = recordings.read_calls(np.tile(speech("cori", 20)[:, None], 8), RATE)
    assert 5 <= len(read.samples) / RATE < 10


@pytest.mark.slow
def test_a_long_call_is_sampled_and_a_doubtful_sample_is_enlarged(judge, monkeypatch):
    embedded, embeddings_of = [], listening.embeddings_of

    def counted(model, segments):
        embedded.extend(segments)
        return embeddings_of(model, segments)

    monkeypatch.setattr(listening, "embeddings_of", counted)
    monkeypatch.setattr(calls, "FIRST_SAMPLE_SECONDS", 14)
    takes, _ = takes_of_calls(judge, speech("cori", 28), RATE)
    assert sum(each.seconds for each in embedded) < 19 and embedded[-1].end > 18 * RATE
    customer = speech("cori", 21)
    takes, _ = takes_of_calls(judge, conversation(speech("john", 13), customer, 6), RATE)
    assert share_from(customer, [take.samples for take in takes]) == 1
    assert len(set(embedded)) == len(embedded)


@pytest.mark.slow
def test_a_watched_or_reference_voice_is_found_in_a_call_too(judge):
    caller = speech("john", 18)
    call = recordings.read_calls(conversation(speech("cori", 9), caller), RATE)
    samples, left_out = voice_in(judge, call)
    assert share_from(caller, np.array_split(samples, 7)) > 0.85
    assert "other_voice" in seconds_left_out(left_out)


def surveyed(voices_by_person):
    return Agents.among((str(name), voices) for name, voices in enumerate(voices_by_person))


def test_an_agent_needs_four_customers_and_look_alikes_are_none():
    random = np.random.default_rng(0)
    agent, twice, *others = unit(random.normal(size=(50, 64)))
    calls = [[agent, other] for other in others[:4]] + [[twice, other] for other in others[4:7]]
    agents = surveyed(calls)
    assert agents.includes("0", agent) and agents.includes("new", agent) and agents.may_lead
    assert not agents.includes("4", twice) and not agents.includes("0", others[0])
    assert surveyed(calls[1:]) is None
    assert not surveyed([call[::-1] for call in calls]).may_lead
    # In a crowd where everyone has close look-alikes, only a still closer voice is an agent's.
    crowd = unit(2 * twice + unit(random.normal(size=(200, 64))))
    agents = surveyed([[customer, agent] for customer in crowd])
    assert (crowd @ crowd[0] > 0.8).sum() > 4 and agents.includes("0", agent)
    assert not any(agents.includes(str(name), each) for name, each in enumerate(crowd))


def test_speaking_more_shows_nothing_where_look_alikes_hide_the_agents():
    random = np.random.default_rng(0)
    crowd = unit(random.normal(size=(300, 2, 4)))
    assert surveyed([*map(list, crowd)]).may_lead


@pytest.mark.slow
def test_an_import_leaves_out_an_agent_who_speaks_more_also_when_resumed(empty, voices, tmp_path):
    agent = np.concatenate([*map(voices.samples, (f"ljspeech-enrol-0{n}" for n in range(1, 10)))])
    people = {"a": ("john", 1), "b": ("cori", 1), "c": ("john", 0.85), "d": ("john", 1.15)}
    said = {name: speech(voice, 14, speed=speed) for name, (voice, speed) in people.items()}
    (folder := tmp_path / "calls").mkdir()
    for number, (name, own) in enumerate(said.items()):
        turns = np.roll(agent, number * 9 * RATE)[: 20 * RATE]
        soundfile.write(folder / f"{name}.wav", conversation(turns, own, 3), RATE)
    stranger = conversation(speech("cori", 20, speed=0.8), speech("john", 10, speed=1.3))
    soundfile.write(folder / "e.wav", stranger, RATE)
    for name in "acd":
        empty.enroll(name, said[name], sample_rate=RATE, no_text=True)
    with parallel_config("sequential"):
        _, b, _, _, e = import_corpus(empty, read_corpus(folder, loose_files=True))
    assert seconds_left_out(b.left_out)["agent"] > 15
    stored = [load_audio(take.audio, max_seconds=10) for take in empty.store.takes("b")]
    assert share_from(said["b"], stored) == 1
    assert "agents may speak more" in e.why
