"""Celery as the queue. A message only names a unit, and may be lost or repeated."""

import json
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypedDict

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from lossgap_worker.jobs.records import PREFIX

TASK = "lossgap.run_unit"
PRIORITIES = range(10)  # 0 is the most urgent
SEPARATOR = "#"  # before a priority; kombu misroutes a queue whose name holds it


class Message(TypedDict):
    job: str
    unit: int
    priority: int
    build: str


def queue_name(build: str) -> str:
    return f"{PREFIX}queue:{build}"


def make_celery(redis_url: str) -> Celery:
    app = Celery("lossgap", broker=_broker_url(redis_url))
    app.conf.update(
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "priority_steps": list(PRIORITIES),
            "sep": SEPARATOR,
            "socket_connect_timeout": 2,
            # Leases bring lost work back. If kombu kept acknowledgements in Redis too, one that
            # failed in an outage would hold its slot for ever.
            "ack_emulation": False,
        },
    )
    return app


def _broker_url(url: str) -> str:
    """The same server in kombu's spelling."""
    if url.startswith("unix://"):
        return re.sub(r"([?&])db=", r"\1virtual_host=", url.replace("unix", "redis+socket", 1))
    if url.startswith("rediss://") and "ssl_cert_reqs" not in url:
        # Left to itself kombu would not check the certificate, unlike redis-py.
        return url + ("&" if "?" in url else "?") + "ssl_cert_reqs=required"
    return url


class Queue:
    def __init__(self, redis_url: str, redis: Redis) -> None:
        self.celery = make_celery(redis_url)
        self._redis = redis

    def publish(self, messages: Iterable[Message]) -> None:
        """A failure is no loss: the units are on record, and are published again when overdue."""
        with suppress(OperationalError, RedisError, OSError):
            for message in messages:
                self.celery.send_task(
                    TASK,
                    args=(message["job"], message["unit"]),
                    task_id=f"{message['job']}:{message['unit']}:{secrets.token_hex(4)}",
                    queue=queue_name(message["build"]),
                    priority=message["priority"],
                    retry=False,
                )

    def publish_missing(self, messages: list[Message]) -> None:
        """Skip units that merely wait their turn, or a backlog would keep multiplying."""
        waiting = {build: self._waiting(build) for build in {m["build"] for m in messages}}

        def is_missing(message: Message) -> bool:
            found = waiting[message["build"]].get(f"{message['job']}:{message['unit']}")
            return found is None or found > message["priority"]

        self.publish(filter(is_missing, messages))

    def _waiting(self, build: str) -> dict[str, int]:
        """The most urgent priority at which each job:unit is in the queue."""
        waiting = {}
        for priority in reversed(PRIORITIES):
            name = queue_name(build) + (f"{SEPARATOR}{priority}" if priority else "")
            envelopes: Any = self._redis.lrange(name, 0, -1)
            for envelope in envelopes:
                waiting[json.loads(envelope)["headers"]["id"].rpartition(":")[0]] = priority
        return waiting
