"""The interface of a stage."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from lossgap.inference.estimates import Record

SHORTEST_TASK, LONGEST_TASK = 0.25, 2.0  # seconds

Part = TypeVar("Part", bound=Record)
Output = TypeVar("Output", bound=Record)


class Cost(NamedTuple):
    """The size of a stage. Times are rough, on one core, and never change a result."""

    n_tasks: int
    seconds: float
    longest_task: float
    fits: int = 0

    @classmethod
    def of_items(cls, count: int, seconds_each: float) -> "Cost":
        """The cost of equal items, dealt into tasks that are not too short."""
        n_tasks = math.ceil(count / math.ceil(SHORTEST_TASK / seconds_each))
        return cls(n_tasks, count * seconds_each, count * seconds_each / max(n_tasks, 1))

    def items(self, task: int, count: int) -> slice:
        """A task's even share of so many items."""
        return slice(task * count // self.n_tasks, (task + 1) * count // self.n_tasks)


class Stage(ABC, Generic[Part, Output]):
    """A step of an analysis: tasks that may run side by side, and a way to combine their parts.

    A stage is made from the study and the outputs of earlier stages, and is quick to make.
    """

    name: str
    part_type: type[Part]
    output_type: type[Output]
    cost: Cost

    @abstractmethod
    def run(self, task: int) -> Part:
        """Do one task. It must be a pure function of the stage and the task's number."""

    @abstractmethod
    def combine(self, parts: Iterable[Part]) -> Output:
        """Fold the parts, in order of task, into the output."""

    def placeholder(self) -> Output:
        """The output if there are no tasks. Until they end, it serves to forecast later stages."""
        return self.combine([])

    def release_memory(self) -> None:
        """Drop what is kept only in case this process runs the stage's next task too."""

    def output(self) -> Generator["Stage[Any, Any]", Any, Output]:
        """In a workflow, `yield from` this to have the stage run."""
        output: Output = yield self
        return output
