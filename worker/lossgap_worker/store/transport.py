"""The adapter that makes kombu connect as the store does. It would read a URL otherwise."""

from typing import Any, cast

import redis
from kombu.transport import redis as kombu_redis

from lossgap_worker.store.server import connection_pool, server_at


class Channel(kombu_redis.Channel):
    from_transport_options = (*kombu_redis.Channel.from_transport_options, "redis_url")
    redis_url = ""
    do_restore = False  # leases bring back what a closed channel held

    def _get_pool(self, asynchronous: bool = False) -> redis.ConnectionPool:
        pool, channel = connection_pool(self.redis_url), cast(Any, self)

        class Watched(pool.connection_class):  # type: ignore[name-defined, misc]
            """A connection that leaves kombu's event loop when it closes."""

            def disconnect(self, *args: Any, **kwargs: Any) -> None:
                super().disconnect(*args, **kwargs)
                if channel._registered:
                    channel._on_connection_disconnect(self)

        pool.connection_class = Watched
        return pool

    def _create_client(self, asynchronous: bool = False) -> Any:
        """Publishing shares the store's client, which renews all connections if one is silent."""
        if asynchronous:
            return super()._create_client(asynchronous)  # type: ignore[misc]
        return server_at(self.redis_url)

    def _queue_bind(self, *_: Any) -> None:
        """Messages go straight to their queue, so no key outside our prefix need record a route."""


class Transport(kombu_redis.Transport):
    Channel = Channel
