"""Where an evaluation's errors lie: in a few sentences, and by speaker."""

from collections import Counter
from collections.abc import Iterator

from tpsv.corpus.trials import Kind
from tpsv.evaluation.columns import EVERYONE
from tpsv.evaluation.metrics import Metrics
from tpsv.evaluation.results import Scores
from tpsv.reports.tables import Row, Table, figure

_SPEAKERS_SHOWN = 12
_MEANINGS = {
    Kind.TARGET_CORRECT: ("the claimed speaker", "the prompt", "accept"),
    Kind.IMPOSTOR_CORRECT: ("someone else", "the prompt", "reject"),
    Kind.IMPOSTOR_WRONG: ("someone else", "another sentence", "reject"),
    Kind.TARGET_WRONG: ("the claimed speaker", "another sentence: a replay", "reject"),
    Kind.TARGET_NEAR: ("the claimed speaker", "the prompt but for one word", "reject"),
    Kind.SPOOF: ("a clone of the claimed speaker", "the prompt", "reject"),
}
_WHAT = {
    Kind.TARGET_CORRECT: "genuine attempts",
    Kind.IMPOSTOR_CORRECT: "impostors",
    Kind.TARGET_WRONG: "replays",
    Kind.TARGET_NEAR: "answers with one wrong word",
    Kind.SPOOF: "spoofs",
}


def opening(metrics: Metrics) -> Iterator[str]:
    """How well voices are told apart, what the thresholds let in, and how words and spoofs fare."""
    everyone, kinds = metrics.groups[EVERYONE], metrics.groups[EVERYONE].kinds
    if failed := everyone.failed_to_enrol:
        who = f"{failed:,} of {everyone.speakers:,} speakers"
        yield f"{who} could not be enrolled, and their genuine trials count as errors."
    impostors = kinds.get(Kind.IMPOSTOR_CORRECT)
    if impostors and (own := impostors.deciding):
        limits = own.eer_ci95_percent
        sure = f" (95 % interval {limits[0]:.2f} to {limits[1]:.2f})" if limits else ""
        yield f"Speakers are told apart with an equal error rate of {own.eer_percent:.2f} %{sure}."
    else:
        yield "The speaker EER needs both genuine and impostor trials, and this list lacks one."

    def accepted(*chosen: Kind) -> str:
        shares = (
            (kinds[k].accepted_percent, kinds[k].trials, _WHAT[k]) for k in chosen if k in kinds
        )
        return " and ".join(f"{figure(share)} % of {n:,} {what}" for share, n, what in shares)

    if metrics.baseline:
        yield f"{metrics.baseline} has no threshold, so nothing is accepted or rejected."
    elif voices := accepted(Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT):
        yield f"At the thresholds, tpsv accepts {voices}."
    if metrics.text_threshold is None:
        yield "No words were checked, so a replay scores as well as a genuine attempt."
    elif words := accepted(Kind.TARGET_WRONG, Kind.TARGET_NEAR):
        yield f"With the right voice and the wrong words, it accepts {words}."
    else:
        yield "The list has no trials of the right voice with the wrong words."
    if metrics.spoofing and not metrics.baseline:
        yield f"It accepts {accepted(Kind.SPOOF)}."
    if metrics.spoofing and (sasv := metrics.spoofing.sasv):
        cost = figure(metrics.spoofing.min_a_dcf, 3)
        yield f"The SASV EER is {sasv.eer_percent:.2f} %, and the min a-DCF is {cost}."


def kind_table(metrics: Metrics) -> Table:
    kinds = metrics.groups[EVERYONE].kinds
    rows = [Row([kind.value, *meaning]) for kind, meaning in _MEANINGS.items() if kind in kinds]
    return Table(
        "The kinds of trial", ["kind", "who speaks", "says", "right decision"], rows, "", 4
    )


def speaker_table(scores: Scores) -> Table:
    trials = scores.trial_list.trials
    counts = Counter((trial.speaker, trial.kind) for trial in trials)
    errors = Counter(
        (trial.speaker, trial.kind)
        for trial, decision in zip(trials, scores.decision, strict=True)
        if (decision == "accept") != (trial.kind == Kind.TARGET_CORRECT)
    )
    kinds = [Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT, *{k for _, k in counts} & {Kind.SPOOF}]
    totals = Counter({name: sum(errors[name, kind] for kind in kinds) for name, _ in counts})
    rows = [
        Row([name, *(f"{errors[name, kind]:,} of {counts[name, kind]:,}" for kind in kinds)])
        for name, total in totals.most_common(_SPEAKERS_SHOWN)
        if total and not scores.baseline
    ]
    note = f"{len(+totals):,} of {len(totals):,} speakers have an error. These have the most."
    columns = ["claimed speaker", "genuine attempts refused"]
    columns += (f"{_WHAT[kind]} accepted" for kind in kinds[1:])
    return Table("Errors by speaker", columns, rows, note)
