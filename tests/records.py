"""Records made straight in a store, without an API or a worker."""

from functools import cache

import pytest

from lossgap.engine.plan import Forecast
from lossgap.spec import Spec
from lossgap.tables.options import ReadOptions
from lossgap_worker.settings import WorkerSettings
from lossgap_worker.store import Description, File, Idempotency, RefusedError, Store
from lossgap_worker.store.models import Attempt, ModelDescription
from tests.helpers import linear_table, quick

OWNER = "owner"
TABLE = Description(n_rows=1, columns=[], read=ReadOptions(), warnings=[])
MODEL = ModelDescription(format="onnx", task="regression", columns=None, n_columns=1, classes=None)
ONE_TASK = Forecast(0, 1, 0, 0, 0, 0)


def store_on(stack, folder=None, **settings):
    storage_url = folder and folder.as_uri()
    url = stack.settings["redis_url"]
    return Store(WorkerSettings(redis_url=url, storage_url=storage_url, **settings))


def add_table(store, owner=OWNER, content=b"table"):
    return store.datasets.add(owner, File.of(content), TABLE, ReadOptions())


def add_model(store, owner=OWNER):
    return store.models.add(owner, File.of(b"model"), MODEL)


def accept(store, dataset=None, owner=OWNER, key="", **spec):
    once, dataset = Idempotency(key, key and "content"), dataset or add_table(store, owner)
    return store.jobs.accept(owner, dataset, Spec(**{"target": "y"} | spec), ONE_TASK, once).id


def claim(store, job, token="token"):
    attempt = Attempt(job, 0, token)
    assert store.tasks.claim(attempt)
    return attempt


@cache
def some_result():
    return quick(linear_table(60))


def succeed(store, job):
    store.tasks.succeed(claim(store, job), 0, some_result(), [])
    return job


def refusal(action, *arguments):
    with pytest.raises(RefusedError) as raised:
        action(*arguments)
    return raised.value.problem


def keys_left(stack):
    """But for the counters, and the messages that no worker takes."""
    return {key for key in stack.redis.keys("*") if ":queue:" not in key} - {"lossgap:totals"}
