"""The connection to Redis, and the scripts that make each change in one atomic step."""

import json
import math
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, TypeAdapter

from lossgap_worker.settings import WorkerSettings
from lossgap_worker.store.build import build
from lossgap_worker.store.disks import Disks
from lossgap_worker.store.models import RefusedError
from lossgap_worker.store.server import server_at

FORMAT = 5
"""The version of the stored records; docs/architecture.md describes them."""
PREFIX = "lossgap:"
ID_PREFIXES = {"job": "job", "dataset": "ds", "model": "model"}
MOST_EXAMINED = 20_000  # records for one page, which may then be short and still have a next
SHARED_LUA = ("records", "replicas", "uploads", "files", "tasks", "jobs", "series")

T = TypeVar("T")
LuaList = Annotated[list[T], BeforeValidator(lambda given: given or [])]
"""Lua cannot tell an empty list from an empty object."""


class Connection:
    """A client of Redis, with the settings that scripts need."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.redis = server_at(settings.redis)
        self.disks = Disks(settings)
        self.context = {
            "format": FORMAT,
            "build": build(),
            "lease": round(1000 * settings.lease_seconds),
            "retention": math.ceil(1000 * (settings.retention_seconds or 0)),
            "upload_retention": round(1000 * settings.upload_retention_seconds),
            **settings.model_dump(
                include={
                    "max_stored_bytes",
                    "max_job_seconds",
                    "max_queued_jobs",
                    "wait_for_replicas",
                }
            ),
        }
        self._confirm: Script[None] = Script(self, "records/confirm", durable=True)

    def confirm(self) -> None:
        """Return once Redis's replicas have all that it has, or raise `UnconfirmedError`."""
        self._confirm()

    def read(self, key: str, *names: str) -> dict[str, str]:
        """The fields that a record has among these; none if it does not exist."""
        return decode(("format", *names), self.redis.hmget(PREFIX + key, ["format", *names]))

    def read_own(self, owner: str, kind: str, key: str, *names: str) -> dict[str, str]:
        """The same for a caller's job, dataset or model. No other text may become a key."""
        record = self.read(key, "owner", *names) if kind_of(key) == kind else {}
        if record.get("owner") != owner:
            # A former master lacks the newest records, and a failover may undo a deletion.
            self.confirm()
            raise not_found(kind)
        return record

    def once_per_store(self, name: str, kind: str, script: str) -> None:
        """Run a script on each record of a kind, unless that was done before."""
        if not self.redis.hexists(f"{PREFIX}totals", name):
            run: Script[None] = Script(self, script)
            for key in self.ids(kind):
                run(id=key)
            Script[None](self, "records/note_done")(name=name)

    def ids(self, kind: str) -> Iterator[str]:
        """Of every owner. One may come twice."""
        for key in self.redis.scan_iter(f"{PREFIX}{ID_PREFIXES[kind]}_{'?' * 32}", count=1000):
            yield key.decode().removeprefix(PREFIX)

    def page(
        self,
        index: str,
        names: tuple[str, ...],
        limit: int,
        cursor: str | None,
        is_wanted: Callable[[str, dict[str, str]], bool] | None = None,
        oldest: int = 0,
    ) -> tuple[dict[str, dict[str, str]], str | None]:
        """The newest records of an index by their ids, and the cursor of the page after them."""
        found: dict[str, dict[str, str]] = {}
        batch = MOST_EXAMINED // 100 if is_wanted else limit + 1
        for _ in range(MOST_EXAMINED // batch):
            entries = self._entries(index, ("format", *names), cursor, oldest, batch)
            for key, position, record in entries:
                if record and (is_wanted is None or is_wanted(key, record)):
                    if len(found) == limit:
                        return found, cursor
                    found[key] = record
                cursor = position
            if len(entries) < batch:
                return found, None
        return found, cursor

    def _entries(
        self, index: str, names: tuple[str, ...], cursor: str | None, oldest: int, count: int
    ) -> list[tuple[str, str, dict[str, str]]]:
        newest = f"({cursor}" if cursor else "+inf"
        entries: Any = self.redis.zrevrangebyscore(PREFIX + index, newest, oldest, 0, count, True)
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
    A `durable` one returns only when Redis's replicas have its writes: use it for all that a
    caller is promised.
    """

    def __init__(
        self, connection: Connection, name: str, reply: Any = None, durable: bool = False
    ) -> None:
        parts = (*(f"shared/{part}" for part in SHARED_LUA), name)
        *shared, action = ((files(__package__) / f"lua/{part}.lua").read_text() for part in parts)
        run = f"local function action()\n{action}\nend\nlocal reply = cjson.encode((action()))\n"
        run += "return {reply, prepare_wait()}" if durable else "return reply"
        self._redis, self._durable = connection.redis, durable
        self._script = connection.redis.register_script("\n".join([*shared, run]))
        self._context, self._reply = connection.context, TypeAdapter[T](reply)

    def __call__(self, text: str | bytes = "", /, **arguments: object) -> T:
        """Run it. `text` is for what is too long to wrap in JSON."""
        given = json.dumps(self._context | arguments)
        if self._durable:
            return self._reply.validate_json(self._redis.run_durably(self._script, given, text))
        return self._reply.validate_json(self._script(args=[given, text]))


def decode(names: tuple[str, ...], values: Any) -> dict[str, str]:
    found = {n: value.decode() for n, value in zip(names, values, strict=True) if value is not None}
    if int(found.get("format", FORMAT)) > FORMAT:
        raise RefusedError(
            409, "newer_format", "A later release of lossgap stored this. Upgrade this server."
        )
    return found


def kind_of(key: str) -> str | None:
    """`job`, `dataset` or `model`, if the text is the id of one."""
    prefix = re.fullmatch("([a-z]+)_[0-9a-f]{32}", key)
    return next((kind for kind in ID_PREFIXES if prefix and ID_PREFIXES[kind] == prefix[1]), None)


def new_id(kind: str) -> str:
    return f"{ID_PREFIXES[kind]}_{secrets.token_hex(16)}"


def not_found(kind: str) -> RefusedError:
    return RefusedError(404, "not_found", f"No {kind} has this id. It may have expired.")


def storage_full(limit: str) -> RefusedError:
    return RefusedError(
        429, "storage_full", f"Storing this would pass {limit}. Delete jobs or files first."
    )
