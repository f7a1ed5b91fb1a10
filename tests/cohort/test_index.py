from itertools import chain
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.cohort.index import VoiceIndex


class Voices:
    """A store in which a voice of the version "none" has nothing."""

    def __init__(self, versions=()):
        self.versions, self.reads = dict(versions), []
        self.index = VoiceIndex(lambda: dict(self.versions), self.read)

    def read(self, ids):
        self.reads.append(list(ids))
        return {each: each + self.versions[each] for each in ids if self.versions[each] != "none"}


STATES = st.dictionaries(st.sampled_from("abcde"), st.sampled_from(["1", "2", "none"]))


@given(st.lists(STATES, min_size=1, max_size=6))
def test_it_follows_the_store_and_reads_only_what_it_lacks(states):
    store, before = Voices(), {}
    for state in states:
        store.versions, store.reads = state, []
        known, lacking = store.index.refresh()
        expected = {each: each + own for each, own in sorted(state.items()) if own != "none"}
        assert list(known.items()) == list(expected.items())
        assert lacking == len(state) - len(expected)
        unchanged = {each for each, _ in before.items() & expected.items()}
        assert sorted(chain(*store.reads)) == sorted(set(state) - unchanged)
        before = expected


def test_a_large_store_is_read_in_parts():
    store = Voices((str(number), "1") for number in range(1201))
    assert len(store.index.refresh()[0]) == 1201
    assert max(map(len, store.reads)) <= 500


def test_a_failed_read_is_tried_again():
    index = VoiceIndex(lambda: {"a": "1"}, Mock(side_effect=[OSError, {"a": "voice"}]))
    with pytest.raises(OSError):
        index.refresh()
    assert index.refresh() == ({"a": "voice"}, 0)
