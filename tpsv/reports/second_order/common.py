"""What the reports of the duration and content studies share."""

from collections.abc import Iterable, Mapping, Sequence

from tpsv.baselines.covariance import Measure
from tpsv.reports.study import Sheet, rounded
from tpsv.studies.second_order import paper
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


def accuracy_cells(accuracy: Accuracy) -> list[object]:
    figures = accuracy.overall_percent, accuracy.speaker_mean_percent, *accuracy.ci95_percent
    return [accuracy.count, int((accuracy.tests > 0).sum()), *map(rounded, figures)]


def speaker_sheet(
    keys: Sequence[str],
    speakers: Sequence[str],
    results: Iterable[tuple[Sequence[object], Mapping[Measure, Accuracy]]],
) -> Sheet:
    """Each result is its cells for the columns `keys`, and its accuracies."""
    rows = [
        [*key, measure.value, *row]
        for key, accuracies in results
        for measure, accuracy in accuracies.items()
        for row in zip(speakers, accuracy.tests.tolist(), accuracy.right.tolist(), strict=True)
    ]
    return Sheet("speakers.tsv", [*keys, "measure", "speaker", "tests", "right"], rows)
