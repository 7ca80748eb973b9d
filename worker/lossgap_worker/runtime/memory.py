"""What becomes of tasks that take more memory than the worker has. It needs Linux."""

import os
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

PROC, CGROUP = Path("/proc"), Path("/sys/fs/cgroup")
FULLEST = 0.95  # of a container's limit
FASTEST = 10e9  # bytes a second that tasks can fill


class MemoryWatch:
    """Counts kills for memory, and in some containers makes them itself."""

    def __init__(self) -> None:
        self._own_kills = 0

    def kills(self) -> int:
        """So far. A process that gets SIGKILL while this rises was killed for memory."""
        return self._own_kills + _counts(PROC / "vmstat").get("oom_kill", 0)

    def guard_container(self, busy_slots: Callable[[], Iterable[int | None]]) -> None:
        """Kill the largest task before the kernel kills the whole container. It blocks its thread.

        Kubernetes has the kernel do that (`memory.oom.group`). Nobody would be left to fail the
        job, and its task would end one worker after another.
        """
        while (room := room_in_container()) is not None:
            if room <= 0:
                self._kill_largest(busy_slots())
            time.sleep(min(max(room / FASTEST, 0.01), 1))

    def _kill_largest(self, slots: Iterable[int | None]) -> None:
        sizes = {pid: _resident_pages(pid) for pid in slots if pid}
        if any(sizes.values()):
            largest = max(sizes, key=sizes.__getitem__)
            self._own_kills += 1
            with suppress(ProcessLookupError):
                os.kill(largest, signal.SIGKILL)
        time.sleep(0.5)  # for its memory to come free


def room_in_container() -> float | None:
    """The bytes that tasks may still take, if running out would end the whole container."""
    with suppress(OSError, ValueError):  # no such container, or "max" for no limit
        if int((CGROUP / "memory.oom.group").read_text()):
            used = _counts(CGROUP / "memory.stat")  # cached files would make way
            held = sum(used.get(kind, 0) for kind in ("anon", "shmem", "pagetables"))
            return FULLEST * int((CGROUP / "memory.max").read_text()) - held
    return None


def _counts(file: Path) -> dict[str, int]:
    with suppress(OSError):
        return {name: int(count) for name, count in map(str.split, file.read_text().splitlines())}
    return {}


def _resident_pages(pid: int) -> int:
    with suppress(OSError):
        return int((PROC / f"{pid}/statm").read_text().split()[1])
    return 0


memory_watch = MemoryWatch()
