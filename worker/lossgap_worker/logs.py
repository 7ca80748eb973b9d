"""One JSON object per line, without tracebacks or error texts, which may quote users' data."""

import json
import logging
import traceback
from datetime import UTC, datetime
from pathlib import Path

from redis import RedisError


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        is_ours = record.name.startswith("lossgap")
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            # Other libraries put tracebacks and addresses into the arguments of their messages.
            "message": record.getMessage() if is_ours else str(record.msg).strip().split("\n")[0],
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            entry |= describe(record.exc_info[1])
        return json.dumps(entry)


def describe(error: BaseException) -> dict[str, str]:
    """The kind of error, and the line that raised it."""
    error = getattr(error, "exc", error)  # Celery's pool wraps what it reports
    error = error.__cause__ if isinstance(error.__cause__, RedisError) else error
    frames = traceback.extract_tb(error.__traceback__)
    place = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return {"error": type(error).__name__, "at": place}


def fields(**values: object) -> dict[str, object]:
    """The `extra` of a log call."""
    return {"fields": values}


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("lossgap_service", "lossgap_worker"):
        logging.getLogger(package).setLevel(level.upper())
