"""The local runner, which does a plan's tasks in this process or in a pool of its own."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from lossgap.engine.plan import Ending, Plan, Workflow
from lossgap.engine.stage import FilePiece, Write
from lossgap.numerics.threads import ONE_THREAD

WORTH_PROCESSES = 3  # seconds of work; below that, starting them costs more than they save

Progress = Callable[[int, int], None]
"""Takes the number of tasks that are done, and their expected total."""

Done = tuple[str, list[FilePiece]]
"""A task's part, and what it has written."""

_child_plan: list[Plan[Any]] = []


def run_locally(
    workflow: Workflow[Ending],
    workers: int = 1,
    on_progress: Progress | None = None,
    write: Write = lambda piece: None,
) -> Ending:
    """Run every stage. The numbers do not depend on `workers`."""
    plan, done = Plan(workflow), 0

    def counted(parts: Iterable[Done], total: int) -> Iterator[str]:
        nonlocal done
        for part, pieces in parts:
            for piece in pieces:
                write(piece)
            done += 1
            if on_progress:
                on_progress(done, total)
            yield part

    with _executor(plan, workers) as run_stage:
        while plan.ended is None:
            plan = plan.advance(
                counted(run_stage(plan), done + plan.forecast.tasks - len(plan.stages))
            )
    return plan.ended


@contextmanager
def _executor(first: Plan[Any], workers: int) -> Iterator[Callable[[Plan[Any]], Iterable[Done]]]:
    """A function from a plan to the parts of its current stage."""
    if workers == 1 or first.forecast.seconds < WORTH_PROCESSES:
        yield lambda plan: map(partial(_do, plan), range(plan.forecast.stage_tasks))
        return
    # Unlike the standard library's pool, it needs no guard in the caller's script.
    from loky import ProcessPoolExecutor

    count = min(workers, first.forecast.tasks)
    pool = ProcessPoolExecutor(
        count, initializer=_start, initargs=(first.workflow,), env=ONE_THREAD
    )
    try:
        yield lambda plan: pool.map(partial(_run, plan.outputs), range(plan.forecast.stage_tasks))
    finally:
        pool.shutdown(kill_workers=True)


def _start(workflow: Workflow[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    _child_plan.append(Plan(workflow))


def _run(outputs: tuple[str, ...], task: int) -> Done:
    if _child_plan[0].outputs != outputs:
        _child_plan[0] = _child_plan[0].at(outputs)
    return _do(_child_plan[0], task)


def _do(plan: Plan[Any], task: int) -> Done:
    pieces: list[FilePiece] = []
    return plan.run(task, pieces.append), pieces
