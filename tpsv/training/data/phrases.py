"""Cuts timed words into phrases, at pauses where there are any."""

from collections.abc import Iterator, Sequence

from tpsv.corpus.textgrids import Segment
from tpsv.units import Seconds

_SHORTEST_PAUSE: Seconds = 0.1
_MARGIN: Seconds = 0.3


def phrases(words: Sequence[Segment], shortest: Seconds, longest: Seconds) -> Iterator[Segment]:
    """Each phrase is labelled with its words, and includes some of the pause on each side."""
    first = 0
    for last, word in enumerate(words):
        gap = words[last + 1].start - word.end if last + 1 < len(words) else float("inf")
        seconds = word.end - words[first].start
        at_pause = seconds >= shortest and gap >= _SHORTEST_PAUSE
        if at_pause or seconds >= longest or gap > longest:
            lead = (words[first].start - words[first - 1].end) / 2 if first else words[0].start
            yield Segment(
                " ".join(each.label for each in words[first : last + 1]),
                words[first].start - min(lead, _MARGIN),
                word.end + min(gap / 2, _MARGIN),
            )
            first = last + 1
