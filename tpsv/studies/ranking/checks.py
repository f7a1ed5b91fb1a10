"""Eatock and Mason's checks that the ranking does not hang on how it was measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from tpsv.studies.ranking.contests import MIN_TRAINING_TOKENS, Contest, Entries, Estimate
from tpsv.studies.ranking.methods import CODEBOOK_SIZE, vq_scores
from tpsv.studies.ranking.tokens import MAX_TOKENS, View

_MIN_PHONEMES_COMPARED = 5


@dataclass(frozen=True)
class Variant:
    """The settings of a VQ study."""

    view: View = View.MEL
    size: int = CODEBOOK_SIZE
    training_tokens: int = MAX_TOKENS

    def estimate(self, entries: Entries) -> Estimate | None:
        training, tests = entries.frames(self.view)
        fewer = [tokens[: self.training_tokens] for tokens in training]
        return entries.scored(vq_scores(fewer, tests, self.size)).estimate()


MAIN = Variant()
_WORDS = (f"{CODEBOOK_SIZE} words", MAIN)
CHECKS = {
    "cepstra": (("mel", MAIN), ("LPC", Variant(View.LPC))),
    "smaller codebook": (_WORDS, ("2 words", Variant(size=2))),
    "larger codebook": (_WORDS, ("16 words", Variant(size=16))),
    "training": (
        (f"up to {MAX_TOKENS} tokens", MAIN),
        (f"{MIN_TRAINING_TOKENS} tokens", Variant(training_tokens=MIN_TRAINING_TOKENS)),
    ),
    "part of the phoneme": (("middle", Variant(View.MIDDLE)), ("edges", Variant(View.EDGES))),
}
VARIANTS = tuple(variant for sides in CHECKS.values() for _, variant in sides if variant != MAIN)


@dataclass(frozen=True)
class Comparison:
    """`eers` has each phoneme's two, in per cent."""

    name: str
    first: str
    second: str
    eers: dict[str, tuple[float, float]]

    @property
    def means(self) -> tuple[float, float] | tuple[None, None]:
        if not self.eers:
            return None, None
        first, second = np.mean(list(self.eers.values()), axis=0).tolist()
        return first, second

    @property
    def rank_correlation(self) -> float | None:
        """Spearman's. None if there are too few phonemes, or one side ties them all."""
        pairs = np.array(list(self.eers.values()))
        if len(pairs) < _MIN_PHONEMES_COMPARED or not np.ptp(pairs, axis=0).all():
            return None
        return float(spearmanr(*pairs.T).statistic)


def compare(
    name: str,
    first: tuple[str, Mapping[str, Estimate | None]],
    second: tuple[str, Mapping[str, Estimate | None]],
) -> Comparison:
    """Each side is a label and its phonemes. Those with few tests on either side are left out."""
    eers = {
        phoneme: (one.eer, other.eer)
        for phoneme, one in first[1].items()
        if one and (other := second[1].get(phoneme)) and not (one.is_thin or other.is_thin)
    }
    return Comparison(name, first[0], second[0], eers)


def compare_with_paper(
    ours: Mapping[str, Estimate], printed: Mapping[str, Estimate]
) -> Comparison | None:
    """None for a language that has no figures of the paper's."""
    return compare("table 2", ("this corpus", ours), ("the paper", printed)) if printed else None


def compare_sexes(contests: Sequence[Contest], sexes: Sequence[str | None]) -> Comparison:
    """Each sex meets only impostors of its own."""

    def within(sex: str) -> dict[str, Estimate | None]:
        among = np.array([each == sex for each in sexes])
        return {contest.phoneme: contest.estimate(among) for contest in contests}

    return compare("sex", ("female", within("f")), ("male", within("m")))


def compare_variants(
    contests: Sequence[Contest], estimates: Sequence[Mapping[Variant, Estimate | None]]
) -> list[Comparison]:
    """`estimates` has those of `VARIANTS` for each contest."""

    def side(label: str, variant: Variant) -> tuple[str, dict[str, Estimate | None]]:
        return label, {
            contest.phoneme: contest.estimate() if variant == MAIN else others[variant]
            for contest, others in zip(contests, estimates, strict=True)
        }

    return [compare(name, side(*first), side(*second)) for name, (first, second) in CHECKS.items()]
