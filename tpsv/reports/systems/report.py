"""What `tpsv compare` writes and prints."""

from collections.abc import Iterator, Sequence

from tpsv.evaluation.bootstrap import RESAMPLES
from tpsv.evaluation.systems import Compared, System
from tpsv.reports.det import DET_NOTE, Line, det_plot
from tpsv.reports.page import Gallery, Prose, Section
from tpsv.reports.plots import BLUE, GREEN, INK, ORANGE, PURPLE, RED
from tpsv.reports.study import Sheet, StudyReport
from tpsv.reports.tables import Row, Table, figure, in_words, interval

_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, RED, INK)


def systems_report(found: Compared) -> StudyReport:
    ranked = sorted(found.systems, key=lambda each: each.eer_percent)
    lines = [Line(s.name, colour, s.curve) for s, colour in zip(ranked, _COLOURS, strict=False)]
    systems = [
        Row(
            [
                s.name,
                figure(s.eer_percent),
                interval(s.ci95_percent),
                figure(s.min_dcf, 3),
                f"{s.unscored:,}",
            ]
        )
        for s in ranked
    ]
    differences = [
        Row(
            [
                f"{d.first} less {d.second}",
                figure(d.points),
                interval(d.ci95_points),
                figure(d.p_value, 3),
            ]
        )
        for d in found.differences
    ]
    note = (
        f"Speakers are drawn with replacement {RESAMPLES:,} times, the same for every system. "
        "The p-values are two-sided, and not corrected for several comparisons."
    )
    sections: list[Section] = [
        Prose([*_finding(found, ranked)]),
        Gallery("DET curves", [det_plot(f"{found.kind} against target-correct", lines)], DET_NOTE),
        Table(
            "Systems",
            ["system", "EER %", "95 % interval", "minDCF", "unscored"],
            systems,
            "The best comes first. A missing score counts as the lowest.",
        ),
        Table("Differences in EER", ["systems", "points", "95 % interval", "p"], differences, note),
    ]
    facts = {"genuine trials": f"{found.genuine:,}", f"{found.kind} trials": f"{found.false:,}"}
    return StudyReport("Systems compared", facts, sections, _sheets(found))


def _finding(found: Compared, ranked: Sequence[System]) -> Iterator[str]:
    """Which system is best, and whether its lead may be chance."""
    best = ranked[0]
    tied = [each.name for each in ranked if each.eer_percent == best.eer_percent]
    eer = f"an EER of {best.eer_percent:.2f} %"
    if len(tied) > 1:
        yield f"No one system is best: {in_words(tied)} share {eer}."
    else:
        yield f"The best of the {len(ranked)} systems is {best.name}, with {eer}."
    behind = [each for each in ranked if each.name not in tied]
    if not behind:
        return
    limits = {each.name: _lead(found, best.name, each.name) for each in behind}
    unsure = [name for name, own in limits.items() if not own or own[0] <= 0]
    second = behind[0].name
    lead = f"The lead over {second} is {behind[0].eer_percent - best.eer_percent:.2f} points"
    if own := limits[second]:
        meaning = "may be chance" if second in unsure else "is more than chance explains"
        yield f"{lead}, and {meaning}: its 95 % interval is {own[0]:.2f} to {own[1]:.2f}."
    else:
        yield f"{lead}, and these trials give it no interval."
    if others := [name for name in unsure if name != second]:
        yield f"The lead over {in_words(others)} may be chance."
    if limits.keys() - {second, *unsure}:
        yield "The lead over each of the rest is more than chance explains."


def _lead(found: Compared, best: str, other: str) -> tuple[float, float] | None:
    """The interval of the other's EER less the best one's."""
    [pair] = (each for each in found.differences if {each.first, each.second} == {best, other})
    limits = pair.ci95_points
    return (0 - limits[1], 0 - limits[0]) if limits and pair.first == best else limits


def _sheets(found: Compared) -> list[Sheet]:
    systems = [
        [s.name, s.eer_percent, *(s.ci95_percent or (None, None)), s.min_dcf, s.unscored]
        for s in found.systems
    ]
    differences = [
        [d.first, d.second, d.points, *(d.ci95_points or (None, None)), d.p_value]
        for d in found.differences
    ]
    limits = "bootstrap_low", "bootstrap_high"
    return [
        Sheet("systems.tsv", ["system", "eer", *limits, "min_dcf", "unscored"], systems),
        Sheet("differences.tsv", ["first", "second", "difference", *limits, "p"], differences),
    ]
