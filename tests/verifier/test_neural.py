"""The model `english-neural`, on real speech."""

import numpy as np
import pytest

from tests.verifier.changes import RATE
from tests.verifier.people import People
from tpsv import TpsvError, Verifier
from tpsv.audio.channels.lines import steep_telephone
from tpsv.audio.decode import load_audio

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def people(speech, campplus, tmp_path_factory):
    """They enrol with the built-in model, and move to the neural one with no new enrolment."""
    folder = tmp_path_factory.mktemp("people")
    store = {"store": folder / "voices.db", "key_file": folder / "voices.key"}
    with Verifier(**store) as verifier:
        people = People(speech / "libri-dev", verifier)
        people.enroll_all()
    with Verifier(**store, model="english-neural") as people.verifier:
        yield people


def results(people, kind, count, change=lambda samples: samples):
    return [
        people.verify(name, change(samples), prompt)
        for name in people.names
        for samples, prompt in people.said(name, kind, count)
    ]


def test_stored_speakers_pass_and_impostors_and_replays_do_not(people):
    genuine = results(people, "target-correct", 4)
    reasons = np.array([each.reason for each in genuine])
    assert np.isin(reasons, ["ok", "likely_clone"]).mean() >= 0.9
    assert np.mean(reasons == "likely_clone") <= 0.1
    assert {each.references for each in genuine} == {len(people.names) - 1}
    assert not any(results(people, "impostor-correct", 4))
    assert not any(results(people, "target-wrong", 1))


def test_a_shared_telephone_line_lets_in_no_impostor_with_nobody_else_enrolled(people, tmp_path):
    passed = {"target-correct": [], "impostor-correct": []}
    for name in people.names[:4]:
        paths, texts = zip(*people.takes[name], strict=True)
        takes = [steep_telephone(load_audio(path, max_seconds=60)) for path in paths]
        with Verifier(tmp_path / f"{name}.db", model="english-neural") as verifier:
            verifier.enroll(name, takes, texts, sample_rate=RATE)
            for kind, own in passed.items():
                for samples, prompt in people.said(name, kind, 4):
                    answer = steep_telephone(samples)
                    own.append(verifier.verify(name, answer, prompt, sample_rate=RATE).accepted)
    assert np.mean(passed["target-correct"]) > 0.5 and not any(passed["impostor-correct"])


def test_it_identifies_a_voice(people):
    name = people.names[3]
    [(samples, _)] = people.said(name, "target-correct", 1)
    assert people.verifier.identify(samples, sample_rate=RATE).speaker == name


def test_an_enrolment_of_two_women_is_refused(people):
    one, other = (people.takes[name][::2] for name in people.names[:2])
    with pytest.raises(TpsvError) as caught:
        people.enroll("both", one + other)
    assert caught.value.code == "mixed_speakers"
