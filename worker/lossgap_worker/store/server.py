"""The one way in which anything here connects to Redis, Celery included."""

import re
import time
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.retry import Retry
from redis.sentinel import Sentinel, SentinelConnectionPool

from lossgap_worker.addresses import RedisAddress
from lossgap_worker.store.models import UnavailableError, UnconfirmedError

DEADLINES = {"socket_connect_timeout": 2, "socket_timeout": 3}
SENTINEL_DEADLINES = {"socket_connect_timeout": 1, "socket_timeout": 1}
PAUSE = 1.0  # seconds without calls to a silent Redis, in which those that queued up are answered
REPLICAS_SHARE = 2 / 3  # of the time for a reply, in which replicas must confirm a write
SILENT = "Redis does not answer. Try again shortly."
READ_ONLY = "read.?only|now a slave|UNBLOCKED|WAIT cannot be used|Link with MASTER"
# By text, as Redis 6 wraps whatever goes wrong inside a script in one kind of error.
CAUSES = {
    "maxmemory": "Redis has reached its maxmemory. Raise that, or delete jobs and files.",
    "MISCONF": "Redis cannot write to its disk, which is most likely full.",
    READ_ONLY: "Redis is read-only, as during a failover. Try again shortly.",
    "NOREPLICAS": "Redis refuses to write while too few of its replicas follow it.",
    "loading": "Redis is still loading its data. Try again shortly.",
    "No master found": "No sentinel names a master. Check LOSSGAP_REDIS_URL, or try again shortly.",
    "max number of clients": "Redis has reached its maxclients.",
    "hash ?slot|cluster": "This is a Redis Cluster, which lossgap cannot use.",
    "without any input keys|undeclared key": "This kind of Redis restricts scripts, so lossgap "
    "cannot use it.",
    "DB index": "Redis has no database with the number in LOSSGAP_REDIS_URL.",
    "certificate": "Redis's certificate is not trusted. Add ssl_ca_certs to LOSSGAP_REDIS_URL.",
    "permission|NOPERM|ACL|user executing the script": "Redis's ACL denies the user in "
    "LOSSGAP_REDIS_URL {denied}. docs/deployment.md lists what it needs.",
}

T = TypeVar("T")


class Server(redis.Redis):
    """A client whose every call has a deadline, and raises `UnavailableError` if it fails.

    A call may be made twice, so each must do no harm when repeated.
    """

    _paused_until = 0.0

    def execute_command(self, *args: Any, **options: Any) -> Any:
        run: Callable[..., Any] = super().execute_command
        return self.attempt(lambda: run(*args, **options))

    def run_durably(self, script: Script, *arguments: str | bytes) -> Any:
        """The first reply of a script, once as many replicas have its writes as the second says."""
        pool = self.connection_pool
        patience = round(1000 * REPLICAS_SHARE * pool.connection_kwargs["socket_timeout"])

        def run() -> tuple[Any, bool]:
            # Both on one connection, since WAIT speaks only for that.
            with redis.Redis(connection_pool=pool, single_connection_client=True) as client:
                reply, replicas = script(args=arguments, client=client)
                return reply, not replicas or client.wait(replicas, patience) >= replicas

        reply, is_confirmed = self.attempt(run)
        if not is_confirmed:
            pool.disconnect(inuse_connections=False)  # new ones may lead to a new master
            raise UnconfirmedError
        return reply

    def checked_memory(self) -> dict[str, Any]:
        """What INFO tells of the memory, if anything. A Redis that would evict jobs is refused."""
        try:
            memory: Any = self.info("memory")
        except UnavailableError as error:
            if isinstance(error.__cause__, redis.ResponseError):  # some hosts keep INFO private
                return {}
            raise
        if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
            raise UnavailableError("Redis may evict jobs. Set maxmemory-policy to noeviction.")
        return dict(memory)

    def attempt(self, call: Callable[[], T]) -> T:
        """Make a call, and if its connection has gone bad, once more on a new one."""
        if time.monotonic() < self._paused_until:
            raise UnavailableError(SILENT)
        try:
            try:
                return call()
            except redis.RedisError as error:
                is_lost = isinstance(error, redis.TimeoutError | redis.ConnectionError)
                if not (is_lost or re.search(READ_ONLY, str(error), re.IGNORECASE)):
                    raise
                # The idle ones are most likely as dead, or lead to the same former master.
                self.connection_pool.disconnect(inuse_connections=False)
                return call()
        except redis.exceptions.NoScriptError:
            raise  # redis-py then sends the script
        except redis.RedisError as error:
            if isinstance(error, redis.TimeoutError):
                self._paused_until = time.monotonic() + PAUSE
            raise UnavailableError(diagnosis(error)) from error


@cache
def server_at(url: str) -> Server:
    """This process's client."""
    return Server(connection_pool=connection_pool(url))


def connection_pool(url: str) -> redis.ConnectionPool:
    address = RedisAddress.parse(url)
    # Servers from before RESP3, and some proxies, know only the second protocol.
    options: dict[str, Any] = DEADLINES | {"protocol": 2, "max_connections": 1000} | address.options
    options["retry"] = Retry(NoBackoff(), 0)
    if not address.master:
        return redis.ConnectionPool(**options)
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    tls["ssl"] = options.pop("connection_class", None) is not None
    own = SENTINEL_DEADLINES | {"protocol": 2} | tls | address.sentinel_login
    sentinel = Sentinel(address.sentinels, sentinel_kwargs=own)
    return SentinelConnectionPool(address.master, sentinel, **options | tls)  # type: ignore[no-untyped-call]


def diagnosis(error: redis.RedisError) -> str:
    """What is wrong, in words that hold no address, password or data."""
    if isinstance(error, redis.AuthenticationError):
        return "Redis refuses the user or the password in LOSSGAP_REDIS_URL."
    command = re.search(r"run the '([\w|]+)' command", str(error))
    denied = f"the command {command[1].upper()}" if command else "a command, a key or a channel"
    for pattern, cause in CAUSES.items():
        if re.search(pattern, str(error), re.IGNORECASE):
            return cause.format(denied=denied)
    if isinstance(error, redis.ResponseError):
        return f"Redis refused a command ({str(error).split(' ')[0]}). Its log may tell why."
    return SILENT
