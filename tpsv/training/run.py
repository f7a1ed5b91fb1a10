"""What every stage of one training works with."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tpsv.corpus.problems import Problem
from tpsv.model.folder import Constants
from tpsv.parallel import Progress
from tpsv.text.language import Language
from tpsv.training.request import Request
from tpsv.training.workspace import Workspace


@dataclass(frozen=True)
class Pass:
    """One re-estimation of the phoneme HMMs.

    log_likelihood: the mean for a frame, under the models that the pass began with
    """

    number: int
    gaussians: int
    in_context: bool
    hours: float
    log_likelihood: float


@dataclass(frozen=True)
class TrainingRun:
    """`problems` and `passes` grow as it goes on."""

    request: Request
    workspace: Workspace
    language: Language
    progress: Progress
    show_pass: Callable[[Pass], None]
    problems: list[Problem]
    passes: list[Pass]

    def branch(self, name: str) -> "TrainingRun":
        """For another model of the same request, with stages of its own."""
        workspace = replace(self.workspace, folder=self.workspace.folder / name)
        workspace.model.mkdir(parents=True, exist_ok=True)
        return replace(self, workspace=workspace)

    @property
    def constants(self) -> Constants:
        return self.request.recipe.constants

    @property
    def seed(self) -> int:
        return self.request.recipe.seed
