"""Start a Celery worker."""

import logging
import os
import warnings
from itertools import count
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from lossgap_worker import tasks
from lossgap_worker.jobs.queue import queue_name
from lossgap_worker.jobs.records import build
from lossgap_worker.keeper import Keeper
from lossgap_worker.settings import ONE_THREAD

log = logging.getLogger(__name__)


class PromptConsumer(Consumer):
    """Celery's own waits ever longer for Redis to come back, up to half a minute at a time."""

    def ensure_connected(self, conn: Any) -> Any:
        failures = count()

        def note(error: Exception, _: float) -> None:
            if next(failures) % 20 == 0:
                log.warning("Cannot use Redis; check LOSSGAP_REDIS_URL", exc_info=error)

        conn.ensure_connection(note, interval_start=0.5, interval_step=0, callback=maybe_shutdown)
        return super().ensure_connected(conn)


def run_worker() -> int:
    """Work until a signal ends it, and return the exit code. Settings come from the environment,
    as the children's must.
    """
    os.environ.update(ONE_THREAD)
    tasks.load_learners()  # compiles once, rather than in every child
    store = tasks.store()
    app = store.queue.celery
    app.conf.update(
        include=[tasks.__name__],
        # OpenMP, polars and numba hang or abort in a forked child.
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=120,
        # Together these reserve no message beyond those running, so urgent work comes next.
        worker_prefetch_multiplier=1,
        task_acks_late=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_lost_wait=1,
        worker_consumer=f"{__name__}:PromptConsumer",
    )
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickles, which we refuse
    keeper = Keeper(store)

    def on_ready(**_: Any) -> None:
        keeper.start()

    signals.worker_ready.connect(on_ready)
    worker = app.Worker(
        queues=[queue_name(build())],
        concurrency=store.settings.workers,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    try:
        worker.start()
    finally:
        keeper.stop()
    return int(worker.exitcode or 0)
