"""The arithmetic of references, on made-up supervectors."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tpsv.scoring.voice.channel import ChannelPrint, ChannelScorer
from tpsv.scoring.voice.references import ReferencePool, ReferenceTemplates, choose_references

from tpsv.scoring.voice.space import Supervector
from tpsv.scoring.voice.supervector import EnrolledVoice, reliability

SIZE = 4000
SCORER = SimpleNamespace(
    models=SimpleNamespace(space=SimpleNamespace(axis_weights=np.zeros(2))),
    supervector=lambda test: test.voice,
)


def voice(random, *shared):
    """Each of `shared` is a unit vector times the root of its share of the energy."""
    own = random.normal(size=SIZE) * np.sqrt((1 - sum(s @ s for s in shared)) / SIZE)
    vector = sum(shared, own).astype("f")
    return Supervector(vector / np.linalg.norm(vector), np.zeros(2), np.ones(3), 0.0, None)


def direction(random, share):
    return np.sqrt(share) * voice(random).vector


def references_of(claimed, others, frames=2500):
    def templates(own, frames):
        channel = ChannelPrint(np.zeros(4))
        return ReferenceTemplates(EnrolledVoice(own, frames, 0.5), channel, np.zeros(0))

    pool = ReferencePool([templates(each, frames).packed() for each in others])
    return choose_references(SCORER, templates(claimed, 2500), pool, np.arange(len(others)))


def measure(references, claimed, answer, without=None):
    test = SimpleNamespace(voice=answer, cached=lambda _, compute: compute())
    return references.measure(test, float(claimed.vector @ answer.vector), without)


@given(st.integers(0, 2**32), st.sampled_from([0, 0.1, 0.25]))
def test_a_shared_channel_gives_an_impostor_no_lead(seed, share):
    random = np.random.default_rng(seed)
    channel, person = direction(random, share), direction(random, 0.3)
    claimed, genuine = (voice(random, channel, person) for _ in range(2))
    references = references_of(claimed, [voice(random, channel) for _ in range(25)])
    impostor = measure(references, claimed, voice(random, channel))
    assert impostor["references"] == 20
    assert abs(impostor["t_norm"]) < 2 < 5 < measure(references, claimed, genuine)["t_norm"]


def test_the_measures_are_those_of_the_plain_cosines():
    random = np.random.default_rng(0)
    claimed, answer, *others = (voice(random) for _ in range(8))
    found = measure(references_of(claimed, others), claimed, answer, without=5)
    cosine, rest = claimed.vector @ answer.vector, [v.vector @ answer.vector for v in others[:5]]
    assert found["references"] == 5
    assert found["lead_over_mean"] == pytest.approx((cosine - np.mean(rest)) / 0.5**0.5, abs=1e-3)
    assert found["best_lead"] == pytest.approx(np.sort(rest)[-2:].mean() - np.mean(rest), abs=1e-3)


def test_the_few_on_the_speakers_channel_are_chosen_and_junk_displaces_none():
    random = np.random.default_rng(1)
    channel = direction(random, 0.15)
    claimed, *mates = (voice(random, channel) for _ in range(6))
    references = references_of(claimed, [*(voice(random) for _ in range(50)), *mates])
    assert set(references.numbers[:5]) == set(range(50, 55))
    assert measure(references, claimed, voice(random, channel))["nearest_excess"] > 0.02


def test_a_short_reference_is_scaled_up_to_the_speakers_length():
    random = np.random.default_rng(2)
    claimed, other = voice(random), voice(random)
    [scale] = references_of(claimed, [other], frames=500).scales
    assert scale**2 == pytest.approx((2500 / 3750) / (500 / 1750))
    assert reliability(1250, 0.3) == pytest.approx(0.3)


def test_like_channels_share_more_keys_than_unlike_ones():
    random = np.random.default_rng(3)
    scorer = ChannelScorer(None, None, random.normal(size=(66, 64)))

    def shared(likeness):
        common = likeness * random.normal(size=66)
        one, other = (ChannelPrint(common + random.normal(size=66)) for _ in range(2))
        return len(set(scorer.hash_keys(one)) & set(scorer.hash_keys(other)))

    assert np.mean([shared(2) for _ in range(50)]) > 6 > 2 > np.mean([shared(0) for _ in range(50)])
