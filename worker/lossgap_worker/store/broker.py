"""Celery as the queue, and the adapter to the way in which kombu lays it out in Redis."""

import json
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from pydantic import BaseModel
from redis import RedisError

from lossgap_worker.store import transport
from lossgap_worker.store.connection import PREFIX, Connection
from lossgap_worker.store.models import UnavailableError
from lossgap_worker.store.server import SILENT

TASK_NAME = "lossgap.run_task"
PRIORITIES = range(10)  # 0 is the most urgent
SEPARATOR = "#"  # before a priority; kombu misroutes a queue whose name holds it


class Message(BaseModel):
    """A pointer to a task. It may be lost or repeated."""

    job: str
    task: int
    priority: int
    build: str


def queue_name(build: str) -> str:
    return f"{PREFIX}queue:{build}"


def make_celery(redis_url: str) -> Celery:
    # Celery prefers these to its configuration, and they are meant for some other program.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("lossgap", fixups=[])
    app.conf.update(
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,  # or a read-only Redis would end the worker
        broker_url="redis://unused",  # the transport connects, but kombu warns if there is no host
        broker_transport=f"{transport.__name__}:Transport",
        broker_transport_options={
            "redis_url": redis_url,
            "priority_steps": list(PRIORITIES),
            "sep": SEPARATOR,
            "max_retries": 0,
            "health_check_interval": 2,  # seconds, after which a silent wait for work starts anew
            # Leases bring lost work back. If kombu kept acknowledgements in Redis too, one that
            # failed in an outage would hold its slot for ever.
            "ack_emulation": False,
        },
    )
    return app


class Broker:
    def __init__(self, connection: Connection) -> None:
        self.celery, self._redis = make_celery(connection.settings.redis), connection.redis

    def publish(self, messages: Iterable[Message]) -> None:
        """Queue tasks. A failure is no loss: they are on record, and come again when overdue."""
        with suppress(UnavailableError):
            self._send(messages)

    def publish_missing(self, messages: list[Message]) -> None:
        """Queue the tasks that do not merely wait their turn, or a backlog would multiply."""
        waiting = {build: self.waiting(build) for build in {each.build for each in messages}}
        self._send(
            each
            for each in messages
            if waiting[each.build].get(f"{each.job}:{each.task}", len(PRIORITIES)) > each.priority
        )

    def _send(self, messages: Iterable[Message]) -> None:
        try:
            for message in messages:
                self.celery.send_task(
                    TASK_NAME,
                    args=(message.job, message.task),
                    task_id=f"{message.job}:{message.task}:{secrets.token_hex(4)}",
                    queue=queue_name(message.build),
                    priority=message.priority,
                    retry=False,
                )
        except (KombuError, RedisError, OSError) as error:
            raise UnavailableError(SILENT) from error

    def waiting(self, build: str) -> dict[str, int]:
        """The most urgent priority at which each job:task is in the queue."""
        waiting = {}
        for priority in reversed(PRIORITIES):
            envelopes: Any = self._redis.lrange(_list_name(build, priority), 0, -1)
            for envelope in envelopes:
                waiting[json.loads(envelope)["headers"]["id"].rpartition(":")[0]] = priority
        return waiting

    def delete_queues(self, build: str) -> None:
        self._redis.unlink(*(_list_name(build, priority) for priority in PRIORITIES))


def _list_name(build: str, priority: int) -> str:
    return queue_name(build) + (f"{SEPARATOR}{priority}" if priority else "")
