"""The start of a Celery worker."""

import os
import threading
import warnings

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from lossgap.numerics.compiling import has_cache
from lossgap.numerics.threads import ONE_THREAD
from lossgap_worker.runtime import celery_adapter, execution
from lossgap_worker.runtime.maintenance import Maintenance
from lossgap_worker.runtime.memory import memory_watch
from lossgap_worker.store import own_store
from lossgap_worker.store.broker import queue_name
from lossgap_worker.store.build import build


def run_worker() -> int:
    """Work until a signal ends it, and return the exit code. Settings come from the environment,
    as the children's must.
    """
    os.environ.update(ONE_THREAD)
    has_cache()  # here, so that all slots share the folder if it is a temporary one
    store = own_store()
    app = store.broker.celery
    app.conf.update(
        include=[execution.__name__],
        # OpenMP, polars and numba hang or abort in a forked child.
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=600,  # a slot's first start compiles
        # Together these reserve no message beyond those running, so urgent work comes next.
        worker_prefetch_multiplier=1,
        task_acks_late=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_lost_wait=1,
        worker_consumer=f"{celery_adapter.__name__}:PromptConsumer",
    )
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickles, which we refuse
    maintenance = Maintenance(store)
    signals.worker_ready.connect(lambda **_: maintenance.start(), weak=False)
    threading.Thread(target=memory_watch.guard_container, args=(_busy_slots,), daemon=True).start()
    worker = app.Worker(
        queues=[queue_name(build())],
        concurrency=store.settings.workers,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    # It comes at each reconnection. Making the worker would undo an earlier filter.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    try:
        worker.start()
    finally:
        maintenance.stop()
    return int(worker.exitcode or 0)


def _busy_slots() -> list[int | None]:
    return list(celery_adapter.running_attempts().values())
