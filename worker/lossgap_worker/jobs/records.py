"""The connection to Redis, and the script that makes every change in one step."""

import hashlib
import json
import re
import secrets
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

import lossgap
from lossgap.summary import versions
from lossgap_worker.jobs.models import RefusedError
from lossgap_worker.settings import WorkerSettings

FORMAT = 1
"""Of the stored records; docs/operations.md describes them."""
PREFIX = "lossgap:"
ENDED = PREFIX + "ended"
"""The channel that announces each job's end."""
SCRIPT_PARTS = ("shared", "datasets", "jobs", "units", "upkeep")


class Records:
    def __init__(self, settings: WorkerSettings) -> None:
        # No retries: a script whose reply was lost may have run, and callers know what to do.
        self.redis = Redis.from_url(
            settings.redis,
            socket_connect_timeout=2,
            socket_timeout=10,
            retry=Retry(NoBackoff(), 0),
            max_connections=1000,
        )
        parts = [(files(__package__) / "lua" / f"{part}.lua").read_text() for part in SCRIPT_PARTS]
        self._script = self.redis.register_script(
            "\n".join([*parts, "return cjson.encode(act[ARGV[1]]() or false)"])
        )
        self._context = {
            "format": FORMAT,
            "build": build(),
            "lease": round(1000 * settings.lease_seconds),
            "retention": round(1000 * settings.retention_seconds),
            "max_stored_bytes": settings.max_stored_bytes,
            "max_job_seconds": settings.max_job_seconds,
        }

    def call(self, action: str, text: str = "", **arguments: object) -> Any:
        """Run an action of the script. `text` is for what is too long to wrap in JSON."""
        return json.loads(self._script(args=[action, json.dumps(self._context | arguments), text]))

    def read(self, key: str, *names: str) -> dict[str, str]:
        """The fields that a record has among these; none if it does not exist."""
        return decode(("format", *names), self.redis.hmget(PREFIX + key, ["format", *names]))


def decode(names: tuple[str, ...], values: Any) -> dict[str, str]:
    found = {n: value.decode() for n, value in zip(names, values, strict=True) if value is not None}
    if int(found.get("format", FORMAT)) > FORMAT:
        raise RefusedError(
            409, "newer_format", "A later release of lossgap stored this. Upgrade this server."
        )
    return found


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(16)}"


def is_id(kind: str, text: str) -> bool:
    """Anything else must not become part of a key."""
    return re.fullmatch(rf"{kind}_[0-9a-f]{{32}}", text) is not None


def not_found(kind: str) -> RefusedError:
    return RefusedError(404, "not_found", f"No {kind} has this id. It may have expired.")


def storage_full(limit: str) -> RefusedError:
    return RefusedError(
        429, "storage_full", f"Storing this would pass {limit}. Delete jobs or datasets first."
    )


@cache
def build() -> str:
    """Names the code that decides the numbers. Only workers of one build share a job."""
    digest = hashlib.sha256(json.dumps(versions()).encode())
    for path in sorted(Path(lossgap.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
