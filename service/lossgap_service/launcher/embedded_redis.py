"""The Redis that `lossgap serve` runs when it is given none."""

import hashlib
import os
import re
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from lossgap_service.exits import stop
from lossgap_service.launcher.conda_forge import from_conda_forge
from lossgap_service.launcher.redis_files import RedisFiles
from lossgap_service.settings import Settings

LONGEST_SOCKET_PATH = 100


class EmbeddedRedis:
    """A server's place in the data folder, locked, since a second would silently take over."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir.expanduser().resolve()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(self.folder / "lossgap.lock")
        try:
            self._lock.acquire(timeout=1)
        except Timeout:
            stop(f"another lossgap serve uses {self.folder}. Stop it, or pass another --data-dir.")
        self._socket = _socket_path(self.folder)
        self._redis = Redis.from_url(
            f"unix://{self._socket}", retry=Retry(NoBackoff(), 0), socket_timeout=3
        )
        self.files = RedisFiles(self.folder, self._redis)
        self._stop_orphan()

    def command(self) -> list[str]:
        options = {
            "port": "0",
            "unixsocket": str(self._socket),
            "unixsocketperm": "600",
            "dir": str(self.folder),
            "logfile": "redis.log",
            "loglevel": "warning",
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "auto-aof-rewrite-percentage": "0",  # RedisFiles does it, with room for the new file
            "maxmemory-policy": "noeviction",
        }
        return [find_server(), *(part for key in options for part in (f"--{key}", options[key]))]

    def trouble(self) -> str:
        """A Redis that syncs every write just ends when its disk is full, so we must say why."""
        is_full = shutil.disk_usage(self.folder).free < 1_000_000
        return f"The disk of {self.folder} is full." if is_full else ""

    def _stop_orphan(self) -> None:
        """We hold the lock, so a server that still answers was left by a killed predecessor."""
        with suppress(RedisError):
            server: Any = self._redis.info("server")
            os.kill(server["process_id"], signal.SIGTERM)
            deadline = time.monotonic() + 30
            while self._socket.exists() and time.monotonic() < deadline:
                time.sleep(0.05)


def store_of_serve(settings: Settings) -> dict[str, str]:
    """The settings that lead to the Redis and the files in the data folder."""
    folder = settings.data_dir.expanduser().resolve()
    return {
        "redis_url": f"unix://{_socket_path(folder)}",
        "redis_dir": str(folder),
        "storage_url": settings.storage_url or (folder / "files").as_uri(),
    }


def _socket_path(folder: Path) -> Path:
    """In the data folder, unless that path is too long or too odd for a socket's URL."""
    beside = folder / "redis.sock"
    if len(bytes(beside)) <= LONGEST_SOCKET_PATH and re.fullmatch(r"[\w/.-]+", str(beside), re.A):
        return beside
    private = Path(
        tempfile.gettempdir(), f"lossgap-{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
    )
    private.mkdir(mode=0o700, exist_ok=True)
    if private.lstat().st_uid != os.getuid():
        stop(f"{private} belongs to another user. Pass a shorter --data-dir.")
    return private / "redis.sock"


def find_server() -> str:
    """One on PATH, or else conda-forge's Valkey, installed once into the user's cache."""
    if found := shutil.which("valkey-server") or shutil.which("redis-server"):
        return found
    try:
        return str(from_conda_forge("valkey-server", "valkey") / "valkey-server")
    except OSError as error:
        stop(
            f"found no Redis server, and could not install one ({error}). Run `apt-get "
            "install redis-server` or `brew install valkey`, or pass --redis-url."
        )
