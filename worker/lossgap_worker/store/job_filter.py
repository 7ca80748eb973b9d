"""Which of a caller's jobs a list shows."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lossgap_worker.store.models import Status

EPOCH, MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)


class JobFilter(NamedTuple):
    """Conditions that must all hold. Indexes serve all but `metadata`."""

    status: Status | None = None
    target: str | None = None
    created_after: datetime | None = None
    created_before: datetime | None = None
    metadata: Sequence[tuple[str, str]] = ()
    """Pairs of a key and a value."""

    def indexes(self, owner: str) -> list[str]:
        """Each holds all the jobs that are wanted."""
        by_target = [] if self.target is None else [f"target:{_digest(self.target)}"]
        names = [*by_target, self.status] if self.status else by_target or ["all"]
        return [f"index:{owner}:{name}" for name in names]

    def positions(self, cursor: str | None) -> tuple[int, str | None]:
        """The oldest position that is wanted, and the cursor to start from.

        A job's position is the microsecond of its creation, and `created_at` the millisecond.
        """
        after, before = self.created_after, self.created_before
        if before:
            end = max(-1000 * ((EPOCH - before) // MILLISECOND), 0)
            cursor = str(min(end, int(cursor or end)))
        return 1000 * ((after - EPOCH) // MILLISECOND + 1) if after else 0, cursor

    def passes(self, record: Mapping[str, str]) -> bool:
        own = json.loads(record["spec"])["metadata"] if self.metadata else {}
        return (
            self.status in (None, record["status"])
            and (self.target is None or record.get("target") == _digest(self.target))
            and all(key in own and _spells(text, own[key]) for key, text in self.metadata)
        )


def _digest(target: str) -> str:
    """As `list_by_target` makes it in Lua, which has no other hash."""
    return hashlib.sha1(target.encode(), usedforsecurity=False).hexdigest()


def _spells(text: str, value: object) -> bool:
    """A query has only text, in which 3 and true stand for the JSON values as well."""
    return text == (value if isinstance(value, str) else json.dumps(value))
