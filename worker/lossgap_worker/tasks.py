"""The one Celery task. It runs in a child process of the worker."""

import logging
import signal
import time
from contextlib import suppress
from functools import cache
from typing import Any

from billiard.exceptions import WorkerLostError
from billiard.util import get_logger
from celery import Task, shared_task, signals
from celery.worker.request import Request
from redis import RedisError

from lossgap.errors import InputError
from lossgap.plan import Plan, plan_for
from lossgap_worker.interrupting import SIGNAL, Interrupted, interruptible
from lossgap_worker.jobs import Store
from lossgap_worker.jobs.models import RefusedError
from lossgap_worker.jobs.queue import TASK
from lossgap_worker.jobs.units import Attempt, Claim
from lossgap_worker.logs import configure_logging, fields
from lossgap_worker.settings import MB, WorkerSettings

CACHED_BYTES = 300 * MB
CACHED_JOBS = 32

log = logging.getLogger(__name__)
_plans: dict[str, Plan] = {}


@cache
def store() -> Store:
    """A spawned child inherits nothing but the environment."""
    return Store(WorkerSettings())


@signals.setup_logging.connect
def _use_our_logging(**_: Any) -> None:
    configure_logging(store().settings.log_level)
    get_logger().propagate = True  # the pool would otherwise print its own lines


@signals.worker_process_init.connect
def _start_child(**_: Any) -> None:
    signal.signal(SIGNAL, signal.SIG_IGN)
    load_learners()


def load_learners() -> None:
    """Import, and the first time compile, before any job has to wait for it."""
    import scipy.optimize  # noqa: F401

    import lossgap.learners.lightgbm
    import lossgap.losses.pairs
    import lossgap.samplers.matching
    import lossgap.trees.grown  # noqa: F401


class UnitRequest(Request):
    """The parent's view of a running task."""

    def on_failure(self, exc_info: Any, *args: Any, **kwargs: Any) -> None:
        error = getattr(exc_info.exception, "exc", exc_info.exception)
        if isinstance(error, WorkerLostError | SystemExit):
            with suppress(RedisError):  # then the lease runs out instead
                store().units.strike(attempt_of(self))
        super().on_failure(exc_info, *args, **kwargs)


def attempt_of(request: Any) -> Attempt:
    job, unit = request.args
    return Attempt(job, unit, request.id)


class UnitTask(Task):  # type: ignore[type-arg]
    Request = f"{__name__}:UnitRequest"


@shared_task(name=TASK, bind=True, base=UnitTask)
def run_unit(task: Any, job: str, unit: int) -> None:
    attempt = attempt_of(task.request)
    try:
        if claim := store().units.claim(attempt):
            _run_or_fail(attempt, claim)
    except RedisError as error:
        log.warning("Redis is away", extra=fields(job_id=job, unit=unit), exc_info=error)


def _run_or_fail(attempt: Attempt, claim: Claim) -> None:
    """No error may escape: a MemoryError would end the whole worker, and then the next."""
    try:
        _run(attempt, claim)
        return
    except Interrupted:
        del _plans[attempt.job]
        return
    except RedisError:
        raise
    except InputError as error:
        code, detail = error.code, error.detail
    except RefusedError as error:
        code, detail = error.problem.code, error.problem.detail
    except MemoryError:
        _plans.clear()
        code, detail = "out_of_memory", "A worker ran out of memory. Use fewer rows or columns."
    except Exception as error:
        log.error("A unit raised", extra=fields(job_id=attempt.job), exc_info=error)
        code = "internal_error"
        detail = f"A unit raised {type(error).__name__}. The log has the place, under the job's id."
    store().units.fail(attempt, code, detail)


def _run(attempt: Attempt, claim: Claim) -> None:
    units, started = store().units, time.monotonic()
    plan = _plan(attempt.job)
    if claim.needs_plan:
        units.replan(attempt, plan.cut)
        return
    earlier = units.outputs(attempt.job, plan.needs(attempt.unit))
    with interruptible(lambda: units.renew(attempt)):
        output = plan.run(attempt.unit, earlier)
    seconds = time.monotonic() - started
    if attempt.unit < plan.units - 1:
        units.commit(attempt, output, seconds)
        return
    units.commit(attempt, output["result"], seconds, output["reruns"])
    del _plans[attempt.job]
    log.info("Job succeeded", extra=fields(job_id=attempt.job))


def _plan(job: str) -> Plan:
    """The job's plan, with its table. Those used most recently are kept."""
    plan = _plans.pop(job, None)
    for other in _plans.values():
        other.rest()
    if plan is None:
        while len(_plans) >= CACHED_JOBS or sum(map(_size, _plans.values())) > CACHED_BYTES:
            del _plans[next(iter(_plans))]
        dataset, spec = store().units.inputs(job)
        plan = plan_for(store().datasets.content(dataset), spec)
    _plans[job] = plan
    return plan


def _size(plan: Plan) -> int:
    return plan.study.sample.x.nbytes
