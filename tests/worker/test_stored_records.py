"""What an earlier release stored still opens. A new format adds a saved store, and edits none."""

import json
from pathlib import Path

import pytest

from tests.harness import Stack, until
from tests.helpers import problem

WRITERS = {
    "hash": lambda redis, key, value: redis.hset(key, mapping=value),
    "zset": lambda redis, key, value: redis.zadd(key, value),
    "list": lambda redis, key, value: redis.rpush(key, *value),
    "set": lambda redis, key, value: redis.sadd(key, *value),
    "string": lambda redis, key, value: redis.set(key, value),
}


def holds(now, then):
    """Whether a reply has all that it had; it may have gained fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then) if isinstance(then, float) else then)


def test_format_1(tmp_path):
    saved = json.loads(Path(__file__).with_name("format_1.json").read_text())
    with Stack(tmp_path, workers=1) as stack:
        stack.start("redis")
        until(stack.redis.ping)
        for key, (kind, value) in saved["keys"].items():
            WRITERS[kind](stack.redis, key, value)
        stack.up("api", "worker")
        for path, reply in saved["replies"].items():
            assert holds(stack.http.get(path).json(), reply), path
        assert stack.job(saved["unfinished"], wait=120)["status"] == "succeeded"

        stack.redis.hset(f"lossgap:{saved['unfinished']}", "format", 99)
        problem(stack.http.get(f"/v1/jobs/{saved['unfinished']}"), 409, "newer_format")
