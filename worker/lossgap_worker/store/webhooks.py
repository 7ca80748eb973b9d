"""The webhooks that are due, and the addresses that they may have."""

from typing import Literal

from pydantic import BaseModel

from lossgap.errors import InputError
from lossgap.models.hosts import names_of_listed_host
from lossgap_worker.store.connection import Connection, Script

Delivery = Literal["delivered", "retried", "abandoned", "postponed"]
"""A postponed call was not made, and counts as no attempt."""


class DueWebhook(BaseModel):
    job: str
    owner: str
    attempt: int
    alerts: int


class Webhooks:
    def __init__(self, connection: Connection) -> None:
        self._settings = connection.settings
        self._take: Script[DueWebhook | None] = Script(
            connection, "webhooks/take", DueWebhook | None
        )
        self._settle: Script[None] = Script(connection, "webhooks/settle")

    def check(self, url: str, owner: str) -> None:
        """Refuse any address that the operator has not listed, as a host or as host:port."""
        listed = self._settings.webhook_hosts
        if not listed or self._settings.webhook_secret_of(owner) is None:
            raise InputError(
                "webhook_not_allowed",
                "webhook: none is sent until LOSSGAP_WEBHOOK_HOSTS and LOSSGAP_WEBHOOK_SECRET "
                "are set.",
            )
        names_of_listed_host(url, listed, "webhook")

    def take(self, seconds: int) -> DueWebhook | None:
        """A webhook to call. It is due again after `seconds`, unless it is settled."""
        return self._take(timeout=1000 * seconds)

    def settle(self, job: str, outcome: Delivery, retry_seconds: float) -> None:
        self._settle(job=job, outcome=outcome, delay=round(1000 * retry_seconds))
