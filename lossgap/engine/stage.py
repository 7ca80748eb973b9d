"""The interface of a stage."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import Field

from lossgap.numerics.records import Record

SHORTEST_TASK, LONGEST_TASK = 0.25, 1.5  # seconds

Part = TypeVar("Part", bound=Record)
Output = TypeVar("Output", bound=Record)
Item = TypeVar("Item")
Value = TypeVar("Value")
Steps = Generator["Stage[Any, Any]", Any, Value]
"""Part of a workflow: it yields stages, is sent their outputs, and returns a value. Workflows are
replayed often, so they do no work outside their stages."""


class Cost(NamedTuple):
    """The size of a stage. Times are rough, on one core, and never change a result."""

    n_tasks: int
    seconds: float
    longest_task: float
    fits: int = 0
    predictions: int = 0
    """At most so many rows go to the caller's fitted model."""

    @classmethod
    def of_items(cls, count: int, seconds_each: float) -> "Cost":
        """The cost of equal items, dealt into tasks that are not too short."""
        n_tasks = math.ceil(count / math.ceil(SHORTEST_TASK / seconds_each))
        return cls(n_tasks, count * seconds_each, count * seconds_each / max(n_tasks, 1))

    @classmethod
    def total(cls, costs: Iterable["Cost"]) -> "Cost":
        n_tasks, seconds, longest, fits, predictions = zip(cls(0, 0, 0), *costs, strict=True)
        return cls(sum(n_tasks), sum(seconds), max(longest), sum(fits), sum(predictions))

    def items(self, task: int, count: int) -> slice:
        """A task's even share of so many items."""
        return slice(task * count // self.n_tasks, (task + 1) * count // self.n_tasks)


class FilePiece(NamedTuple):
    """A numbered piece of one of a job's files."""

    name: str
    number: int
    content: bytes


Write = Callable[[FilePiece], None]


class WithPieces(Record):
    """The part of a task that also writes. The pieces go to the job's files, and not with it."""

    pieces: list[FilePiece] = Field([], exclude=True)


class Stage(ABC, Generic[Part, Output]):
    """A step of an analysis: tasks that may run side by side, and a way to combine their parts.

    A stage is made from its inputs and the outputs of earlier stages, and is quick to make.
    """

    name: str
    part_type: type[Part]
    output_type: type[Output]
    cost: Cost
    sizes_later_stages: bool = False
    """It is quick, and until it has ended the forecast of later stages is too low."""

    @abstractmethod
    def run(self, task: int) -> Part:
        """Do one task. It must be a pure function of the stage and the task's number."""

    @abstractmethod
    def combine(self, parts: Iterable[Part]) -> Output:
        """Fold the parts, in order of task, into the output."""

    def task_seconds(self, task: int) -> float:
        """One task's part of the cost."""
        return self.cost.seconds / self.cost.n_tasks

    def placeholder(self) -> Output:
        """The output if there are no tasks. Until they end, it serves to forecast later stages."""
        return self.combine([])

    def release_memory(self) -> None:
        """Drop what is kept only in case this process runs the stage's next task too."""

    def request(self) -> Steps[Output]:
        """In a workflow, `yield from` this to have the stage run and get its output."""
        output: Output = yield self
        return output


class Values(Record, Generic[Value]):
    values: list[Value]


class ItemStage(Stage[Values[Value], Values[Value]], Generic[Item, Value]):
    """A stage that computes one value for each of some items, which take about equally long."""

    def __init__(self, items: Sequence[Item], seconds_each: float, fits_each: int = 0) -> None:
        self._items, self.output_type = items, self.part_type
        self.cost = Cost.of_items(len(items), seconds_each)._replace(fits=len(items) * fits_each)

    @abstractmethod
    def compute(self, item: Item) -> Value:
        """One item's value, as a pure function of the stage and the item."""

    def run(self, task: int) -> Values[Value]:
        items = self._items[self.cost.items(task, len(self._items))]
        return self.part_type(values=[self.compute(item) for item in items])

    def combine(self, parts: Iterable[Values[Value]]) -> Values[Value]:
        return self.output_type(values=[value for part in parts for value in part.values])

    def by_item(self) -> Steps[dict[Item, Value]]:
        """Like `request`, for each item's value. A stage that is only forecast has none."""
        return dict(zip(self._items, (yield from self.request()).values, strict=False))
