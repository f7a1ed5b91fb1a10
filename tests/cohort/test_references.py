"""Who counts as a speaker's reference, on made-up supervectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.audio.spectrogram import Band
from tpsv.cohort.references import Reference, ReferencePool, no_references
from tpsv.scoring.voice.embedding import unit
from tpsv.scoring.voice.supervector import EnrolledSupervector

SIZE = 4000
SEEDS = st.integers(0, 2**32)


def direction(random):
    return unit(random.normal(size=SIZE))


def person(random, channel=None, share=0.0):
    """`share` of the energy is the channel's."""
    return np.sqrt(1 - share) * direction(random) + (np.sqrt(share) * channel if share else 0)


def enrolment(random, voice, reliability=0.5):
    """Two of one voice have a cosine of `reliability`."""
    vector = unit(np.sqrt(reliability) * voice + np.sqrt(1 - reliability) * direction(random))
    return Reference(np.ones(1), EnrolledSupervector(vector, reliability, reliability))


def chosen(own, others, absent=()):
    pool = ReferencePool.of([(str(number), each) for number, each in enumerate(others)])
    return pool.for_speaker(own, absent)


@given(
    SEEDS,
    st.integers(2, 3),
    st.sampled_from([(0, 0), (1, 0), (2, 0), (25, 0), (4, 0.6), (25, 0.3), (25, 0.6)]),
    st.lists(st.floats(0.3, 0.9), min_size=3, max_size=3),
)
def test_the_speaker_under_other_names_is_no_reference(seed, names, store, reliabilities):
    random, (count, share) = np.random.default_rng(seed), store
    channel = direction(random)
    voice = person(random, channel, share)
    own, *aliases = (enrolment(random, voice, each) for each in reliabilities[:names])
    strangers = [enrolment(random, person(random, channel, share)) for _ in range(count)]
    assert chosen(own, aliases + strangers).used.tolist() == [False] * (names - 1) + [True] * count


def test_those_who_are_absent_are_left_out_with_all_their_recordings():
    random = np.random.default_rng(0)
    own, *others = (enrolment(random, person(random)) for _ in range(5))
    pool = ReferencePool.of([*zip(["ada", "bob", "ada", "cy"], others, strict=True)])
    references = pool.for_speaker(own, {"ada", None})
    assert references.used.tolist() == [False, True, False, True]
    assert references.without("cy").used.tolist() == [False, True, False, False]
    assert len(references) == len(references.without(None)) == 2
    assert len(pool.for_speaker(own, pool.owners)) == 0


@pytest.mark.parametrize("damaged", [1, 3])
def test_a_supervector_that_is_not_a_number_is_no_reference(damaged):
    random = np.random.default_rng(0)
    own, *others = (enrolment(random, person(random)) for _ in range(6))
    found = chosen(own, [enrolment(random, np.nan)] * damaged + others)
    assert found.used.tolist() == [False] * damaged + [True] * 5


def test_an_empty_store_has_none():
    random = np.random.default_rng(0)
    assert len(no_references(Band.WIDE, enrolment(random, person(random))).without("ada")) == 0
