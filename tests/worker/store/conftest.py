import pytest

from tests.harness import Stack, until


@pytest.fixture(scope="package")
def redis_alone(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("redis")) as stack:
        stack.start("redis")
        until(stack.redis.ping)
        yield stack


@pytest.fixture
def stack(redis_alone):
    """A real Redis, empty, with no worker to take its messages."""
    redis_alone.redis.flushall()
    return redis_alone
