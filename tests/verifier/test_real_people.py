"""What synthetic voices are too easy to show."""

from itertools import pairwise

import numpy as np
import pytest

from tests.verifier.changes import LOSSY, RATE, SURROUNDED
from tests.verifier.people import People
from tpsv import TpsvError, Verifier
from tpsv.audio.decode import load_audio

pytestmark = pytest.mark.slow


def passes_both_scores(result):
    speaker, text = result.speaker_score, result.text_score
    return speaker >= result.speaker_threshold and text >= result.text_threshold


@pytest.fixture(scope="module")
def people(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    with Verifier(folder / "voices.db", key_file=folder / "voices.key") as verifier:
        people = People(speech / "libri-dev", verifier)
        people.enroll_all()
        yield people


@pytest.mark.parametrize("change", ["WebM", "loud room noise", "knock"])
def test_a_codec_or_far_sounds_hardly_move_the_scores(people, change):
    moves = []
    for name in people.names:
        [(samples, prompt)] = people.said(name, "target-correct", 1)
        clean = people.verify(name, samples, prompt)
        changed = people.verify(name, (LOSSY | SURROUNDED)[change](samples), prompt)
        moves.append(
            (changed.speaker_score - clean.speaker_score, changed.text_score - clean.text_score)
        )
    assert np.abs(moves).mean(axis=0).max() < 0.8


def test_a_second_of_the_speakers_voice_does_not_carry_an_impostor(people):
    results = []
    for name in people.names:
        recording = load_audio(people.takes[name][0][0], max_seconds=60)
        clip = recording[RATE // 2 : 3 * RATE // 2]
        for samples, prompt in people.said(name, "impostor-correct", 2):
            samples *= clip.std() / samples.std()
            if not people.verify(name, samples, prompt):
                results += [
                    people.verify(name, np.concatenate(parts), prompt)
                    for parts in ((clip, samples), (samples, clip))
                ]
    assert len(results) >= 30 and not any(results)


def test_swapped_neighbours_are_mostly_caught_though_the_text_score_passes(people):
    reasons = []
    for name in people.names:
        for samples, prompt in people.said(name, "target-correct", 5):
            first, one, other, *rest = prompt.split()
            swapped = people.verify(name, samples, " ".join([first, other, one, *rest]))
            if passes_both_scores(swapped):
                assert people.verify(name, samples, prompt).reason != "wrong_order"
                reasons.append(swapped.reason)
    assert reasons.count("wrong_order") > 2 * len(reasons) / 3


def test_most_enrolments_of_two_women_are_refused(people):
    refused = []
    for one, other in pairwise(people.names):
        try:
            people.enroll(f"{one} and {other}", people.takes[one][::2] + people.takes[other][::2])
        except TpsvError as error:
            refused.append(error.code)
    assert refused.count("mixed_speakers") >= 7
