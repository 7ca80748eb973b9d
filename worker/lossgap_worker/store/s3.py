"""The connection to S3, whose endpoint and credentials come from the usual AWS_ variables."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from lossgap_worker.addresses import ObjectAddress
from lossgap_worker.settings import MB
from lossgap_worker.store.files import File
from lossgap_worker.store.models import UnavailableError

if TYPE_CHECKING:
    from obstore import GetOptions

DEADLINE = timedelta(seconds=8)  # for at most `RANGE` bytes
RANGE = 8 * MB


@lru_cache(100)
def open_bucket(address: ObjectAddress) -> S3Store:
    is_plain = any(
        name.startswith("AWS_ENDPOINT") and url.startswith("http://")
        for name, url in os.environ.items()
    )
    return S3Store(
        address.bucket,
        prefix=address.key or None,
        client_options={"timeout": DEADLINE, "connect_timeout": "2s", "allow_http": is_plain},
        retry_config={
            "max_retries": 2,
            "retry_timeout": timedelta(seconds=1),
        },
    )


@contextmanager
def reaching_s3() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        if _is_denial(error):
            cause = "The object storage denies access. Check the AWS_ variables and its policy."
        elif "NoSuchBucket" in str(error):
            cause = "The object storage has no such bucket. Create it, or check its name."
        else:
            cause = "The object storage does not answer. Try again shortly."
        raise UnavailableError(cause) from error


def _is_denial(error: Exception) -> bool:
    is_typed = isinstance(error, PermissionDeniedError | UnauthenticatedError)
    return is_typed or bool(re.search("403 Forbidden|401 Unauthorized", str(error)))


def find_object(address: ObjectAddress) -> tuple[int, str | None] | None:
    """An object's size and version, or None if it is absent or out of reach."""
    with reaching_s3(), suppress(FileNotFoundError, PermissionDeniedError):
        found = open_bucket(address._replace(path=())).head(address.key)
        return found["size"], found["e_tag"]
    return None


@reaching_s3()
def download(address: ObjectAddress, size: int, version: str | None) -> File:
    """It fails if the object changes meanwhile, and so never mixes two tables."""
    objects, file = open_bucket(address._replace(path=())), File()
    for start in range(0, size, RANGE):
        options: GetOptions = {"range": (start, min(start + RANGE, size)), "if_match": version}
        file.append(memoryview(objects.get(address.key, options=options).bytes()))
    return file
