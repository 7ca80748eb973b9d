"""The delivery of webhooks, as the Standard Webhooks specification describes it."""

import json
import logging
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from lossgap.errors import InputError
from lossgap_worker.logs import fields
from lossgap_worker.store import Job, Store
from lossgap_worker.store.webhooks import Delivery

TIMEOUT = 10
DELAYS = (1, 5, 30, 120, 600, 1800, 7200, 18_000, 36_000)  # seconds before each further attempt

log = logging.getLogger(__name__)


def deliver_due(store: Store) -> None:
    while due := store.webhooks.take(3 * TIMEOUT):
        outcome: Delivery = "delivered"
        if not _send(store.jobs.get(due.owner, due.job), store):
            outcome = "retried" if due.attempt <= len(DELAYS) else "abandoned"
        store.webhooks.settle(due.job, outcome, DELAYS[min(due.attempt, len(DELAYS)) - 1])
        log.info("Webhook %s", outcome, extra=fields(job_id=due.job, attempt=due.attempt))


def _send(job: Job, store: Store) -> bool:
    url, shown = job.spec.webhook or "", job.model_dump(mode="json", exclude={"result"})
    data = {name: shown[name] for name in ("id", "status", "metadata")}
    body = json.dumps(
        {"type": f"job.{job.status}", "timestamp": shown["finished_at"], "data": data}
    )
    try:
        store.webhooks.check(url)  # the list may have shrunk since the job was accepted
        assert store.settings.webhook_secret is not None
        signer, now = Webhook(store.settings.webhook_secret.get_secret_value()), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": f"msg_{job.id}",
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(f"msg_{job.id}", now, body),
        }
        # Streamed, so that the reply's body is never read. httpx follows no redirect.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT) as reply:
            return reply.is_success
    except (InputError, httpx.HTTPError):
        return False
