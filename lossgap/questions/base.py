"""The interface of a question."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from lossgap.engine.measurement import Measurement
from lossgap.engine.stage import Steps
from lossgap.questions.result import JobFacts
from lossgap.tables.io.coding import Coding
from lossgap.tables.target import Target

SoFar = TypeVar("SoFar", bound=JobFacts, contravariant=True)


@dataclass(frozen=True)
class Labels:
    """The user's own names and units for what the engine knows by position."""

    target_name: str
    target: Target
    codings: Sequence[Coding]
    segments: Sequence[str]

    @cached_property
    def columns(self) -> list[str]:
        return [coding.column.name for coding in self.codings]

    @property
    def causes(self) -> Sequence[str | None]:
        """Only competing risks have any."""
        return self.target.labels if self.target.task == "competing_risks" else (None,)


class Question(ABC, Generic[SoFar]):
    """Something that a job answers. It keeps what its stages and measurements have found.

    The workflow goes through these methods in order, each for all questions. A question that the
    spec does not ask has stages without tasks.
    """

    needs_outcome: bool = True
    """Otherwise it is also asked of a fitted model without a target."""
    waits_for_first_round: bool = False
    """Its later measurements depend on first ones. If no question waits, both rounds are one."""

    def prepare(self) -> Steps[None]:
        """The stages of its own."""
        yield from ()

    def first_measurements(self) -> Sequence[Measurement[Any]]:
        return []

    def later_measurements(self) -> Sequence[Measurement[Any]]:
        return []

    def finish(self) -> Steps[None]:
        """The stages of its own that depend on the measurements."""
        yield from ()

    @abstractmethod
    def answer(self, result: SoFar) -> Mapping[str, object]:
        """The fields that it adds to the result, or changes there."""
