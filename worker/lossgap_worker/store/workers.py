"""The workers' signs of life, and the counts that describe the whole system."""

from typing import Any

from pydantic import BaseModel

from lossgap_worker.store.connection import PREFIX, Connection, Script


class Gauges(BaseModel, use_attribute_docstrings=True):
    jobs_queued: int
    """Jobs that no worker has started."""
    jobs_running: int
    """Jobs that have started and not ended."""
    units_waiting: int
    """Tasks in the queue."""
    oldest_queued_seconds: float
    """How long the oldest queued job has waited."""
    worker_slots: int
    """Slots of living workers."""


class Workers:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._heartbeat: Script[None] = Script(connection, "workers/heartbeat")
        self._gauges: Script[Gauges] = Script(connection, "workers/gauges", Gauges)
        self._probe: Script[int] = Script(connection, "workers/probe", int)

    def probe(self) -> int:
        """The slots of living workers, if Redis takes writes and keeps them."""
        slots = self._probe()
        self._connection.redis.checked_memory()
        return slots

    def heartbeat(self, worker: str, slots: int, alive: bool) -> None:
        self._heartbeat(worker=worker, slots=slots, alive=alive)

    def gauges(self) -> Gauges:
        return self._gauges()

    def totals(self) -> dict[str, float]:
        """The counters, by `name` or `name:label`."""
        stored: Any = self._connection.redis.hgetall(PREFIX + "totals")
        return {name.decode(): float(value) for name, value in stored.items()}
