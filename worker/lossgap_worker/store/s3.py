"""The connection to S3, whose endpoint and credentials come from the usual AWS_ variables."""

import io
import os
import random
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from obstore.exceptions import BaseError, PermissionDeniedError
from obstore.store import S3Store

from lossgap_worker.addresses import ObjectAddress
from lossgap_worker.settings import MB
from lossgap_worker.store.files import File
from lossgap_worker.store.models import MissingFileError, UnavailableError

if TYPE_CHECKING:
    from obstore import GetOptions

CHUNK = 8 * MB  # the most that one request carries
SLOWEST_LINK = 100_000  # bytes a second
SILENCE = 8  # seconds, after which a connection counts as dead
PATIENCE = 30  # seconds of backing off, while the storage says that it is busy
SILENT = "The object storage does not answer. Try again shortly."
BUSY = "The object storage is overloaded or failing. Try again shortly."
CHANGED = "The file in the object storage changed while it was copied. Try again."
# By text, as the client has one kind of error for most of these. The first that fits is taken.
CAUSES = {
    "status code: 507|<Code>QuotaExceeded": "The object storage is full.",
    "status code: (50[0234]|408|429)|<Code>(RequestTimeout|OperationAborted)<": BUSY,
    "configured region|status code: 30[17]|<Code>(AuthorizationHeaderMalformed|InvalidRegion|"
    "IllegalLocationConstraint)": "The bucket is in another region. Set AWS_REGION to its region.",
    "<Code>NoSuchBucket": "The object storage has no such bucket. Create it, or check its name.",
    "<Code>RequestTimeTooSkewed": "The object storage refuses this machine's clock. Set it right.",
    "<Code>(ExpiredToken|InvalidToken)": "The object storage refuses AWS_SESSION_TOKEN. Renew it.",
    "status code: 40[13]": "The object storage denies access. Check the AWS_ variables, and that "
    "its policy allows to put, get, list and delete.",
    "status code: 412": CHANGED,
    "/latest/api/token": "The object storage has no credentials. Set the AWS_ variables.",
    "invalid peer certificate|InvalidCertificate": "The object storage's certificate is not "
    "trusted. Name its authority's file in SSL_CERT_FILE.",
}

T = TypeVar("T")


def open_bucket(address: ObjectAddress, sending: int = 0) -> S3Store:
    """A client for requests that send so many bytes.

    It cannot tell a slow upload from a silent connection, so only large ones get a long wait.
    """
    return _client(address, is_large=sending > SILENCE * SLOWEST_LINK / 4)


@lru_cache(100)
def _client(address: ObjectAddress, is_large: bool) -> S3Store:
    is_plain = any(
        name.startswith("AWS_ENDPOINT") and url.startswith("http://")
        for name, url in os.environ.items()
    )
    longest = timedelta(seconds=SILENCE + CHUNK / SLOWEST_LINK)
    return S3Store(
        address.bucket,
        prefix=address.key or None,
        disable_bulk_delete=True,  # which Google's and other S3 services lack
        client_options={
            "connect_timeout": "2s",
            "read_timeout": longest if is_large else timedelta(seconds=SILENCE),
            "timeout": longest,
            "allow_http": is_plain,
        },
        # Its own retries would wait as long for a storage that is down as for one that is busy.
        retry_config={"max_retries": 0},
    )


def request(call: Callable[[], T], patience: float = PATIENCE) -> T:
    """Make a request that may be repeated, with exponential back-off and jitter.

    It is tried three times if nobody answers, and for `patience` seconds if the storage is busy.
    An absent object is a `FileNotFoundError`, and all else an `UnavailableError`.
    """
    deadline, attempt = time.monotonic() + patience, 0
    while True:
        try:
            return call()
        except (BaseError, OSError) as error:
            if isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error):
                raise
            cause = diagnosis(error)
            may_pass = cause == BUSY or (cause == SILENT and attempt < 2)
            if not may_pass or time.monotonic() > deadline:
                raise UnavailableError(cause) from error
        time.sleep(random.uniform(0.5, 1) * min(0.1 * 2**attempt, 4))
        attempt += 1


def diagnosis(error: Exception) -> str:
    """What is wrong, in words that hold no address, key or data."""
    for pattern, cause in CAUSES.items():
        if re.search(pattern, str(error)):
            return cause
    if refusal := re.search(r"status code: (\d+)(?:.*?<Code>(\w+)<)?", str(error), re.DOTALL):
        return f"The object storage refused a request ({refusal[2] or refusal[1]})."
    return SILENT


def read_object(objects: S3Store, key: str, options: "GetOptions | None" = None) -> memoryview:
    return request(lambda: memoryview(objects.get(key, options=options).bytes()))


class Ranges(io.RawIOBase):
    """A row of objects of `CHUNK` bytes as one file, of which only what is read is fetched."""

    def __init__(self, objects: S3Store, keys: list[str], size: int) -> None:
        self._objects, self._keys, self._size, self._at = objects, keys, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        number, start = divmod(self._at, CHUNK)
        if (count := min(len(buffer), CHUNK - start, self._size - self._at)) <= 0:
            return 0
        options: GetOptions = {"range": (start, start + count)}
        try:
            buffer[:count] = read_object(self._objects, self._keys[number], options)
        except FileNotFoundError:
            raise MissingFileError from None
        self._at += count
        return count


def find_object(address: ObjectAddress) -> tuple[int, str | None] | None:
    """An object's size and version, or None if it is absent or out of reach."""
    objects = open_bucket(address._replace(path=()))
    try:
        with suppress(FileNotFoundError):
            # The body is left unread. A HEAD would do, but its errors come without their cause.
            found = request(partial(objects.get, address.key)).meta
            return found["size"], found["e_tag"]
    except UnavailableError as error:
        if not isinstance(error.__cause__, FileNotFoundError | PermissionDeniedError):
            raise
    return None


def download(address: ObjectAddress, size: int, version: str | None) -> File:
    """It fails if the object changes meanwhile, and so never mixes two tables."""
    objects, file = open_bucket(address._replace(path=())), File()
    for start in range(0, size, CHUNK):
        options: GetOptions = {"range": (start, min(start + CHUNK, size)), "if_match": version}
        try:
            file.append(read_object(objects, address.key, options))
        except FileNotFoundError:
            raise UnavailableError(CHANGED) from None
    return file
