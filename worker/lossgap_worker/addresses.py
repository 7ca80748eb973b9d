"""The addresses of Redis and of the storage, as the operator writes them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from redis.connection import ConnectionPool, parse_url

SENTINEL_PORT = 26379
REDIS_FORMS = "redis://, rediss://, unix://, or redis+sentinel://HOST:PORT,HOST:PORT/MASTER"


@dataclass(frozen=True)
class RedisAddress:
    """One server, or the sentinels that know which is the master."""

    options: dict[str, Any]
    """As redis-py's connections take them."""
    master: str = ""
    sentinels: list[tuple[str, int]] = field(default_factory=list)
    sentinel_login: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, url: str) -> "RedisAddress":
        scheme = url.partition("://")[0]
        if scheme in ("redis+sentinel", "rediss+sentinel"):
            address = cls._of_sentinels(url)
        elif scheme in ("redis", "rediss", "unix"):
            address = cls(_options(url))
        else:
            raise ValueError(f"it must start with {REDIS_FORMS}")
        try:
            ConnectionPool(**address.options).make_connection()  # which does not connect yet
        except TypeError as error:
            raise ValueError(f"it has an unknown option, {str(error).split()[-1]}") from None
        return address

    @classmethod
    def _of_sentinels(cls, url: str) -> "RedisAddress":
        scheme, _, rest = url.replace("+sentinel", "", 1).partition("://")
        place, _, rest = rest.partition("/")
        (login, at, hosts), (path, _, query) = place.rpartition("@"), rest.partition("?")
        master, _, db = path.partition("/")
        parts = [urlsplit(f"//{host}") for host in hosts.split(",")]
        if not master or not all(each.hostname for each in parts):
            raise ValueError("it must name sentinels and a master, as in //HOST:PORT/MASTER")
        options = _options(f"{scheme}://{login}{at}/{db}?{query}")
        names = [name for name in ("username", "password") if f"sentinel_{name}" in options]
        own = {name: options.pop(f"sentinel_{name}") for name in names}
        sentinels = [(each.hostname or "", each.port or SENTINEL_PORT) for each in parts]
        return cls(options, unquote(master), sentinels, own)


def _options(url: str) -> dict[str, Any]:
    options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
    return options


class ObjectAddress(NamedTuple):
    """An object of S3, or the start of the names of many."""

    bucket: str
    path: tuple[str, ...]

    @classmethod
    def parse(cls, url: str) -> "ObjectAddress":
        bucket, *path = url.removeprefix("s3://").removesuffix("/").split("/")
        if not (url.startswith("s3://") and url.isprintable()) or {"", ".", ".."} & {bucket, *path}:
            raise ValueError("it must have the form s3://BUCKET/PATH, with no . or .. in it")
        return cls(bucket, tuple(path))

    @property
    def key(self) -> str:
        return "/".join(self.path)

    def holds(self, other: "ObjectAddress") -> bool:
        """By whole parts of the path, so that `team` does not hold `team-secrets`."""
        return self == (other.bucket, other.path[: len(self.path)])


def storage_address(url: str) -> Path | ObjectAddress:
    if url.startswith("s3://"):
        return ObjectAddress.parse(url)
    if not url.startswith("file:///"):
        raise ValueError("it must be file:///FOLDER or s3://BUCKET/PATH")
    return Path(unquote(url.removeprefix("file://")))
