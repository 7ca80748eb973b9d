"""Turn forms into the fields of a spec."""

from collections import defaultdict
from typing import Any, NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile

from lossgap.errors import InputError, quote
from lossgap_service.intake.spec_fields import decode_field, json_types
from lossgap_worker.settings import MB, Limits

MOST_FIELDS = 20_000


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


class Body(NamedTuple):
    """A request's fields and files."""

    fields: dict[str, Any]
    data: bytes | None = None
    model: bytes | None = None


async def read_form(request: Request, limits: Limits) -> Body:
    """The fields, with those in `spec` below the flat ones, and the files."""
    async with request.form(max_fields=MOST_FIELDS, max_files=20) as form:
        parts = defaultdict(list)
        for name, part in form.multi_items():
            parts[name].append(part)
        # A browser sends an untouched file field as an empty file without a name.
        parts["model"] = [p for p in parts["model"] if isinstance(p, str) or p.size or p.filename]
        has_model = any(isinstance(part, UploadFile) for part in parts["model"])
        data = await _file("data", parts.pop("data", []))
        model = await _file("model", parts.pop("model")) if has_model else None
        texts = {name: await _texts(name, given) for name, given in parts.items()}
    fields = {name: decode_field(name, given, limits) for name, given in texts.items() if given}
    spec = fields.pop("spec", {})
    if not isinstance(spec, dict):
        raise InputError("invalid_value", "spec: it must be a JSON object.")
    return Body(spec | fields, data, model)


async def _file(name: str, parts: list[UploadFile | str]) -> bytes | None:
    if len(parts) > 1:
        raise InputError("invalid_value", f"{name}: send one file, not several.")
    if not parts:
        return None
    if isinstance(parts[0], UploadFile):
        return await parts[0].read()
    if "\n" not in parts[0] and not parts[0].startswith(("[", "{")):
        raise InputError(
            "invalid_value", "data: this is text, not a file. With curl, write -F data=@FILE."
        )
    return parts[0].encode()


async def _texts(name: str, parts: list[UploadFile | str]) -> list[str]:
    """The parts' texts but for empty ones, which is how browsers send untouched fields."""
    texts = []
    for part in parts:
        if isinstance(part, UploadFile) and json_types(name) != {"object"}:
            raise InputError("unknown_field", f"Send the table in 'data', not in {quote(name)}.")
        if isinstance(part, UploadFile) and (part.size or 0) > MB:
            raise InputError("too_large", f"{name}: it is larger than 1 MiB.")
        text = part if isinstance(part, str) else (await part.read()).decode("utf-8-sig", "replace")
        texts += [text] if text else []
    return texts
