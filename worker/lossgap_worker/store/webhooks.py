"""The webhooks that are due, and the addresses that they may have."""

from typing import Literal

import httpx
from pydantic import BaseModel

from lossgap.errors import InputError, listing, quote
from lossgap_worker.store.connection import Connection, Script

Delivery = Literal["delivered", "retried", "abandoned"]


class DueWebhook(BaseModel):
    job: str
    owner: str
    attempt: int


class Webhooks:
    def __init__(self, connection: Connection) -> None:
        self._settings = connection.settings
        self._take: Script[DueWebhook | None] = Script(
            connection, "webhooks/take", DueWebhook | None
        )
        self._settle: Script[None] = Script(connection, "webhooks/settle")

    def check(self, url: str) -> None:
        """Refuse any address that the operator has not listed, as a host or as host:port."""
        listed = self._settings.webhook_hosts
        if not listed or self._settings.webhook_secret is None:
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
        if not {host, f"{host}:{port}"} & {allowed.lower() for allowed in listed}:
            raise _refusal(f"this server calls only {listing(listed)}")

    def take(self, seconds: int) -> DueWebhook | None:
        """A webhook to call. It is due again after `seconds`, unless it is settled."""
        return self._take(timeout=1000 * seconds)

    def settle(self, job: str, outcome: Delivery, retry_seconds: int) -> None:
        self._settle(job=job, outcome=outcome, delay=1000 * retry_seconds)


def _refusal(reason: str) -> InputError:
    return InputError("webhook_not_allowed", f"webhook: {reason}.")
