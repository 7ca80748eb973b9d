"""The one Celery task, which does a task of a job in a child process of the worker."""

import logging
import multiprocessing
import signal
import threading
import time
from contextlib import suppress
from typing import Any

from billiard.util import get_logger
from celery import shared_task, signals

from lossgap.analysis.study import Baseline, make_study
from lossgap.analysis.summary import summarise
from lossgap.analysis.workflow import Analysis, JobPlan
from lossgap.engine.plan import Plan
from lossgap.engine.stage import FilePiece
from lossgap.errors import InputError
from lossgap.models.fitted.base import FittedModel
from lossgap.models.fitted.endpoints import connect
from lossgap.models.fitted.files import read_model
from lossgap.spec import Spec
from lossgap_worker.logs import configure_logging, fields
from lossgap_worker.priority import give_way, importing
from lossgap_worker.runtime.celery_adapter import CrashNotingTask, attempt_of, slot_number
from lossgap_worker.runtime.interrupting import SIGNAL, Interrupted, interruptible
from lossgap_worker.runtime.loading import load_learners
from lossgap_worker.runtime.plan_cache import PlanCache
from lossgap_worker.store import File, RefusedError, UnavailableError, own_store
from lossgap_worker.store.broker import TASK_NAME
from lossgap_worker.store.tasks import MEMORY_ADVICE, UNPLANNED, Attempt, Claim

log = logging.getLogger(__name__)
_plans = PlanCache()


@signals.setup_logging.connect
def _use_our_logging(**_: Any) -> None:
    configure_logging(own_store().settings.log_level)
    get_logger().propagate = True  # the pool would otherwise print its own lines


@signals.worker_process_init.connect
def _start_child(**_: Any) -> None:
    signal.signal(SIGNAL, signal.SIG_IGN)
    # A daemon may have no children, and an ONNX model runs in one. That ends by itself when idle.
    multiprocessing.current_process().daemon = False
    give_way()
    with importing():
        load_learners(slot_number(), own_store().settings.workers)
    ended_among = own_store().jobs.ended_among
    threading.Thread(target=_plans.sweep_forever, args=(ended_among,), daemon=True).start()


@shared_task(name=TASK_NAME, bind=True, base=CrashNotingTask)
def run_task(celery_task: Any, job: str, task: int) -> None:
    attempt = attempt_of(celery_task.request)
    try:
        if claim := own_store().tasks.claim(attempt):
            _run_or_fail(attempt, claim)
    except UnavailableError as error:
        log.warning("A task must wait. %s", error, extra=fields(job_id=job, task=task))
        with suppress(UnavailableError):  # then the lease runs out instead
            own_store().tasks.postpone(attempt, error)


def _run_or_fail(attempt: Attempt, claim: Claim) -> None:
    """No error may escape: a MemoryError would end the whole worker, and then the next."""
    try:
        _run(attempt, claim)
        return
    except Interrupted:
        _plans.drop(attempt.job)
        return
    except UnavailableError:
        raise
    except InputError as error:
        code, detail = error.code, error.detail
    except RefusedError as error:
        code, detail = error.problem.code, error.problem.detail
    except MemoryError:
        for job in _plans.jobs():
            _plans.drop(job)
        code, detail = "out_of_memory", f"A worker ran out of memory. {MEMORY_ADVICE}"
    except Exception as error:
        log.error("A task raised", extra=fields(job_id=attempt.job), exc_info=error)
        code = "internal_error"
        detail = f"A task raised {type(error).__name__}. The log has the place, under the job's id."
    own_store().tasks.fail(attempt, code, detail)


def _run(attempt: Attempt, claim: Claim) -> None:
    tasks, started = own_store().tasks, time.monotonic()
    plan = _plan(attempt.job, claim)
    if claim.stage == UNPLANNED:
        return tasks.advance(attempt, 0, claim.stage, [], plan.forecast)
    if attempt.task < claim.last:
        pieces: list[FilePiece] = []
        with interruptible(lambda: tasks.renew(attempt)):
            part = plan.run(attempt.task - claim.first, pieces.append)
        for piece in pieces:
            own_store().job_files.put(attempt, piece.name, piece.number, File.of(piece.content))
        expected = plan.stages[0].task_seconds(attempt.task - claim.first)
        return tasks.commit(attempt, time.monotonic() - started, part, expected)
    with interruptible(lambda: tasks.renew(attempt)):
        log.debug("Combining a stage", extra=fields(job_id=attempt.job, stage=plan.stages[0].name))
        plan = plan.advance(tasks.parts(attempt.job, claim)).after_brief_stages()
        summary = summarise(plan.ended) if plan.ended else None
    seconds = time.monotonic() - started
    if summary is None:
        _plans.put(attempt.job, plan)
        outputs = plan.outputs[claim.stage :]
        return tasks.advance(attempt, seconds, claim.stage, outputs, plan.forecast)
    tasks.succeed(attempt, seconds, *summary)
    _plans.drop(attempt.job)
    log.info("Job succeeded", extra=fields(job_id=attempt.job))
    return None


def _plan(job: str, claim: Claim) -> JobPlan:
    """The job's plan at the claimed stage."""
    store, plan = own_store(), _plans.take(job)
    if plan is None:
        dataset, spec = store.tasks.inputs(job)
        table = store.contents.source(dataset, spec.read)
        baseline = None
        if spec.baseline is not None:
            baseline = Baseline(store.contents.baseline(spec.baseline, spec.read))
        study = make_study(table, spec, None, _model(spec), False, baseline)
        plan = Plan(Analysis(study))
    if len(plan.outputs) != max(claim.stage, 0):
        plan = plan.at(store.tasks.outputs(job, claim))
    _plans.put(job, plan)
    return plan


def _model(spec: Spec) -> FittedModel | None:
    if isinstance(spec.model, str):
        return read_model(own_store().contents.file(spec.model).read())
    return connect(spec.model, own_store().settings) if spec.model else None
