"""The figures of whole logins, which may take two answers. They are part of metrics.json."""

from dataclasses import dataclass

import numpy as np

from tpsv.corpus.trials import Kind, TrialList
from tpsv.decision.unsure import Unsure
from tpsv.errors import TpsvError
from tpsv.evaluation.columns import EVERYONE, trial_columns
from tpsv.evaluation.logins import Logins, Margins, Pairs, pair_trials
from tpsv.units import Mask

LOGIN_KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)
"""The kinds that a range is fitted to and judged by. Logins of spoofs are only reported."""


@dataclass(frozen=True)
class LoginRates:
    """`logins` counts the trials that have another to follow them."""

    logins: int
    asked_twice_percent: float
    accepted_percent: float
    one_answer_percent: float
    """Accepted by the first answer alone, at the speaker threshold."""
    matched_percent: float
    """The same, at `matched_threshold`."""


@dataclass(frozen=True)
class LoginMetrics:
    unsure: Unsure
    matched_threshold: float
    """The lowest at which one answer lets in no more of the list's impostors than logins do."""
    failure_ratio: float | None
    """Genuine logins that fail, over those that one answer fails at `matched_threshold`."""
    groups: dict[str, dict[Kind, LoginRates]]


def login_pairs(trial_list: TrialList, among: Mask | None = None) -> dict[Kind, Pairs]:
    """A kind with no pair has no entry.

    Impostors are paired only if the list says who they are, and spoofs within one system.
    """
    columns, trials = trial_columns(trial_list), trial_list.trials
    usable = np.zeros(len(trials), bool)
    # A recording that is listed twice must not follow itself.
    usable[list({(t.speaker, t.path, t.kind): n for n, t in enumerate(trials)}.values())] = True
    usable &= [t.kind != Kind.IMPOSTOR_CORRECT or t.path in trial_list.speaker_of for t in trials]
    if among is not None:
        usable &= among
    sources = dict.fromkeys(LOGIN_KINDS, columns.spoken_by) | {Kind.SPOOF: columns.system}
    paired = {
        kind: pair_trials(usable & columns.kinds[kind], columns.claimed, source)
        for kind, source in sources.items()
        if kind in columns.kinds
    }
    return {kind: pairs for kind, pairs in paired.items() if len(pairs.first)}


def check_logins(trial_list: TrialList, unsure: Unsure) -> None:
    """Raise unless logins can be measured, before the time is spent on scoring."""
    if not unsure:
        raise TpsvError(
            "bad_request",
            "This model and config never ask for a second answer. Leave out --second-answer.",
        )
    if missing := [kind for kind in LOGIN_KINDS if kind not in login_pairs(trial_list)]:
        raise TpsvError(
            "bad_trial_list",
            f"--second-answer needs two {missing[0]} trials in which one person claims one "
            "speaker, and the list has none. Add some, and name who speaks in corpus.tsv.",
        )


def measure_logins(
    trial_list: TrialList, margins: Margins, threshold: float, unsure: Unsure
) -> LoginMetrics:
    """The list must pass `check_logins`."""
    logins = {
        group: {kind: p.logins(*margins) for kind, p in login_pairs(trial_list, own).items()}
        for group, own in trial_columns(trial_list).groups.items()
    }
    genuine, impostors = (logins[EVERYONE][kind] for kind in LOGIN_KINDS)
    matched = _matched_margin(impostors, impostors.accepted(unsure))
    failed = genuine.share(genuine.alone < matched)
    return LoginMetrics(
        unsure,
        threshold + matched,
        genuine.share(~genuine.passes(unsure)) / failed if failed else None,
        {
            group: {kind: _rates(each, unsure, matched) for kind, each in own.items()}
            for group, own in logins.items()
        },
    )


def _matched_margin(impostors: Logins, rate: float) -> float:
    """Zero if no impostor is left to keep out."""
    falling = np.argsort(-impostors.alone)
    is_too_many = np.cumsum(impostors.weights[falling]) / impostors.count > rate + 1e-9
    best_refused = impostors.alone[falling][is_too_many].max(initial=-np.inf)
    return float(np.nextafter(best_refused, np.inf)) if np.isfinite(best_refused) else 0.0


def _rates(logins: Logins, unsure: Unsure, matched: float) -> LoginRates:
    return LoginRates(
        logins.count,
        100 * logins.asked(unsure),
        100 * logins.accepted(unsure),
        100 * logins.accepted(Unsure()),
        100 * logins.share(logins.alone >= matched),
    )
