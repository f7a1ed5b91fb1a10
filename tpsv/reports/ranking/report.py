"""What `tpsv phonemes` writes and prints."""

from collections.abc import Iterator, Sequence

from tpsv.reports.page import Gallery, Prose, Section
from tpsv.reports.ranking import rows
from tpsv.reports.ranking.plots import check_plots, overview_plots
from tpsv.reports.ranking.sheets import ranking_sheets
from tpsv.reports.study import StudyReport, corpus_facts
from tpsv.reports.tables import in_words
from tpsv.studies.ranking.study import Ranking
from tpsv.studies.ranking.trials import MIN_TESTS, Rate

_PHONEMES_NAMED = 3


def ranking_report(ranking: Ranking) -> StudyReport:
    phonemes, checks = rows.phoneme_table(ranking), rows.check_table(ranking)
    groups = [rows.group_table(ranking)] if ranking.groups else []
    vowels = [rows.vowel_table(ranking)] if ranking.groups else []
    note = rows.CORPORA_DIFFER if ranking.groups or ranking.paper else ""
    sections: list[Section] = [Prose([*finding(ranking)])]
    sections.append(Gallery("The ranking", overview_plots(ranking), note))
    parts = [rows.part_table(ranking)] if ranking.parts else []
    sections += [*groups, phonemes, checks, *parts]
    if plots := check_plots(ranking):
        sections.append(Gallery("The checks, phoneme by phoneme", plots))
    sections += [*vowels, rows.speaker_table(ranking)]
    title, sheets = "Which phonemes tell speakers apart", [*ranking_sheets(ranking)]
    summary = [phonemes, *groups, checks, *parts, *vowels]
    return StudyReport(title, _facts(ranking), sections, sheets, summary=summary)


def finding(ranking: Ranking) -> Iterator[str]:
    """The best and worst groups and phonemes, among those with enough tests."""
    groups = [each for each in ranking.groups.items() if not each[1].is_thin]
    phonemes = [each for each in ranking.phonemes.items() if not each[1].is_thin]
    if len(groups) > 1:
        (best, own), (second, other), (worst, poorest) = groups[0], groups[1], groups[-1]
        yield (
            f"The {best} tell speakers apart best, with an EER of {own.eer:.1f} %, and the "
            f"{worst} worst, with {poorest.eer:.1f} %."
        )
        if not (own.bootstrap and other.bootstrap and own.bootstrap[1] < other.bootstrap[0]):
            yield f"The 95 % limits do not set the {best} apart from the {second}, which come next."
    if count := min(_PHONEMES_NAMED, len(phonemes) // 2):
        yield f"Of single phonemes, the EER is lowest for {_with_eers(phonemes[:count])}."
        yield f"It is highest for {_with_eers(phonemes[::-1][:count])}."
    else:
        yield f"No two phonemes have the {MIN_TESTS} tests that a rank needs. Give more recordings."
    if ranking.against_paper and (agreement := ranking.against_paper.rank_correlation) is not None:
        yield f"The order has a rank correlation of {agreement:.2f} with Eatock and Mason's."


def _with_eers(rates: Sequence[tuple[str, Rate]]) -> str:
    return in_words([f"{name} ({rate.eer:.1f} %)" for name, rate in rates])


def _facts(ranking: Ranking) -> dict[str, str]:
    numbers = {number for trials in ranking.all_trials for number in trials.speakers}
    speakers = [ranking.speakers[number] for number in sorted(numbers)]
    facts = corpus_facts(ranking.corpus.path, speakers, ranking.design, ranking.skipped)
    return facts | {"method": ranking.method.value, "band": ranking.band.value}
