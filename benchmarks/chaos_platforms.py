"""The platforms of the fault benchmark. Each fault is a method, and lasts for its `with` block."""

import os
import random
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import ClassVar

import psutil
from redis import Redis

from tests.harness import LOSSGAP, PLUGIN, Stack, until
from tests.infrastructure import ObjectStorage, Proxy, configured, frozen, read_only, start_sentinel

Fault = AbstractContextManager[object]


class Platform(Stack):
    FAULTS: ClassVar[dict[str, float]]
    """How often each comes. Those that restart Python are rarer, as they cost the most."""

    def __init__(self, folder: str, rng: random.Random) -> None:
        super().__init__(folder, workers=1, lease_seconds=3, log_level="warning")
        self.rng = rng

    def set_up(self) -> None:
        raise NotImplementedError

    @contextmanager
    def killed(self, *names: str) -> Iterator[None]:
        for name in names:
            self.kill(name)
        yield
        for name in names:
            self.start(name)


class WithBucket(Platform):
    """An API and two workers, with proxies on their ways to one Redis and to a bucket."""

    WORKERS = ("worker 1", "worker 2")
    FAULTS: ClassVar = {
        "killed_slot": 2,
        "killed_worker": 2,
        "killed_api": 2,
        "killed_everything": 0.5,
        "new_build": 1,
        "killed_redis": 8,
        "frozen_redis": 8,
        "read_only_redis": 8,
        "redis_at_maxmemory": 12,
        "silent_connections": 3,
        "storage_down": 9,
        "storage_slow": 9,
        "storage_busy": 9,
        "storage_denies_writes": 6,
    }

    def set_up(self) -> None:
        self.network, self.storage = Proxy(self.redis_port), ObjectStorage(self)
        self.settings["redis_url"] = f"redis://127.0.0.1:{self.network.port}"
        self.settings["storage_url"] = "s3://files"
        self.storage.bucket("files")
        self.up("redis", "api", *self.WORKERS)

    def killed_slot(self) -> Fault:
        slots = until(lambda: [slot for name in self.WORKERS for slot in self.slots(name)])
        with suppress(psutil.NoSuchProcess):
            self.rng.choice(slots).kill()
        return nullcontext()

    def killed_worker(self) -> Fault:
        return self.killed(self.rng.choice(self.WORKERS))

    def killed_api(self) -> Fault:
        return self.killed("api")

    def killed_redis(self) -> Fault:
        return self.killed("redis")

    def killed_everything(self) -> Fault:
        return self.killed("redis", "api", *self.WORKERS)

    @contextmanager
    def new_build(self) -> Iterator[None]:
        """An upgrade to code with another digest and the same numbers: the API, then workers."""
        shutil.copytree(PLUGIN, self.folder / "first", dirs_exist_ok=True)
        with (self.folder / "first" / "unruly.py").open("a") as plugin:
            plugin.write(f"# {self.rng.random()}\n")
        for name in ("api", *self.WORKERS):
            self.processes[name].terminate()
            self.processes[name].wait(120)
            self.start(name)
        yield

    def frozen_redis(self) -> Fault:
        return frozen(self.processes["redis"])

    def read_only_redis(self) -> Fault:
        return read_only(self.redis)

    def redis_at_maxmemory(self) -> Fault:
        """Past the limit, or so near it that writes pass only now and then."""
        used = self.redis.info("memory")["used_memory"]
        return configured(self.redis, "maxmemory", round(used * self.rng.choice([0.5, 1, 1.02])))

    def silent_connections(self) -> Fault:
        self.rng.choice([self.network, self.storage.proxy]).silence()
        return nullcontext()

    def storage_down(self) -> Fault:
        return self.storage.proxy.down()

    def storage_slow(self) -> Fault:
        return self.storage.proxy.slow(rate=3000)

    def storage_busy(self) -> Fault:
        error = self.rng.choice([(503, "SlowDown"), (500, "InternalError")])
        return self.storage.proxy.refusing(*error)

    def storage_denies_writes(self) -> Fault:
        return self.storage.proxy.refusing(403, "AccessDenied", "PUT")


class WithSentinel(Platform):
    """A master and a replica behind a sentinel, and files in a folder."""

    FAULTS: ClassVar = {
        "planned_failover": 4,
        "killed_master": 4,
        "frozen_master": 2,
        "frozen_replica": 3,
        "killed_sentinel": 2,
    }

    def set_up(self) -> None:
        replica = start_sentinel(self).get_connection_kwargs()["port"]
        self.servers = {self.redis_port: "redis", replica: "replica"}
        port = self.settings["redis_url"].rpartition(":")[2].partition("/")[0]
        self.sentinel = Redis("127.0.0.1", int(port), decode_responses=True, protocol=2)
        self.settings |= {"storage_url": (self.folder / "files").as_uri(), "workers": 2}
        self.up("api", "worker")

    def planned_failover(self) -> Fault:
        master, _ = self._settled()
        until(lambda: self.sentinel.execute_command("SENTINEL FAILOVER", "main"))
        return self._until_replaced(master)

    @contextmanager
    def killed_master(self) -> Iterator[None]:
        master, replica = self._settled()
        name = self.servers[master]
        self.kill(name)
        with self._until_replaced(master):
            yield
        place = ["--port", str(master), "--dir", "replica" if name == "replica" else "."]
        follow = ["--replicaof", "127.0.0.1", str(replica), "--repl-diskless-sync-delay", "0"]
        self.start(name, self.redis_command(*place, *follow))

    @contextmanager
    def frozen_master(self) -> Iterator[None]:
        """It wakes up after the failover, and still takes itself for the master."""
        master, _ = self._settled()
        with frozen(self.processes[self.servers[master]]), self._until_replaced(master):
            yield

    def frozen_replica(self) -> Fault:
        return frozen(self.processes[self.servers[self._settled()[1]]])

    @contextmanager
    def killed_sentinel(self) -> Iterator[None]:
        self._settled()
        command = self.processes["sentinel"].args
        self.kill("sentinel")
        yield
        self.start("sentinel", command)

    def _master(self) -> int:
        return until(lambda: self.sentinel.sentinel_get_master_addr_by_name("main"))[1]

    def _settled(self) -> tuple[int, int]:
        """The ports of the master and the replica, once the sentinel could promote that."""

        def replica() -> int | None:
            known = self.sentinel.sentinel_slaves("main")
            is_fit = len(known) == 1 and known[0]["flags"] == "slave"
            is_fit = is_fit and known[0]["master-link-status"] == "ok"
            return known[0]["port"] if is_fit and known[0]["port"] != self._master() else None

        port = until(replica)
        return self._master(), port

    @contextmanager
    def _until_replaced(self, master: int) -> Iterator[None]:
        yield
        until(lambda: self._master() != master)


class OnSmallDisk(Platform):
    """`lossgap serve`, with its data folder on a file system of its own."""

    FAULTS: ClassVar = {"disk_nearly_full": 8, "disk_full": 8, "killed_embedded_redis": 3}
    MOUNT = 'mount -t tmpfs -o size=100m disk "$0" && exec "$@"'

    def set_up(self) -> None:
        disk = self.folder / "disk"
        disk.mkdir()
        self.settings |= {"redis_url": "", "data_dir": disk / "data", "workers": 2}
        serve = ["unshare", "-rm", "sh", "-c", self.MOUNT, disk, *LOSSGAP, "serve"]
        self.serve = psutil.Process(self.start("serve", serve).pid)
        self.disk = Path(f"/proc/{self.serve.pid}/root{disk}")
        self.ready()

    def disk_nearly_full(self) -> Fault:
        return self._filled(leaving=self.rng.randrange(1, 20) * 10**6)

    def disk_full(self) -> Fault:
        return self._filled(leaving=0)

    def killed_embedded_redis(self) -> Fault:
        for server in until(lambda: [p for p in self.serve.children() if "-server" in p.name()]):
            with suppress(psutil.NoSuchProcess):
                server.kill()
        return nullcontext()

    @contextmanager
    def _filled(self, leaving: int) -> Iterator[None]:
        filler = self.disk / "filler"
        with filler.open("wb") as file:
            while (size := shutil.disk_usage(self.disk).free - leaving) > 0:
                with suppress(OSError):  # the service has written meanwhile
                    end = os.fstat(file.fileno()).st_size
                    os.posix_fallocate(file.fileno(), end, max(size // 2, 4096))
        yield
        filler.unlink()
