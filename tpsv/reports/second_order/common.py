"""What the reports of the duration and content studies share."""

from collections.abc import Iterator, Mapping, Sequence

from tpsv.baselines.covariance import Measure
from tpsv.reports.study import corpus_facts, rounded
from tpsv.studies.second_order import paper
from tpsv.studies.second_order.content import ContentStudy
from tpsv.studies.second_order.duration import DurationStudy
from tpsv.studies.second_order.identification import Accuracy

CORPORA_DIFFER = f"The corpora differ: the paper had {paper.CORPUS}."
ACCURACY_COLUMNS = (
    "tests",
    "speakers",
    "i_percent",
    "m_percent",
    "bootstrap_low",
    "bootstrap_high",
)
SPEAKER_COLUMNS = ("measure", "speaker", "tests", "right")


def study_facts(study: DurationStudy | ContentStudy) -> dict[str, str]:
    design, speakers, skipped = study.design, study.speakers, len(study.problems)
    return corpus_facts(
        study.corpus, speakers, design.sessions, design.degrade, design.seed, skipped
    )


def accuracy_cells(accuracy: Accuracy) -> list[object]:
    figures = accuracy.overall_percent, accuracy.speaker_mean_percent, *accuracy.ci95_percent
    return [accuracy.count, int((accuracy.tests > 0).sum()), *map(rounded, figures)]


def speaker_cells(
    speakers: Sequence[str], accuracies: Mapping[Measure, Accuracy]
) -> Iterator[list[object]]:
    for measure, accuracy in accuracies.items():
        for row in zip(speakers, accuracy.tests.tolist(), accuracy.right.tolist(), strict=True):
            yield [measure.value, *row]
