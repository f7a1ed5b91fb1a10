"""Which voices a login asks to hear again, and what the second answer must then score."""

from dataclasses import dataclass

import numpy as np

from tpsv.units import Floats, Mask


@dataclass(frozen=True)
class Unsure:
    """The speaker scores from so far `below` the threshold up to so far `above` it.

    Asking again above the threshold stops as many impostors as asking below it lets in. A margin is
    a speaker score less the threshold. With no range, a login is one answer.
    """

    below: float = 0.0
    above: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.below or self.above)

    def asks(self, first: Floats | float) -> Mask:
        return np.asarray((first >= -self.below) & (first < self.above))

    def needed(self, first: Floats | float) -> Floats:
        """The margin that a second answer needs, so that the mean of the two reaches the threshold.

        It is never below zero, as someone else may have given the first answer. Nor is it more than
        a first answer needs, so that someone else's poor one does no harm.
        """
        return np.asarray(np.clip(-first, 0, self.above))

    def accepts(self, first: Floats, second: Floats) -> Mask:
        return (first >= self.above) | (self.asks(first) & (second >= self.needed(first)))
