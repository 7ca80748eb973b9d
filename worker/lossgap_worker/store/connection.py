"""The connection to Redis, and the scripts that make each change in one atomic step."""

import json
import re
import secrets
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, TypeAdapter

from lossgap_worker.settings import WorkerSettings
from lossgap_worker.store.build import build
from lossgap_worker.store.models import RefusedError
from lossgap_worker.store.server import server_at

FORMAT = 5
"""The version of the stored records; docs/architecture.md describes them."""
PREFIX = "lossgap:"
ID_PREFIXES = {"job": "job", "dataset": "ds", "model": "model"}
MOST_EXAMINED = 20_000  # records for one page, which may then be short and still have a next
SHARED_LUA = ("shared/records", "shared/uploads", "shared/files", "shared/tasks", "shared/jobs")

T = TypeVar("T")
LuaList = Annotated[list[T], BeforeValidator(lambda given: given or [])]
"""Lua cannot tell an empty list from an empty object."""


class Connection:
    """A client of Redis, with the settings that scripts need."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.redis = server_at(settings.redis)
        self.context = {
            "format": FORMAT,
            "build": build(),
            "lease": round(1000 * settings.lease_seconds),
            "retention": round(1000 * settings.retention_seconds),
            **settings.model_dump(
                include={"max_stored_bytes", "max_job_seconds", "max_queued_jobs"}
            ),
        }

    def read(self, key: str, *names: str) -> dict[str, str]:
        """The fields that a record has among these; none if it does not exist."""
        return decode(("format", *names), self.redis.hmget(PREFIX + key, ["format", *names]))

    def read_own(self, owner: str, kind: str, key: str, *names: str) -> dict[str, str]:
        """The same for a caller's job, dataset or model. No other text may become a key."""
        is_id = re.fullmatch(rf"{ID_PREFIXES[kind]}_[0-9a-f]{{32}}", key)
        record = self.read(key, "owner", *names) if is_id else {}
        if record.get("owner") != owner:
            raise not_found(kind)
        return record

    def page(
        self,
        index: str,
        names: tuple[str, ...],
        limit: int,
        cursor: str | None,
        is_wanted: Callable[[dict[str, str]], bool] | None = None,
    ) -> tuple[dict[str, dict[str, str]], str | None]:
        """The newest records of an index by their ids, and the cursor of the page after them."""
        found: dict[str, dict[str, str]] = {}
        batch = MOST_EXAMINED // 100 if is_wanted else limit + 1
        for _ in range(MOST_EXAMINED // batch):
            entries = self._entries(index, ("format", *names), cursor, batch)
            for key, position, record in entries:
                if record and (is_wanted is None or is_wanted(record)):
                    if len(found) == limit:
                        return found, cursor
                    found[key] = record
                cursor = position
            if len(entries) < batch:
                return found, None
        return found, cursor

    def _entries(
        self, index: str, names: tuple[str, ...], cursor: str | None, count: int
    ) -> list[tuple[str, str, dict[str, str]]]:
        newest = f"({cursor}" if cursor else "+inf"
        entries: Any = self.redis.zrevrangebyscore(PREFIX + index, newest, "-inf", 0, count, True)
        records = self.read_many([key.decode() for key, _ in entries], names)
        return [
            (key.decode(), f"{position:.0f}", record)
            for (key, position), record in zip(entries, records, strict=True)
        ]

    def read_many(self, keys: Sequence[str], names: tuple[str, ...]) -> list[dict[str, str]]:
        def read() -> list[Any]:
            pipeline = self.redis.pipeline(transaction=False)
            for key in keys:
                pipeline.hmget(PREFIX + key, list(names))
            return pipeline.execute()

        return [decode(names, values) for values in self.redis.attempt(read)]


class Script(Generic[T]):
    """One action, from its file in lua/, whose reply has the type `reply`.

    It runs again if its reply is lost, so running twice must be the same as running once.
    """

    def __init__(self, connection: Connection, name: str, reply: Any = None) -> None:
        *shared, action = (
            (files(__package__) / f"lua/{part}.lua").read_text() for part in (*SHARED_LUA, name)
        )
        run = f"local function action()\n{action}\nend\nreturn cjson.encode((action()))"
        self._script = connection.redis.register_script("\n".join([*shared, run]))
        self._context, self._reply = connection.context, TypeAdapter[T](reply)

    def __call__(self, text: str | bytes = "", /, **arguments: object) -> T:
        """Run it. `text` is for what is too long to wrap in JSON."""
        return self._reply.validate_json(
            self._script(args=[json.dumps(self._context | arguments), text])
        )


def decode(names: tuple[str, ...], values: Any) -> dict[str, str]:
    found = {n: value.decode() for n, value in zip(names, values, strict=True) if value is not None}
    if int(found.get("format", FORMAT)) > FORMAT:
        raise RefusedError(
            409, "newer_format", "A later release of lossgap stored this. Upgrade this server."
        )
    return found


def new_id(kind: str) -> str:
    return f"{ID_PREFIXES[kind]}_{secrets.token_hex(16)}"


def not_found(kind: str) -> RefusedError:
    return RefusedError(404, "not_found", f"No {kind} has this id. It may have expired.")


def storage_full(limit: str) -> RefusedError:
    return RefusedError(
        429, "storage_full", f"Storing this would pass {limit}. Delete jobs or files first."
    )
