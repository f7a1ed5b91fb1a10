"""The verifier and its store, which each of the service's processes opens for itself."""

from dataclasses import dataclass, field
from pathlib import Path

from tpsv.login.challenges import Challenges
from tpsv.operations.stepwise import Enrolments
from tpsv.store.encryption.key_file import KeyPlace
from tpsv.verifier import Verifier


@dataclass(frozen=True)
class Settings:
    """The arguments of `Verifier`, in a form that a worker can be sent."""

    store: str | None = field(default=None, repr=False)
    key_file: KeyPlace | None = None
    model: Path | None = None
    config: Path | None = None
    far: float | None = None
    lexicons: tuple[Path, ...] = ()
    language: str | None = None


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.verifier = Verifier(**vars(settings))
        self.store = self.verifier.store
        self.challenges = Challenges(self.verifier.answers)
        self.enrolments = Enrolments(self.verifier)

    def close(self) -> None:
        self.verifier.close()
