"""Puts to use how well each phoneme tells voices apart, as `tpsv phonemes` measures it."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist, fmean, median

from tpsv.corpus.tables import read_table
from tpsv.errors import TpsvError
from tpsv.text.language import Language
from tpsv.text.transcript import Token

MIN_PROMPT_BITS = 32
_REFERENCE_PROMPTS = 200
_NEARLY_USELESS = 48.0


@dataclass(frozen=True)
class Rating:
    phonemes: int
    usual_phonemes: int
    mean_eer: float
    better_than: float
    """The share of drawn prompts whose phonemes have a higher mean EER."""
    words: tuple[str, ...]
    """The most effective first."""


def rate_phrase(language: Language, text: str) -> Rating:
    eers, tokens = phoneme_eers(language), language.transcribe(text)
    own = _eers_of(eers, *tokens)
    draw = random.Random(0).randrange
    drawn = language.transcribe_all(language.sentence(draw) for _ in range(_REFERENCE_PROMPTS))
    usual = [_eers_of(eers, *transcript) for transcript in drawn]
    return Rating(
        phonemes=len(own),
        usual_phonemes=round(median(map(len, usual))),
        mean_eer=fmean(own),
        better_than=fmean(fmean(each) > fmean(own) for each in usual),
        words=tuple(t.text for t in sorted(tokens, key=lambda t: fmean(_eers_of(eers, t)))),
    )


def mean_eer(language: Language, eers: Mapping[str, float], text: str) -> float:
    return fmean(_eers_of(eers, *language.transcribe(text)))


def best_sentence(language: Language, draws: int) -> str:
    """No sentence becomes more than `draws` times as likely, which bounds the entropy lost."""
    if draws == 1:
        return language.sentence()
    if language.prompt_bits - math.log2(draws) < MIN_PROMPT_BITS:
        raise TpsvError(
            "bad_config",
            f"The best of {draws} prompts is no longer one of 2^{MIN_PROMPT_BITS}. "
            "Lower prompt_draws.",
        )
    eers = phoneme_eers(language)
    drawn = (language.sentence() for _ in range(draws))
    return min(drawn, key=lambda sentence: mean_eer(language, eers, sentence))


def phoneme_weights(language: Language, power: float) -> tuple[float, ...]:
    """Each phoneme's d′ over the mean d′, to this power. None at all for a power of 0."""
    if power == 0:
        return ()
    eers = phoneme_eers(language)
    clipped = (min(max(eers[symbol], 1), _NEARLY_USELESS) for symbol in language.phonemes)
    separations = [-NormalDist().inv_cdf(eer / 100) for eer in clipped]
    return tuple(round((each / fmean(separations)) ** power, 4) for each in separations)


def phoneme_eers(language: Language) -> dict[str, float]:
    """In per cent, for every phoneme: one that was not measured gets the mean."""
    path = language.folder / "effectiveness.tsv"
    if not path.exists():
        raise TpsvError(
            "no_effectiveness",
            "How well this language's phonemes tell voices apart has not been measured. "
            f"Run `tpsv phonemes`, and copy its phonemes.tsv to {path}.",
        )
    measured = {}
    for line, cells in read_table(path, ("phoneme", "eer")):
        try:
            eer = float(cells["eer"].replace(",", "."))
        except ValueError:
            eer = math.nan
        if not 0 <= eer <= 100:
            raise TpsvError("bad_table", f"{path}, line {line}: give the EER in per cent.")
        measured[cells["phoneme"]] = eer
    if not measured:
        raise TpsvError("bad_table", f"{path} has no rows. Copy phonemes.tsv of `tpsv phonemes`.")
    return {symbol: measured.get(symbol, fmean(measured.values())) for symbol in language.phonemes}


def _eers_of(eers: Mapping[str, float], *tokens: Token) -> list[float]:
    return [eers[symbol] for token in tokens for symbol in token.usual_phonemes]
