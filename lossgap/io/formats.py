"""Tell a file's format from its content."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections import Counter
from dataclasses import replace

from lossgap.errors import quote
from lossgap.io.columnar import COLUMNAR, grid_from_columnar
from lossgap.io.delimited import grid_from_text
from lossgap.io.frames import grid_from_object
from lossgap.io.grid import Grid, ambiguous, unreadable
from lossgap.io.limits import SizeLimits
from lossgap.io.workbook import grid_from_workbook
from lossgap.spec import ReadOptions

GZIP = b"\x1f\x8b"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])')
CODE_FENCE = re.compile(rb"\s*```\w*(\s.*\n)```\s*\Z", re.DOTALL)
FORMATS = "CSV or similar text (also gzipped), Parquet, Arrow, xlsx, JSON or JSON Lines"


def grid_from_bytes(data: bytes, options: ReadOptions, limits: SizeLimits) -> Grid:
    if data.startswith(GZIP):
        data = _gunzip(data, limits)
    if data.startswith(WORKBOOKS):
        return grid_from_workbook(data, options, limits)
    for start, (name, scan) in COLUMNAR.items():
        if data.startswith(start):
            return grid_from_columnar(data, name, scan, limits)
    text, encoding = _to_utf8(data, options.encoding)
    if fenced := CODE_FENCE.match(text):
        text = fenced[1]
    if JSON_START.match(text) and options.delimiter is None:
        grid = grid_from_object(_parse_json(text), limits)
    else:
        grid = grid_from_text(text, options, limits)
    return replace(grid, found=ReadOptions(encoding=encoding).over(grid.found))


def is_packed(data: bytes) -> bool:
    """Whether the table may be far larger than the file."""
    return data.startswith((GZIP, *WORKBOOKS, *COLUMNAR))


def _gunzip(data: bytes, limits: SizeLimits) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while chunk := file.read(2**22):
                limits.check_unpacked(unpacked.tell() + len(chunk))
                unpacked.write(chunk)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(f"The gzip file is damaged or cut short: {error}.") from None
    return unpacked.getvalue()


def _to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    candidates = [encoding] if encoding else _likely_encodings(data)
    for candidate in candidates:
        try:
            text = data if candidate == "utf-8" and data.isascii() else _recode(data, candidate)
        except LookupError:
            raise unreadable(f"read.encoding: unknown encoding {quote(candidate)}.") from None
        except ValueError:
            continue
        if b"\x00" not in text:
            return text.removeprefix(codecs.BOM_UTF8), candidate
        line = text.count(b"\n", 0, text.index(b"\x00")) + 1
        raise unreadable(f"Line {line} holds a NUL byte, so this is no text. Send {FORMATS}.")
    raise unreadable(
        f"The file is not text in {' or '.join(candidates)}. Set read.encoding, or send {FORMATS}."
    )


def _recode(data: bytes, encoding: str) -> bytes:
    return data.decode(encoding).encode()


def _likely_encodings(data: bytes) -> list[str]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ["utf-16"]
    if b"\x00" in data[:2]:
        return ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    return ["utf-8", "cp1252"]


def _parse_json(text: bytes) -> object:
    try:
        return json.loads(text, object_pairs_hook=unique_keys)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise unreadable(f"The JSON is broken at line {error.lineno}: {error.msg}.") from None
    except RecursionError:
        raise unreadable("The JSON is nested too deeply to be a table.") from None
    return [_parse_line(line, at) for at, line in enumerate(text.splitlines(), 1) if line.strip()]


def _parse_line(line: bytes, number: int) -> object:
    try:
        return json.loads(line, object_pairs_hook=unique_keys)
    except (json.JSONDecodeError, RecursionError):
        raise unreadable(f"Line {number} of the JSON Lines file is not valid JSON.") from None


def unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A JSON object, unless a repeated key would silently hide a value."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ambiguous(f"A JSON object has the key {quote(repeated)} twice. Rename one.")
    return entries
