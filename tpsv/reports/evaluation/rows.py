"""The tables of an evaluation."""

from collections.abc import Iterator

from tpsv.corpus.trials import Kind
from tpsv.evaluation.bootstrap import EqualError
from tpsv.evaluation.columns import EVERYONE
from tpsv.evaluation.learning import LearningMetrics
from tpsv.evaluation.metrics import KindMetrics, Metrics, Separation
from tpsv.evaluation.second_answer import LoginMetrics
from tpsv.evaluation.spoofing import SpoofingMetrics, SystemMetrics
from tpsv.reports.tables import NO_FIGURE, Row, Table, figure, interval

# Furui and Matsui (1994), section 3.3.
_PAPER_ROW = Row(["Furui and Matsui", "with normalisation", "98.9", NO_FIGURE, "about 1/3"])


def metric_tables(metrics: Metrics) -> list[Table]:
    """Tables with no row are left out."""
    tables = [
        _baseline(metrics),
        _failed_enrolments(metrics),
        _errors(metrics),
        _decisions(metrics),
        *(_spoofing(metrics.spoofing) if metrics.spoofing else []),
        *([_logins(metrics.second_answer)] if metrics.second_answer else []),
        *([_learning(metrics.learning)] if metrics.learning else []),
        _reasons(metrics),
        _speakers(metrics),
        _posterior_errors(metrics),
        _comparison(metrics),
    ]
    return [table for table in tables if table.rows]


def main_tables(metrics: Metrics) -> list[Table]:
    """Those for the terminal."""
    details = _reasons(metrics), _speakers(metrics), _posterior_errors(metrics)
    return [table for table in metric_tables(metrics) if table not in details]


def _baseline(metrics: Metrics) -> Table:
    limits = {
        "words": "Not checked: a replay scores as well as a genuine trial.",
        "decisions": "None: the measure has no calibrated threshold.",
        "Cllr": "None: speaker_score is minus a distance, and no likelihood ratio.",
    }
    rows = [Row(limit) for limit in limits.items() if metrics.baseline]
    title = f"{metrics.baseline} is a text-independent baseline"
    return Table(title, ["left out", "why"], rows, text_columns=2)


def _by_kind_and_sex(metrics: Metrics) -> Iterator[tuple[str, bool, KindMetrics]]:
    """Yield each row's label, whether it is a detail, and its figures."""
    for kind, overall in metrics.groups[EVERYONE].kinds.items():
        yield kind.value, False, overall
        for name, group in metrics.groups.items():
            if name != EVERYONE and kind in group.kinds:
                yield name, True, group.kinds[kind]


def _errors(metrics: Metrics) -> Table:
    rows = [
        Row(
            [
                label,
                "" if detail else own.score.removesuffix("_score"),
                *_error_cells(own),
            ],
            detail,
        )
        for label, detail, figures in _by_kind_and_sex(metrics)
        if (own := figures.deciding)
    ]
    cost = metrics.detection_cost
    note = (
        "A missing score counts as the lowest. Intervals are bootstrapped over speakers. "
        f"minDCF has a target prior of {cost.target_prior:g}, and costs of {cost.miss_cost:g} "
        f"for a miss and {cost.false_accept_cost:g} for a false accept."
    )
    columns = ["kind", "score", "EER %", "95 % interval", "minDCF"]
    return Table(f"Errors against {Kind.TARGET_CORRECT}", columns, rows, note, text_columns=2)


def _error_cells(own: Separation) -> list[str]:
    return [figure(own.eer_percent), interval(own.eer_ci95_percent), figure(own.min_dcf, 3)]


def _posterior_errors(metrics: Metrics) -> Table:
    rows = [
        Row([label, *_error_cells(own)], detail)
        for label, detail, figures in _by_kind_and_sex(metrics)
        if (own := figures.posterior)
    ]
    note = "posterior_score is Furui and Matsui's one score for both voice and words."
    return Table("Errors of equation 1", ["kind", "EER %", "95 % interval", "minDCF"], rows, note)


def _decisions(metrics: Metrics) -> Table:
    rows = [
        Row(
            [
                label,
                *_acceptance_cells(figures),
                f"{figures.not_enrolled:,}",
                f"{figures.failed_to_acquire:,}",
            ],
            detail,
        )
        for label, detail, figures in _by_kind_and_sex(metrics)
    ]
    note = (
        f"Only {Kind.TARGET_CORRECT} should be accepted, and a retry is not. A trial that is "
        "not acquired got a retry or no score."
    )
    columns = ["kind", "trials", "accepted", "accepted %", "not enrolled", "not acquired"]
    if metrics.baseline:
        return Table("Trials", columns, rows, "A trial that is not acquired got no score.")
    return Table("Decisions at the thresholds", columns, rows, note)


def _spoofing(found: SpoofingMetrics) -> Iterator[Table]:
    def error_cells(own: EqualError | None) -> list[str]:
        return [figure(own.eer_percent), interval(own.ci95_percent)] if own else [NO_FIGURE] * 2

    rows = [
        Row(["SASV-EER %", "impostors and spoofs", *error_cells(found.sasv)]),
        Row(["SV-EER %", "impostors", *error_cells(found.sv)]),
        Row(["SPF-EER %", "spoofs", *error_cells(found.spf)]),
        Row(["min a-DCF", "impostors and spoofs", figure(found.min_a_dcf, 3), ""]),
        Row(["at ASVspoof 5's costs", "", figure(found.min_a_dcf_asvspoof5, 3), ""], detail=True),
    ]
    cost = found.cost
    note = (
        f"One score, {found.score}, stands for the whole decision. For genuine trials, "
        f"impostors and spoofs, a-DCF has priors of {cost.target_prior:g}, "
        f"{cost.impostor_prior:g} and {cost.spoof_prior:g}, and costs of {cost.miss_cost:g}, "
        f"{cost.impostor_cost:g} and {cost.spoof_cost:g}. Rejecting everything costs 1."
    )
    columns = ["figure", "against", "value", "95 % interval"]
    yield Table("Spoofing-aware verification", columns, rows, note, text_columns=2)
    rows = [
        Row([name, *_acceptance_cells(own), *error_cells(own.spf)])
        for name, own in found.systems.items()
    ]
    columns = ["system", "trials", "accepted", "accepted %", "EER %", "95 % interval"]
    note = "Each system's spoofs against all genuine trials, by the same score."
    yield Table("Spoofs by system", columns, rows, note)


def _acceptance_cells(own: KindMetrics | SystemMetrics) -> list[str]:
    accepted = NO_FIGURE if own.accepted is None else f"{own.accepted:,}"
    return [f"{own.trials:,}", accepted, figure(own.accepted_percent)]


def _learning(learning: LearningMetrics) -> Table:
    rows = [
        Row([name, f"{e.trials:,}", figure(e.accepted_before_percent), figure(e.accepted_percent)])
        for name, e in learning.effects.items()
    ]
    note = (
        f"Of {learning.confirmed:,} confirmed answers, {learning.learned:,} were learned. Their "
        "recordings are in no trial, and every other table is after learning."
    )
    columns = ["kind", "trials", "accepted before %", "after %"]
    return Table("Learning from confirmed answers", columns, rows, note)


def _logins(logins: LoginMetrics) -> Table:
    rows = []
    for kind in logins.groups[EVERYONE]:
        for name, group in logins.groups.items():
            if own := group.get(kind):
                accepted = own.accepted_percent, own.one_answer_percent, own.matched_percent
                cells = [f"{own.logins:,}", *map(figure, (own.asked_twice_percent, *accepted))]
                rows.append(
                    Row([kind.value if name == EVERYONE else name, *cells], name != EVERYONE)
                )
    note = (
        "A login is a trial, followed if it is unsure by another in which the same person claims "
        "the same speaker. The last two columns accept by one answer alone: at the threshold, and "
        f"at {figure(logins.matched_threshold)}, which lets in as many impostors as logins do."
    )
    if logins.failure_ratio is not None:
        note += f" Genuine logins fail {figure(logins.failure_ratio)} times as often as at that."
    if Kind.SPOOF in logins.groups[EVERYONE]:
        note += " A spoof is followed by another of the same system."
    columns = ["kind", "logins", "asked twice %", "accepted %", "one answer %", "matched %"]
    return Table("Logins with a second answer", columns, rows, note)


def _reasons(metrics: Metrics) -> Table:
    kinds = metrics.groups[EVERYONE].kinds
    reasons = dict.fromkeys(reason for figures in kinds.values() for reason in figures.reasons)
    rows = [
        Row([reason, *(f"{figures.reasons.get(reason, 0):,}" for figures in kinds.values())])
        for reason in reasons
    ]
    return Table("Reasons", ["reason", *(kind.replace("-", " ") for kind in kinds)], rows)


def _speakers(metrics: Metrics) -> Table:
    rows = []
    for name, group in metrics.groups.items():
        fit = group.calibration
        costs = (
            [figure(fit.cllr_bits, 3), figure(fit.min_cllr_bits, 3), f"{fit.trials_left_out:,}"]
            if fit
            else [NO_FIGURE] * 3
        )
        counts = [f"{group.speakers:,}", f"{group.failed_to_enrol:,}"]
        rows.append(Row([name, *counts, *costs], detail=name != EVERYONE))
    note = (
        f"Cllr, in bits, is that of speaker_score over {Kind.TARGET_CORRECT} against "
        f"{Kind.IMPOSTOR_CORRECT}. It leaves out trials with no score."
    )
    columns = ["sex", "speakers", "failed to enrol", "Cllr", "min Cllr", "trials left out"]
    return Table("Speakers and calibration", columns, rows, note)


def _failed_enrolments(metrics: Metrics) -> Table:
    rows = [Row(failure) for failure in metrics.failed_enrolments.items()]
    everyone = metrics.groups[EVERYONE]
    title = f"{everyone.failed_to_enrol:,} of {everyone.speakers:,} speakers could not be enrolled"
    note = (
        "All their trials get the lowest score, so the genuine ones count as errors below. "
        "The count is of speakers whom a trial claims."
    )
    return Table(title, ["speaker", "cause"], rows, note, text_columns=2)


def _comparison(metrics: Metrics) -> Table:
    rows = [
        Row(
            [
                method.adaptation,
                method.normalisation,
                figure(method.verification_rate_percent),
                interval(method.verification_rate_ci95_percent),
                figure(method.error_ratio),
            ]
        )
        for method in metrics.compared
    ]
    note = (
        f"The rate is 100 less the EER of {Kind.TARGET_CORRECT} against {Kind.IMPOSTOR_CORRECT} "
        f"and {Kind.TARGET_WRONG}, weighted equally; it needs all three. The error ratio is to "
        "the same adaptation with no normalisation. Equation 1 is the a posteriori row, and both "
        "GMMs approximate it. The paper's own GMM is the registered speakers'. The corpora differ: "
        "it had 15 customers and 15 impostors, in five sessions over ten months."
    )
    columns = ["adaptation", "normalisation", "rate %", "95 % interval", "error ratio"]
    rows = [*rows, _PAPER_ROW] if rows else []
    return Table("Speaker-and-text verification rate", columns, rows, note, text_columns=2)
