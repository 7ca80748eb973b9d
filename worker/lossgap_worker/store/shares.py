"""Links that open one job's report without a key.

A token is the job's number and a secret. The job's own record holds the secrets' digests, so its
links are backed up, handed over and erased with it, and the store cannot give a token away.
"""

import hashlib
import json
import re
import secrets
import time
from datetime import datetime
from typing import Literal

from lossgap_worker.store.connection import Connection, Script, not_found
from lossgap_worker.store.models import RefusedError, moment

MOST_LINKS = 100
TOKEN = re.compile(r"(?P<number>[0-9a-f]{32})(?P<secret>[0-9a-f]{32})")
Refusal = Literal["job", "limit"] | None


class Shares:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._add: Script[Refusal] = Script(connection, "shares/add", Refusal, durable=True)
        self._revoke: Script[None] = Script(connection, "shares/revoke", durable=True)

    def add(self, owner: str, job: str, expires_at: datetime) -> str:
        """The token of a new link. The job's earlier links stay."""
        secret, end = secrets.token_hex(16), str(round(1000 * expires_at.timestamp()))
        match self._add(
            id=job, owner=owner, digest=_digest(secret), expires_at=end, most=MOST_LINKS
        ):
            case "job":
                raise not_found("job")
            case "limit":
                raise RefusedError(
                    422, "limit_exceeded", f"The job has {MOST_LINKS} links. Revoke them first."
                )
        return job.removeprefix("job_") + secret

    def revoke(self, owner: str, job: str) -> None:
        self._connection.read_own(owner, "job", job)
        self._revoke(id=job, owner=owner)

    def find(self, token: str) -> tuple[str, str]:
        """The owner and the job that a live link opens. All other tokens get the same reply."""
        if parts := TOKEN.fullmatch(token):
            job = f"job_{parts['number']}"
            record = self._connection.read(job, "owner", "shares")
            if _digest(parts["secret"]) in _live_links(record):
                return record["owner"], job
        raise RefusedError(
            404,
            "not_found",
            "It has expired or was revoked, its job was deleted, or it is not whole.",
        )


def shared_until(record: dict[str, str]) -> datetime | None:
    """When the last of a job's links expires."""
    return moment(max(_live_links(record).values(), key=int, default=None))


def _live_links(record: dict[str, str]) -> dict[str, str]:
    """Their ends in milliseconds, by digest."""
    links = json.loads(record.get("shares", "{}"))
    return {digest: end for digest, end in links.items() if int(end) > 1000 * time.time()}


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
