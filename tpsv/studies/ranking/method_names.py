"""The names of the ranking's methods, kept apart from their code, which is slow to import."""

from enum import StrEnum


class Method(StrEnum):
    VQ = "vq"
    MU_G = "mu-g"
    MU_GC = "mu-gc"
    MU_SC = "mu-sc"
    HMM = "hmm"

    @property
    def tokens_a_test(self) -> int:
        """μGc and μSc ignore the mean, and a single token's covariance is mostly noise."""
        return 4 if self in (Method.MU_GC, Method.MU_SC) else 1
