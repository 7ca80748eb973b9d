"""The private parts of Celery that the worker rests on. test_faults.py shows them at work."""

import inspect
from types import SimpleNamespace

from celery.worker import state
from celery.worker.consumer import Consumer
from celery.worker.request import Request

from lossgap_worker.runtime.celery_adapter import running_attempts


class Running(SimpleNamespace):
    __hash__ = object.__hash__


def test_celery_lists_the_requests_that_children_run():
    request = Running(id="token", name="task", args=("job", 3), worker_pid=7)
    state.task_accepted(request)
    assert running_attempts() == {("job", 3, "token"): 7}
    state.task_ready(request)
    assert running_attempts() == {}


def test_the_methods_that_are_overridden_exist():
    assert list(inspect.signature(Consumer.ensure_connected).parameters) == ["self", "conn"]
    assert list(inspect.signature(Request.on_failure).parameters)[:2] == ["self", "exc_info"]
