"""Receivers that misbehave, on a real Redis. test_platform.py has the calls' content."""

import socket
import threading
import time
from contextlib import suppress

import pytest

from lossgap_worker.runtime import webhooks
from tests.harness import Stack, until
from tests.receiver import SECRET, Receiver
from tests.records import OWNER, accept, store_on


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path) as stack:
        stack.start("redis")
        until(lambda: stack.redis.ping())
        settings = {"webhook_hosts": "127.0.0.1", "webhook_secret": SECRET}
        stack.store = store_on(stack, **settings)
        yield stack


@pytest.fixture
def mute():
    """It takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def end_a_job(store, port):
    store.jobs.cancel(OWNER, job := accept(store, webhook=f"http://127.0.0.1:{port}/"))
    return job


def test_a_receiver_that_hangs_holds_up_no_other(stack, mute, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT", 1000)
    monkeypatch.setattr(webhooks, "MOST_CALLS", 11)
    monkeypatch.setattr(webhooks, "MOST_TO_ONE_RECEIVER", 10)
    hanging = [end_a_job(stack.store, mute.getsockname()[1]) for _ in range(20)]
    with Receiver() as healthy:
        end_a_job(stack.store, healthy.server_port)
        webhooks.Caller(stack.store).call_due()
        until(lambda: healthy.calls, seconds=30)
    attempts = [stack.redis.hget(f"lossgap:{job}", "webhook_attempts") for job in hanging]
    assert sorted(attempts) == ["0"] * 10 + ["1"] * 10
    assert all(stack.redis.zscore("lossgap:webhooks", job) for job in hanging)


def test_a_reply_that_trickles_in_is_given_up(stack, mute, monkeypatch):
    def trickle():
        with mute.accept()[0] as caller, suppress(OSError):
            caller.sendall(b"HTTP/1.1 200 OK\r\nSlow: ")
            while True:
                caller.sendall(b"a")
                time.sleep(0.05)

    monkeypatch.setattr(webhooks, "TIMEOUT", 0.5)
    threading.Thread(target=trickle, daemon=True).start()
    end_a_job(stack.store, mute.getsockname()[1])
    webhooks.Caller(stack.store).call_due()
    until(lambda: stack.store.workers.totals().get("webhooks:retried"), seconds=30)
