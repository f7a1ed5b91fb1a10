"""Chooses the nearest references by the keys that they share. This needs no store."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

from tpsv.store.records import MAX_ENTRIES_A_KEY


def rank(holders: Iterable[Iterable[int]], count: int) -> list[int]:
    """The numbers of the `count` references that share the most keys, best first.

    References are numbered by age. For each distinct key, `holders` lists the references that have
    it, oldest first and without the speaker's own. Only the oldest are counted, and the older wins
    a tie, so that junk which is enrolled later cannot crowd them out.
    """
    shared = Counter(chain.from_iterable(islice(each, MAX_ENTRIES_A_KEY) for each in holders))
    return sorted(sorted(shared), key=shared.__getitem__, reverse=True)[:count]
