"""The process that runs one step of the intake, within bounds of memory and time.

It reads a line of JSON and then the data, and writes a line of JSON and then the step's bytes.
"""

import errno
import json
import math
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from lossgap.errors import InputError
from lossgap_service.intake.steps import STEPS
from lossgap_worker.logs import describe
from lossgap_worker.settings import MB, Limits


def _cap_memory(limits: Limits) -> None:
    """Not every format tells its unpacked size beforehand."""
    given, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = 1024 * MB + 12 * limits.max_body_bytes
    if given == resource.RLIM_INFINITY or cap < given:
        with suppress(ValueError, OverflowError):  # macOS may refuse
            resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))


def _answer() -> tuple[dict[str, Any], bytes]:
    name, argument, given = json.loads(sys.stdin.buffer.readline())
    limits = Limits(**given)
    _cap_memory(limits)
    signal.alarm(math.ceil(min(limits.max_unit_seconds, 1e9)))
    try:
        value, rest = STEPS[name](argument, sys.stdin.buffer.read(), limits)
    except InputError as error:
        return {"error": [error.code, error.detail]}, b""
    except MemoryError:
        sys.exit(errno.ENOMEM)
    except Exception as error:
        return {"fault": describe(error)}, b""
    return {"value": value}, rest


if __name__ == "__main__":
    answer, rest = _answer()
    sys.stdout.buffer.writelines([json.dumps(answer).encode(), b"\n", rest])
