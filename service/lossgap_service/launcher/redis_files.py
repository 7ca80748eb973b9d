"""The care of the files of `serve`'s own Redis: room for them, and no deleted data in them."""

import ctypes
import math
import os
import shutil
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from redis import Redis, RedisError

from lossgap_worker.settings import MB, reserve_of

TICK, REWRITE_EVERY = 0.5, 15  # seconds
LONGEST_PAUSE = 1000  # milliseconds, well within the time that callers give Redis to answer
LEAST_HELD = 2**16  # bytes
LIBC, FALLOC_FL_KEEP_SIZE = ctypes.CDLL(None), 1  # os.posix_fallocate would lengthen the file


class RedisFiles:
    """Redis appends every write to a file, and exits if it cannot. It rewrites the file from its
    memory when asked, and only that drops what was deleted.
    """

    def __init__(self, folder: Path, redis: Redis) -> None:
        self._folder, self._redis = folder, redis
        self._rewritten: tuple[str, bytes | None] | None = None
        self._rewritten_at = -math.inf
        self._thread = threading.Thread(target=self._tend, daemon=True)
        self._stopped = threading.Event()

    @property
    def headroom(self) -> int:
        """The bytes that are held for Redis to append."""
        return min(reserve_of(self._folder) // 8, 32 * MB)

    def start(self) -> None:
        self._thread.start()

    def finish(self, seconds: float) -> None:
        """Before Redis stops, leave no deleted data in its files, and give the spare room back."""
        self._stopped.set()
        self._thread.join()
        deadline = time.monotonic() + seconds
        with suppress(OSError, RedisError):
            (self._folder / "spare").unlink(missing_ok=True)
            while self._rewrite(pause=0.5) and time.monotonic() < deadline:
                time.sleep(0.05)
            self._hold_room_to_append()

    def _tend(self) -> None:
        while not self._stopped.wait(TICK):
            for chore in (self._hold_room_to_rewrite, self._rewrite, self._hold_room_to_append):
                with suppress(OSError, RedisError):
                    chore()

    def _files(self) -> list[Path]:
        """The one that is appended to comes last. Before Redis 7, it is the only one."""
        patterns = ("appendonly.aof", "appendonlydir/*.rdb", "appendonlydir/appendonly.*.aof")
        found = [path for pattern in patterns for path in self._folder.glob(pattern)]
        # By number, as in appendonly.aof.12.incr.aof. The last two can have the same time.
        return sorted(found, key=lambda it: (".incr." in it.name, len(it.name), it.name))

    def _rewrite_size(self) -> int:
        """At most, since a rewrite only leaves things out."""
        return sum(path.stat().st_size for path in self._files())

    def _hold_room_to_append(self) -> None:
        """Blocks past the end of the file are Redis's own, however full others make the disk."""
        for path in self._files()[-1:]:
            with path.open("r+b") as file:
                _hold(file, self.headroom)

    def _hold_room_to_rewrite(self) -> None:
        """A file of no content, which shrinks to keep that room free when the disk fills up."""
        wanted = min(self.headroom + self._rewrite_size(), reserve_of(self._folder) // 3)
        with (self._folder / "spare").open("ab") as spare:
            held, free = spare.tell(), shutil.disk_usage(self._folder).free
            size = max(min(held + free - wanted, wanted), 0)
            if size < held:
                spare.truncate(size)
            elif size > held and sys.platform == "linux":
                os.posix_fallocate(spare.fileno(), held, size - held)

    def _rewrite(self, pause: float = REWRITE_EVERY) -> bool:
        """Start a rewrite if one is due, and tell whether one is still to come or under way."""
        info: Any = self._redis.info()
        if info["loading"] or info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]:
            return True
        # A new server's files may hold what was deleted just before the last one died.
        state: Any = (info["run_id"], self._redis.hget("lossgap:totals", "erasures"))
        is_long = info["aof_current_size"] > max(2 * info["aof_base_size"], self.headroom)
        if state == self._rewritten and info["aof_last_bgrewrite_status"] == "ok" and not is_long:
            return False
        for left_by_a_crash in self._folder.glob("temp-rewriteaof-*.aof"):
            left_by_a_crash.unlink()
        needed = min(self._rewrite_size(), info["used_memory"])
        room_to_append = shutil.disk_usage(self._folder).free - needed
        if room_to_append < LEAST_HELD:
            return False
        if time.monotonic() >= self._rewritten_at + pause:
            self._rewritten_at = time.monotonic()
            self._start_rewrite(min(room_to_append, self.headroom))
            self._rewritten = state
        return True

    def _start_rewrite(self, room_to_append: int) -> None:
        """Redis then appends to a new file. Writes wait until that has the room kept for it."""
        self._redis.client_pause(LONGEST_PAUSE, all=False)
        try:
            with tempfile.TemporaryFile(dir=self._folder) as kept:
                _hold(kept, room_to_append)
                self._redis.bgrewriteaof()
            self._hold_room_to_append()
        finally:
            self._redis.client_unpause()


def _hold(file: BinaryIO, size: int) -> None:
    """Take so many bytes of the disk past the file's end, or else at least half of what it has."""
    if sys.platform != "linux":
        return
    end = ctypes.c_int64(os.fstat(file.fileno()).st_size)
    while LIBC.fallocate(file.fileno(), FALLOC_FL_KEEP_SIZE, end, ctypes.c_int64(size)):
        if (size := size // 2) < LEAST_HELD:
            return
