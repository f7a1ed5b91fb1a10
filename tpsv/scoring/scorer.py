"""The interface of everything that compares an utterance with an enrolment."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypeVar

from tpsv.scoring.utterance import AlignedUtterance

Template = TypeVar("Template")

Measures: TypeAlias = dict[str, float]
"""Raw scores and conditions by name, for the calibration to weigh."""


class Scorer(Protocol[Template]):
    @property
    def name(self) -> str:
        """The key of its template in a voiceprint."""

    @property
    def template_type(self) -> type[Template]:
        """Made of numbers, arrays, dicts and dataclasses, so that a voiceprint can store it."""

    def enrol(self, takes: Sequence[AlignedUtterance]) -> Template: ...

    def measure(self, test: AlignedUtterance, template: Template) -> Measures: ...
