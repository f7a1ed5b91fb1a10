"""What scoring a trial list yields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from tpsv.baselines.covariance import Measure
from tpsv.corpus.trials import TrialList
from tpsv.decision.evidence import Gate
from tpsv.evaluation.learning import LearningMetrics
from tpsv.evaluation.second_answer import LoginMetrics
from tpsv.units import Floats

POSTERIOR = "posterior_score"
MARGIN = "margin"
"""The column of `rule.margin`: one score for the whole decision, which accepts from zero up."""
NOT_ENROLLED = "not_enrolled"
"""The reason of a trial whose claimed speaker could not be enrolled."""
NO_NORMALISATION = "none"
"""The normalisation in `Scores.compared` against which the others are judged."""


@dataclass(frozen=True)
class ScoredTrial:
    """A row of scores.tsv, where new columns go last. A score that could not be had is NaN."""

    speaker: str
    audio: str
    prompt: str
    kind: str
    speaker_score: float
    text_score: float
    posterior_score: float
    decision: str
    reason: str
    clone_score: float
    margin: float
    system: str
    trial: int
    """The row's number, from 1, by which `tpsv explain` knows it."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Columns, with one entry for each of `trial_list.trials`. NaN where no score could be had."""

    trial_list: TrialList
    columns: Mapping[str, Floats]
    """The scores that the method gives at all, by their names in `ScoredTrial`."""
    decision: Sequence[str]
    """Each is "accept", "reject" or "retry"; for a `baseline`, "none"."""
    reason: Sequence[str]
    thresholds: Mapping[Gate, float]
    """Those of the gates that were applied."""
    failed_enrolments: Mapping[str, str]
    """Why each of these speakers could not be enrolled. Their trials' reason is `NOT_ENROLLED`."""
    model: str
    degradation: str | None
    compared: Mapping[tuple[str, str], Floats]
    """For each (adaptation, normalisation), one score a trial for voice and words together."""
    baseline: Measure | None = None
    """The measure behind `speaker_score`, which is then no likelihood ratio, and the only score."""
    logins: LoginMetrics | None = None
    learning: LearningMetrics | None = None
    strict: bool = False

    def column(self, name: str) -> Floats:
        return self.columns.get(name, np.full(len(self.reason), np.nan))

    @property
    def speaker_score(self) -> Floats:
        return self.column("speaker_score")

    @property
    def text_score(self) -> Floats:
        return self.column("text_score")

    @property
    def clone_score(self) -> Floats:
        return self.column("clone_score")

    @property
    def posterior_score(self) -> Floats:
        return self.column(POSTERIOR)

    def rows(self) -> Iterator[ScoredTrial]:
        names = (field.name for field in fields(ScoredTrial) if field.type is float)
        columns = {name: self.column(name).tolist() for name in names}
        for place, trial in enumerate(self.trial_list.trials):
            yield ScoredTrial(
                trial.speaker,
                trial.audio,
                trial.prompt,
                trial.kind.value,
                decision=self.decision[place],
                reason=self.reason[place],
                system=trial.system,
                trial=place + 1,
                **{name: column[place] for name, column in columns.items()},
            )
