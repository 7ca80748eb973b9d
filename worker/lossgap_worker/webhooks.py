"""Tell callers that their job has ended, as the Standard Webhooks specification describes."""

import base64
import hmac
import json
import logging
import time

import httpx

from lossgap.errors import InputError, listing, quote
from lossgap_worker.jobs import Store
from lossgap_worker.jobs.models import Job
from lossgap_worker.logs import fields
from lossgap_worker.settings import WorkerSettings, signing_key

TIMEOUT = 10
DELAYS = (1, 5, 30, 120, 600, 1800, 7200, 18_000, 36_000)  # seconds before each further attempt

log = logging.getLogger(__name__)


def check_webhook(url: str, settings: WorkerSettings) -> None:
    """Refuse any address that the operator has not listed, as a host or as host:port."""
    if not settings.webhook_hosts or settings.webhook_secret is None:
        raise _refusal(
            "none is sent until LOSSGAP_WEBHOOK_HOSTS and LOSSGAP_WEBHOOK_SECRET are set"
        )
    try:
        parsed = httpx.URL(url)  # the parser that will also make the call
        host, port = parsed.host, parsed.port or {"http": 80, "https": 443}.get(parsed.scheme)
    except (httpx.InvalidURL, ValueError):
        raise _refusal(f"{quote(url)} is not a URL") from None
    if parsed.scheme not in ("http", "https") or parsed.userinfo:
        raise _refusal("the URL must start with http:// or https://, and hold no password")
    if not {host, f"{host}:{port}"} & {allowed.lower() for allowed in settings.webhook_hosts}:
        raise _refusal(f"this server calls only {listing(settings.webhook_hosts)}")


def deliver_due(store: Store) -> None:
    while due := store.records.call("take_webhook", timeout=3000 * TIMEOUT):
        attempt, job = due["attempt"], store.jobs.get(due["owner"], due["job"])
        outcome, delay = "delivered", 0
        if not _send(job, store.settings):
            outcome = "retried" if attempt <= len(DELAYS) else "abandoned"
            delay = DELAYS[min(attempt, len(DELAYS)) - 1]
        store.records.call("settle_webhook", job=job.id, outcome=outcome, delay=1000 * delay)
        log.info("Webhook %s", outcome, extra=fields(job_id=job.id, attempt=attempt))


def _send(job: Job, settings: WorkerSettings) -> bool:
    url, shown = job.spec.webhook or "", job.model_dump(mode="json", exclude={"result"})
    data = {name: shown[name] for name in ("id", "status", "metadata")}
    body = json.dumps(
        {"type": f"job.{job.status}", "timestamp": shown["finished_at"], "data": data}
    )
    try:
        check_webhook(url, settings)  # the list may have shrunk since the job was accepted
        headers = _signed(f"msg_{job.id}", body, settings)
        # Streamed, so that the reply's body is never read. httpx follows no redirect.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT) as reply:
            return reply.is_success
    except (InputError, httpx.HTTPError):
        return False


def _signed(message_id: str, body: str, settings: WorkerSettings) -> dict[str, str]:
    assert settings.webhook_secret is not None
    now = str(int(time.time()))
    signed = f"{message_id}.{now}.{body}".encode()
    signature = hmac.digest(signing_key(settings.webhook_secret), signed, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": "v1," + base64.b64encode(signature).decode(),
    }


def _refusal(reason: str) -> InputError:
    return InputError("webhook_not_allowed", f"webhook: {reason}.")
