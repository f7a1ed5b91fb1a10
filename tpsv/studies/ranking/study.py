"""Ranks a corpus's phonemes by how well each one verifies speakers."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from tpsv.audio.spectrogram import Band
from tpsv.baselines.covariance import Measure
from tpsv.corpus.problems import Problem, Report
from tpsv.corpus.records import Corpus
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.parallel import Progress, map_work, no_progress
from tpsv.studies.ranking import checks
from tpsv.studies.ranking.checks import Comparison, PartContrast, Variant
from tpsv.studies.ranking.individuality import Individuality, individuality
from tpsv.studies.ranking.method_names import Method
from tpsv.studies.ranking.methods import PhonemeHmms, measure_scores, vq_scores
from tpsv.studies.ranking.paper import paper_phonemes
from tpsv.studies.ranking.tokens import SpeakerTokens, TokenExtractor, View, usual_band
from tpsv.studies.ranking.trials import (
    MIN_TRAINING_TOKENS,
    Estimate,
    PhonemeTokens,
    PhonemeTrials,
    Rate,
    pooled_rate,
)
from tpsv.studies.segments import Segmenter, inventory_of
from tpsv.studies.split import Design, Sessions, Split, split_speakers
from tpsv.text.phonemes import Phoneme
from tpsv.units import Floats

MAX_SPEAKERS = 200
"""Every token is scored against every speaker, so a larger corpus is sampled."""


@dataclass(frozen=True)
class Ranking:
    """`phonemes` and `groups` are sorted by EER, thin ones last. Trials index `speakers`."""

    corpus: Corpus
    method: Method
    design: Design
    band: Band
    speakers: tuple[str, ...]
    sexes: tuple[str | None, ...]
    inventory: dict[str, Phoneme]
    all_trials: tuple[PhonemeTrials, ...]
    phonemes: dict[str, Rate]
    groups: dict[str, Rate]
    paper: dict[str, Estimate]
    against_paper: Comparison | None
    checks: tuple[Comparison, ...]
    parts: dict[str, PartContrast]
    individuality: Individuality
    skipped: tuple[Problem, ...]

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        return (self.against_paper, *self.checks) if self.against_paper else self.checks

    def label(self, symbol: str) -> str:
        return self.inventory[symbol].label(symbol)


def rank_phonemes(
    corpus: Corpus,
    segmenter: Segmenter,
    method: Method = Method.VQ,
    sessions: Sessions = Sessions.SAME,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Ranking:
    model, skipped = segmenter.model, list(corpus.problems)
    splits = _sampled(split_speakers(corpus, sessions, seed, skipped.append), seed, skipped.append)
    band = usual_band(splits, segmenter, progress) if len(model.bands) > 1 else model.bands[0]
    extractor = TokenExtractor(segmenter, band, _views(method))
    everyone = list(map_work(extractor, splits, "Cutting phonemes", progress))
    skipped += [problem for speaker in everyone for problem in speaker.skipped]

    inventory = inventory_of(model)
    tokens = _testable_phonemes(everyone, inventory, method, skipped)
    scorer = _Scorer(
        model, band, method, seed, len(everyone), _adapt(model, band, method, everyone)
    )
    all_trials, rates, variants, parts = zip(
        *map_work(scorer, tokens, "Scoring", progress), strict=True
    )
    names, sexes = zip(*((each.speaker, each.sex) for each in everyone), strict=True)
    vowels = {symbol for symbol, phoneme in inventory.items() if phoneme.is_vowel}
    ranked = _best_first([trials.phoneme for trials in all_trials], rates)
    published = paper_phonemes(model.language.folder)
    against_paper = checks.compare("table 2", ("this corpus", ranked), ("the paper", published))
    return Ranking(
        corpus=corpus,
        method=method,
        design=Design(sessions, segmenter.degrade, seed),
        band=band,
        speakers=names,
        sexes=sexes,
        inventory=inventory,
        all_trials=all_trials,
        phonemes=ranked,
        groups=_group_rates(all_trials, inventory, seed, progress),
        paper=published,
        against_paper=against_paper if published else None,
        checks=(
            checks.compare_sexes(all_trials, sexes),
            *(checks.compare_variants(all_trials, variants) if method is Method.VQ else ()),
        ),
        parts={t.phoneme: own for t, own in zip(all_trials, parts, strict=True) if own},
        individuality=individuality(all_trials, names, vowels),
        skipped=tuple(skipped),
    )


@dataclass(frozen=True, eq=False)
class _Scorer:
    model: Model
    band: Band
    method: Method
    seed: int
    speakers: int
    offsets: dict[int, Floats]

    def __call__(
        self, tokens: PhonemeTokens
    ) -> tuple[PhonemeTrials, Rate, dict[Variant, Estimate | None], PartContrast | None]:
        trials = tokens.scored(self._scores(tokens))
        variants = checks.VARIANTS if self.method is Method.VQ else ()
        others, parts = {variant: variant.trials(tokens) for variant in variants}, None
        if others:
            sides = others[checks.MIDDLE], others[checks.EDGES]
            parts = checks.contrast_parts(*sides, self.speakers, self.seed)
        estimates = {variant: own.estimate() for variant, own in others.items()}
        return trials, pooled_rate([trials], self.seed), estimates, parts

    def _scores(self, tokens: PhonemeTokens) -> Floats:
        if self.method is Method.VQ:
            return vq_scores(*tokens.frames(View.MEL))
        if self.method is Method.HMM:
            offsets = [self.offsets[number] for number in tokens.speakers]
            _, tests = tokens.frames(View.MODEL)
            return _hmms(self.model, self.band).scores(tokens.phoneme, offsets, tests)
        return measure_scores(Measure(self.method.value), *tokens.frames(View.MEL))


def _views(method: Method) -> tuple[View, ...]:
    if method is Method.VQ:
        return tuple(dict.fromkeys(variant.view for variant in (checks.MAIN, *checks.VARIANTS)))
    return (View.MODEL if method is Method.HMM else View.MEL,)


def _hmms(model: Model, band: Band) -> PhonemeHmms:
    scorer = model.hmm_scorer(band)
    return PhonemeHmms(scorer.mixtures, model.language.phonemes, scorer.relevance)


def _adapt(
    model: Model, band: Band, method: Method, everyone: Sequence[SpeakerTokens]
) -> dict[int, Floats]:
    if method is not Method.HMM:
        return {}
    hmms = _hmms(model, band)
    return {number: hmms.adapt(each) for number, each in enumerate(everyone) if each.training}


def _sampled(splits: list[Split], seed: int, report: Report) -> list[Split]:
    if len(splits) <= MAX_SPEAKERS:
        return splits
    drawn = {split.speaker for split in random.Random(seed).sample(splits, MAX_SPEAKERS)}
    for split in splits:
        if split.speaker not in drawn:
            report(Problem(f"speaker {split.speaker}", f"not among the {MAX_SPEAKERS} drawn."))
    return [split for split in splits if split.speaker in drawn]


def _testable_phonemes(
    everyone: Sequence[SpeakerTokens],
    inventory: Mapping[str, Phoneme],
    method: Method,
    skipped: Sequence[Problem],
) -> list[PhonemeTokens]:
    every = (PhonemeTokens.of(phoneme, everyone, method.tokens_a_test) for phoneme in inventory)
    if usable := [tokens for tokens in every if len(tokens.speakers) > 1]:
        return usable
    cause = f" Skipped: {len(skipped)}, such as {skipped[-1]}" if skipped else ""
    raise TpsvError(
        "too_little_speech",
        f"No two speakers have {MIN_TRAINING_TOKENS} training tokens and a test of one phoneme. "
        f"Give more recordings, or run `tpsv corpus check`.{cause}",
    )


def _group_rates(
    all_trials: Sequence[PhonemeTrials],
    inventory: Mapping[str, Phoneme],
    seed: int,
    progress: Progress,
) -> dict[str, Rate]:
    members = defaultdict(list)
    for trials in all_trials:
        if group := inventory[trials.phoneme].group:
            members[group].append(trials)
    rates = map_work(partial(pooled_rate, seed=seed), [*members.values()], "Groups", progress)
    return _best_first(list(members), list(rates))


def _best_first(names: Sequence[str], rates: Sequence[Rate]) -> dict[str, Rate]:
    pairs = zip(names, rates, strict=True)
    return dict(sorted(pairs, key=lambda pair: (pair[1].is_thin, pair[1].eer)))
