"""What `tpsv phonemes` writes and prints."""

from collections.abc import Callable
from pathlib import Path

import rich.table

from tpsv.reports.page import Gallery
from tpsv.reports.ranking import rows
from tpsv.reports.ranking.plots import check_plots, overview_plots
from tpsv.reports.ranking.sheets import ranking_sheets
from tpsv.reports.study import StudyReport, corpus_facts
from tpsv.reports.tables import Table, for_terminal
from tpsv.studies.ranking.study import Ranking


def write_ranking(ranking: Ranking, folder: Path) -> None:
    has_paper = ranking.groups or ranking.paper
    sections: list[Table | Gallery] = [
        Gallery("The ranking", overview_plots(ranking), rows.CORPORA_DIFFER if has_paper else ""),
        *_if_grouped(ranking, rows.group_table),
        rows.phoneme_table(ranking),
        rows.check_table(ranking),
    ]
    if plots := check_plots(ranking):
        sections.append(Gallery("The checks, phoneme by phoneme", plots))
    sections += [*_if_grouped(ranking, rows.vowel_table), rows.speaker_table(ranking)]
    title = "Which phonemes tell speakers apart"
    StudyReport(title, _facts(ranking), sections, [*ranking_sheets(ranking)]).write(folder)


def ranking_tables(ranking: Ranking) -> list[rich.table.Table]:
    tables = [
        rows.phoneme_table(ranking),
        *_if_grouped(ranking, rows.group_table),
        rows.check_table(ranking),
        *_if_grouped(ranking, rows.vowel_table),
    ]
    return [*map(for_terminal, tables)]


def _if_grouped(ranking: Ranking, make: Callable[[Ranking], Table]) -> list[Table]:
    return [make(ranking)] if ranking.groups else []


def _facts(ranking: Ranking) -> dict[str, str]:
    numbers = {number for trials in ranking.all_trials for number in trials.speakers}
    speakers = [ranking.speakers[number] for number in sorted(numbers)]
    design = (ranking.sessions.value, ranking.degrade, ranking.seed)
    facts = corpus_facts(ranking.corpus.path, speakers, *design, len(ranking.skipped))
    return facts | {"method": ranking.method.value, "band": ranking.band.value}
