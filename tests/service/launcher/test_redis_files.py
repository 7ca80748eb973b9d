"""The room that `serve` holds for its Redis, which exits when it cannot append."""

import os
import sys

import pytest

from lossgap_service.launcher.embedded_redis import EmbeddedRedis
from tests.harness import Stack, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hold room")


def has_room(path, server):
    return 512 * path.stat().st_blocks >= server.files.headroom


def test_the_room_goes_to_the_newest_file_whatever_their_times(tmp_path):
    server, folder = EmbeddedRedis(tmp_path), tmp_path / "appendonlydir"
    folder.mkdir()
    names = ["10.incr", "9.incr", "11.base"]
    paths = [folder / f"appendonly.aof.{name}.aof" for name in names]
    for time, path in enumerate(paths):
        path.touch()
        os.utime(path, (time, time))
    server.files._hold_room_to_append()
    assert [has_room(path, server) for path in paths] == [True, False, False]


def test_a_file_that_has_grown_is_rewritten_and_the_next_has_room_at_once(tmp_path):
    server = EmbeddedRedis(tmp_path)
    files, redis = server.files, server._redis
    with Stack(tmp_path) as stack:
        stack.start("redis", server.command())
        until(lambda: not files._rewrite(pause=0))  # as after every start
        for _ in range(2):
            redis.set("large", bytes(files.headroom // 2))
        assert files._rewrite(pause=0)
        assert has_room(files._files()[-1], server)
        until(lambda: not files._rewrite(pause=0))
        assert redis.info()["aof_current_size"] < files.headroom
