"""Turn forms into the fields of a spec."""

from collections import defaultdict
from typing import Any, NamedTuple

from fastapi import Request

from lossgap.errors import InputError, quote
from lossgap_service.intake.budget import Reservation
from lossgap_service.intake.spec_fields import decode_field, takes_only_json
from lossgap_worker.settings import MB, Limits
from lossgap_worker.store import File, using_temporary_files

FILE_OR_ID = ("model", "baseline")
MOST_FIELDS = 20_000
MOST_TEXT = 4 * MB  # before parsing, which drops spaces and escapes


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


class Body(NamedTuple):
    """A request's fields and files."""

    fields: dict[str, Any]
    data: File | None = None
    model: File | None = None
    baseline: File | None = None


async def read_form(request: Request, reservation: Reservation, limits: Limits) -> Body:
    """The fields, with those in `spec` below the flat ones, and the files."""
    with using_temporary_files():
        form = await reservation.metered(request).form(max_fields=MOST_FIELDS, max_files=20)
    parts: dict[str, list[File | str]] = defaultdict(list)
    for name, part in form.multi_items():
        given = part if isinstance(part, str) else reservation.hold(File(part.file))
        # A browser sends an untouched file field as an empty file without a name.
        if name not in FILE_OR_ID or isinstance(part, str) or part.size or part.filename:
            parts[name].append(given)
    data = _file("data", parts.pop("data", []))
    model, baseline = (
        _file(name, parts.pop(name)) if any(isinstance(it, File) for it in parts[name]) else None
        for name in FILE_OR_ID
    )
    texts = {name: _texts(name, given) for name, given in parts.items()}
    if sum(len(text) for given in texts.values() for text in given) > MOST_TEXT:
        raise InputError("too_large", "The spec is larger than 1 MiB.")
    fields = {name: decode_field(name, given, limits) for name, given in texts.items() if given}
    spec = fields.pop("spec", {})
    if not isinstance(spec, dict):
        raise InputError("invalid_value", "spec: it must be a JSON object.")
    return Body(spec | fields, data, model, baseline)


def _file(name: str, parts: list[File | str]) -> File | None:
    if len(parts) > 1:
        raise InputError("invalid_value", f"{name}: send one file, not several.")
    if not parts:
        return None
    if isinstance(parts[0], File):
        return parts[0]
    if "\n" not in parts[0] and not parts[0].startswith(("[", "{")):
        raise InputError(
            "invalid_value", "data: this is text, not a file. With curl, write -F data=@FILE."
        )
    return File.of(parts[0].encode())


def _texts(name: str, parts: list[File | str]) -> list[str]:
    """The parts' texts but for empty ones, which is how browsers send untouched fields."""
    texts = []
    for part in parts:
        if isinstance(part, File) and not takes_only_json(name):
            raise InputError("unknown_field", f"Send the table in 'data', not in {quote(name)}.")
        if isinstance(part, File) and part.size > MB:
            raise InputError("too_large", f"{name}: it is larger than 1 MiB.")
        text = part if isinstance(part, str) else part.read().decode("utf-8-sig", "replace")
        texts += [text] if text else []
    return texts
