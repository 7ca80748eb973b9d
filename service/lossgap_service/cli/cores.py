"""Run a plan's units on all cores of this machine, without Redis."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import pairwise

from lossgap.plan import Output, Plan, plan_for
from lossgap.run import run_in_turn
from lossgap.spec import Spec
from lossgap_service.cli.exits import stop
from lossgap_worker.settings import ONE_THREAD, WorkerSettings

WORTH_PROCESSES = 3  # seconds of work; below that, starting them costs more than they save

_plans: list[Plan] = []


def run_on_all_cores(
    plan: Plan, data: bytes, spec: Spec, show: Callable[[int, int], None]
) -> Output:
    cores = min(WorkerSettings().workers, plan.units)
    if cores == 1 or plan.seconds < WORTH_PROCESSES:
        return run_in_turn(plan, show)
    os.environ.update(ONE_THREAD)
    outputs: list[Output] = []
    spawn = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(cores, spawn, _start_child, (data, spec.model_dump_json()))
    try:
        for start, end in pairwise(plan.stages):
            for output in pool.map(partial(_run, earlier=outputs[:start]), range(start, end)):
                outputs.append(output)
                show(len(outputs), plan.units)
    except BrokenProcessPool:
        stop("a process died, most likely for lack of memory. Try LOSSGAP_WORKERS=1.")
    finally:
        for child in multiprocessing.active_children():
            child.terminate()
        pool.shutdown(cancel_futures=True)
    return plan.run(plan.units - 1, outputs)


def _start_child(data: bytes, spec: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    _plans.append(plan_for(data, Spec.model_validate_json(spec)))


def _run(unit: int, earlier: list[Output]) -> Output:
    return _plans[0].run(unit, earlier)
