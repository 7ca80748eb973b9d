"""The plan: where an analysis stands, and what it has left to do."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from lossgap.engine.stage import LONGEST_TASK, Cost, Stage, Steps, WithPieces, Write
from lossgap.numerics.allocation import keep_freed_memory
from lossgap.numerics.records import Record
from lossgap.numerics.threads import one_thread

Ending = TypeVar("Ending", covariant=True)


class Forecast(NamedTuple):
    """The work that is left. All but the first figure may change as stages end."""

    stage_tasks: int
    """The tasks of the current stage."""
    tasks: int
    """The tasks of all stages to come, with one for each stage to combine its parts."""
    fits: int
    seconds: float
    longest_task: float
    """With the time to read the table, which a slot's first task takes too."""
    predictions: int
    serial_seconds: float = 0
    """The part of `seconds` that no number of slots shortens: each stage's longest task."""

    def seconds_on(self, slots: int) -> float:
        """Graham's (1969) bound on the time that so many slots take."""
        return self.serial_seconds + (self.seconds - self.serial_seconds) / slots


class Workflow(Protocol[Ending]):
    """The stages of an analysis. It must survive pickling."""

    def stages(self) -> Steps[Ending]: ...

    @property
    def loading_seconds(self) -> float:
        """A rough time for a process to get ready for its first task."""


class Plan(Generic[Ending]):
    """A workflow after some stages have ended. Parts and outputs are JSON, so they can travel."""

    def __init__(
        self, workflow: Workflow[Ending], outputs: Sequence[str] = (), parsed: Sequence[Record] = ()
    ) -> None:
        """`parsed` are the first of the outputs, if an earlier plan has read them already."""
        self.workflow, self.outputs, self._parsed = workflow, tuple(outputs), list(parsed)
        self.stages: list[Stage[Any, Any]] = []
        """The current stage and those forecast to follow. A stage without tasks is passed over."""
        # The workflow is replayed: a stage that has ended is sent its stored output, and the
        # others a placeholder, so that the stages after them can be forecast.
        steps, ended, output = workflow.stages(), 0, None
        try:
            while True:
                stage = steps.send(output)
                if stage.cost.n_tasks and ended < len(outputs):
                    if ended == len(self._parsed):
                        self._parsed.append(stage.output_type.model_validate_json(outputs[ended]))
                    output, ended = self._parsed[ended], ended + 1
                else:
                    self.stages += [stage] if stage.cost.n_tasks else []
                    output = stage.placeholder()
        except StopIteration as end:
            self.ended: Ending | None = None if self.stages else end.value
            """What the workflow returns, once no stage is left."""

    @cached_property
    def forecast(self) -> Forecast:
        total = Cost.total(stage.cost for stage in self.stages)
        return Forecast(
            stage_tasks=self.stages[0].cost.n_tasks if self.stages else 0,
            tasks=total.n_tasks + len(self.stages),
            fits=total.fits,
            seconds=total.seconds,
            longest_task=self.workflow.loading_seconds + total.longest_task,
            predictions=total.predictions,
            serial_seconds=sum(stage.cost.longest_task for stage in self.stages),
        )

    def after_sizing_stages(self) -> "Plan[Ending]":
        """The plan once the first stages have shown how large the later ones are."""
        plan = self
        while plan.stages[0].sizes_later_stages:
            plan = plan._after_stage()
        return plan

    def after_brief_stages(self) -> "Plan[Ending]":
        """The plan once the next stages of one short task have ended. None is worth a message."""
        plan, left = self, LONGEST_TASK
        while plan.stages and (cost := plan.stages[0].cost).n_tasks == 1 and cost.seconds < left:
            if issubclass(plan.stages[0].part_type, WithPieces):
                break
            plan, left = plan._after_stage(), left - cost.seconds
        return plan

    def run(self, task: int, write: Write = lambda piece: None) -> str:
        """Do one task of the current stage, write any pieces of files, and return its part."""
        keep_freed_memory()
        with one_thread():
            part: Record = self.stages[0].run(task)
        for piece in part.pieces if isinstance(part, WithPieces) else ():
            write(piece)
        return part.model_dump_json()

    def advance(self, parts: Iterable[str]) -> "Plan[Ending]":
        """End the current stage with the parts of all its tasks, in order."""
        stage = self.stages[0]
        with one_thread():
            output = stage.combine(map(stage.part_type.model_validate_json, parts))
        return self.at([*self.outputs, output.model_dump_json()])

    def at(self, outputs: Sequence[str]) -> "Plan[Ending]":
        """The same job's plan after more stages, or fewer."""
        return Plan(self.workflow, outputs, self._parsed[: len(outputs)])

    def _after_stage(self) -> "Plan[Ending]":
        return self.advance(map(self.run, range(self.forecast.stage_tasks)))
