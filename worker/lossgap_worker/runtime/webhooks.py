"""The delivery of webhooks, as the Standard Webhooks specification describes it."""

import asyncio
import json
import logging
import random
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from http import HTTPStatus

import httpx
from standardwebhooks import Webhook

from lossgap.errors import InputError
from lossgap.models.hosts import retry_after
from lossgap_worker.logs import fields
from lossgap_worker.store import Job, RefusedError, Store, UnavailableError
from lossgap_worker.store.webhooks import Delivery, DueWebhook

TIMEOUT = 15  # seconds for a whole call
HOUR = 3600
# Seconds before each further attempt.
DELAYS = (1, 5, 30, 120, 600, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR)
LONGEST_ASKED = 24 * HOUR  # the most that a receiver's Retry-After delays one
MOST_CALLS, MOST_TO_ONE_RECEIVER = 500, 50  # at a time

log = logging.getLogger(__name__)
_tls_context = cache(httpx.create_ssl_context)  # which is slow to make


class Caller:
    """Makes each call in a thread of its own, so that a receiver that hangs holds up no other."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._receivers: dict[threading.Thread, tuple[str, bytes]] = {}

    def call_due(self) -> None:
        webhooks = self._store.webhooks
        while len(busy := self._busy()) < MOST_CALLS and (due := webhooks.take(2 * TIMEOUT)):
            try:
                job = self._store.jobs.get(due.owner, due.job, with_result=False)
            except RefusedError:  # deleted meanwhile, or for a later release to read
                continue
            except UnavailableError:  # which is not the receiver's fault
                webhooks.settle(due.job, "postponed", TIMEOUT)
                raise
            receiver = (due.owner, httpx.URL(job.spec.webhook or "").netloc)
            if busy.count(receiver) >= MOST_TO_ONE_RECEIVER:
                webhooks.settle(due.job, "postponed", random.uniform(1, TIMEOUT))
            else:
                thread = threading.Thread(target=self._deliver, args=(due, job), daemon=True)
                self._receivers[thread] = receiver
                thread.start()

    def _busy(self) -> list[tuple[str, bytes]]:
        """The receiver of each call that is under way."""
        self._receivers = {each: to for each, to in self._receivers.items() if each.is_alive()}
        return list(self._receivers.values())

    def _deliver(self, due: DueWebhook, job: Job) -> None:
        reply = _send(job, due, self._store)
        outcome: Delivery = "retried"
        if reply and reply.is_success:
            outcome = "delivered"
        elif due.attempt > len(DELAYS) or (reply and reply.status_code == HTTPStatus.GONE):
            outcome = "abandoned"
        asked = min(retry_after(reply), LONGEST_ASKED) if reply else 0
        # With jitter, or calls that failed together would come back together.
        delay = DELAYS[min(due.attempt, len(DELAYS)) - 1] * random.uniform(1, 1.1)
        with suppress(UnavailableError):  # then it is called again
            self._store.webhooks.settle(due.job, outcome, max(delay, asked))
        status = reply.status_code if reply else None
        details = fields(job_id=due.job, attempt=due.attempt, status=status)
        log.info("Webhook %s", outcome, extra=details)


def _send(job: Job, due: DueWebhook, store: Store) -> httpx.Response | None:
    url, shown = job.spec.webhook or "", job.model_dump(mode="json", exclude={"result"})
    data = {name: shown[name] for name in ("id", "status", "metadata")} | {"alerts": due.alerts}
    body = json.dumps(
        {"type": f"job.{job.status}", "timestamp": shown["finished_at"], "data": data}
    )
    try:
        store.webhooks.check(url, due.owner)  # the list may have shrunk since the job came
        secret = store.settings.webhook_secret_of(due.owner)
        assert secret is not None
        signer, now = Webhook(secret.get_secret_value()), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": f"msg_{job.id}",
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(f"msg_{job.id}", now, body),
        }
        return asyncio.run(_post(url, body, headers))
    except (InputError, httpx.HTTPError, TimeoutError):
        return None


async def _post(url: str, body: str, headers: dict[str, str]) -> httpx.Response:
    """The reply's head; its body is never read, and no redirect is followed.

    httpx's own timeout begins anew with each byte, so a trickle would never end.
    """
    async with (
        asyncio.timeout(TIMEOUT),
        httpx.AsyncClient(verify=_tls_context(), timeout=None) as client,
        client.stream("POST", url, content=body, headers=headers) as reply,
    ):
        return reply
