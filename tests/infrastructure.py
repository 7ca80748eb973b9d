"""What a platform puts around the service, on loopback: a network, sentinels, object storage."""

import json
import re
import select
import signal
import socket
import threading
import time
from contextlib import contextmanager, suppress

from obstore.exceptions import BaseError
from obstore.store import S3Store
from redis import Redis

from lossgap_service.launcher.conda_forge import from_conda_forge
from lossgap_service.launcher.embedded_redis import find_server
from tests.harness import free_port, until

LOGIN = {"access_key_id": "tests", "secret_access_key": "not-a-secret"}


def oldest_redis():
    return from_conda_forge("redis-server 6.2.*", "redis-6") / "redis-server"


def seaweedfs():
    return from_conda_forge("seaweedfs", "seaweedfs") / "weed"


class Proxy:
    """A network between our own processes, which can lose its connections without a word."""

    def __init__(self, port):
        self._behind, self._listener = port, socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port, self.is_down, self._era = self._listener.getsockname()[1], False, 0
        self.rate, self.refusal = None, None
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self):
        """Those that are open swallow all from now on. New ones work."""
        self._era += 1

    def down(self):
        """Every connection is closed at its next byte."""
        return self._having(is_down=True)

    def slow(self, rate):
        """Each connection carries so many bytes a second."""
        return self._having(rate=rate)

    def refusing(self, status, code, method=""):
        """HTTP requests, or those of one method, get one of S3's errors."""
        body = f"<Error><Code>{code}</Code></Error>"
        head = f"HTTP/1.1 {status} No\r\nConnection: close\r\nContent-Length: {len(body)}"
        start = re.compile(f"{method or '[A-Z]+'} /".encode())
        return self._having(refusal=(start, f"{head}\r\n\r\n{body}".encode()))

    @contextmanager
    def _having(self, **values):
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        try:
            yield
        finally:
            vars(self).update(before)

    def _accept(self):
        while True:
            near, _ = self._listener.accept()
            threading.Thread(target=self._carry, args=(near, self._era), daemon=True).start()

    def _carry(self, near, era):
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self._behind)) as far:
            other, poll = {near.fileno(): (near, far), far.fileno(): (far, near)}, select.poll()
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                poll.register(end, select.POLLIN)
            while True:
                source, sink = other[poll.poll()[0][0]]
                rate, refusal = self.rate, self.refusal
                chunk = source.recv(rate // 10 if rate else 2**20)
                time.sleep(len(chunk) / rate if rate else 0)
                if refusal and source is near and refusal[0].match(chunk):
                    return _refuse(near, chunk, refusal[1])
                if self.is_down or (not chunk and (era == self._era or source is near)):
                    return None
                if not chunk:
                    poll.unregister(far)
                elif era == self._era:
                    sink.sendall(chunk)


def _refuse(caller, start, reply):
    """Only once the body is in, or the caller would see a broken connection."""
    head, _, body = start.partition(b"\r\n\r\n")
    length = re.search(rb"(?i)content-length: (\d+)", head)
    left = int(length[1]) - len(body) if length else 0
    while left > 0 and (chunk := caller.recv(left)):
        left -= len(chunk)
    caller.sendall(reply)


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextmanager
def read_only(redis):
    """As the replica of a master that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as master:
        redis.replicaof("127.0.0.1", master.getsockname()[1])
        try:
            yield
        finally:
            redis.replicaof("no", "one")


@contextmanager
def configured(redis, name, value):
    before = redis.config_get(name)[name]
    redis.config_set(name, value)
    try:
        yield
    finally:
        redis.config_set(name, before)


def start_sentinel(stack):
    """Start a Redis with a replica, which is returned, and have the stack use a sentinel."""
    replica, sentinel, config = free_port(), free_port(), stack.folder / "sentinel.conf"
    stack.start("redis", stack.redis_command("--repl-diskless-sync-delay", "0"))
    (stack.folder / "replica").mkdir()
    follow = ["--replicaof", "127.0.0.1", str(stack.redis_port)]
    stack.start("replica", stack.redis_command("--port", str(replica), "--dir", "replica", *follow))
    until(lambda: stack.redis.info("replication").get("slave0", {}).get("state") == "online")
    config.write_text(
        f"bind 127.0.0.1\nport {sentinel}\nsentinel monitor main 127.0.0.1 {stack.redis_port} 1\n"
        "sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n"
    )
    stack.start("sentinel", [find_server(), config, "--sentinel"])
    until(lambda: Redis("127.0.0.1", sentinel, protocol=2).sentinel_slaves("main"))
    stack.settings["redis_url"] = f"redis+sentinel://127.0.0.1:{sentinel}/main"
    return Redis("127.0.0.1", replica)


class ObjectStorage:
    """SeaweedFS, which the stack's later processes reach through `proxy`."""

    def __init__(self, stack):
        self._port, identities = free_port(), stack.folder / "identities.json"
        keys = {"accessKey": LOGIN["access_key_id"], "secretKey": LOGIN["secret_access_key"]}
        actions = ["Admin", "Read", "Write", "List"]
        identities.write_text(
            json.dumps({"identities": [{"name": "a", "credentials": [keys], "actions": actions}]})
        )
        (stack.folder / "weed").mkdir()
        stack.start("weed", [seaweedfs(), "server", *self._flags(identities)])
        self.proxy = Proxy(self._port)
        stack.environment |= {f"AWS_{name.upper()}": value for name, value in LOGIN.items()}
        stack.environment["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{self.proxy.port}"

    def bucket(self, name):
        """SeaweedFS makes it with its first object."""
        endpoint, options = f"http://127.0.0.1:{self._port}", {"allow_http": True}
        bucket = S3Store(name, endpoint=endpoint, client_options=options, **LOGIN)

        def make():
            with suppress(BaseError, OSError):
                return bucket.put("first", b"1")

        until(make)
        bucket.delete("first")
        return bucket

    def _flags(self, identities):
        parts = ("master", "volume", "filer", "s3")
        flags = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        flags |= {
            "dir": "weed",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.electionTimeout": "200ms",
            "master.heartbeatInterval": "50ms",
            "master.volumeSizeLimitMB": 500,
            "volume.max": 100,
            "s3": "true",
            "s3.port": self._port,
            "s3.port.iceberg": 0,
            "s3.config": identities,
        }
        return [f"-{name}={value}" for name, value in flags.items()]


if __name__ == "__main__":
    find_server(), oldest_redis(), seaweedfs()
