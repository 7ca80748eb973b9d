"""Open the model of a library call: a path, a file's bytes, an endpoint or an object."""

import os
from collections.abc import Mapping
from pathlib import Path

from lossgap.errors import quote
from lossgap.models.fitted.base import FittedModel, unreadable_model
from lossgap.models.fitted.endpoints import connect
from lossgap.models.fitted.files import read_model
from lossgap.models.fitted.logged import is_logged, load_logged
from lossgap.models.fitted.objects import from_object
from lossgap.models.hosts import EndpointSettings
from lossgap.models.options import Endpoint
from lossgap.validation import parse


def open_model(given: object, frame: object = None) -> FittedModel:
    """`frame` is the caller's table, whose kind and types an object is given."""
    if isinstance(given, Mapping | Endpoint):
        return connect(parse(Endpoint, given, "model"), EndpointSettings())
    if is_logged(given):
        given = load_logged(given)
    elif isinstance(given, str | os.PathLike):
        given = read_file(given)
    return read_model(given) if isinstance(given, bytes) else from_object(given, frame)


def read_file(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise unreadable_model(f"cannot read {quote(path)}: {error.strerror}.") from None
