"""`lossgap serve`: start every role as a process, restart those that die, and stop them all."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import httpx
import typer

from lossgap_service.exits import stop
from lossgap_service.launcher.embedded_redis import EmbeddedRedis, store_of_serve
from lossgap_service.launcher.roles import SUPERVISOR, listen
from lossgap_service.settings import Settings

PATIENCE = {signal.SIGINT: 3, signal.SIGHUP: 3, signal.SIGTERM: 60}
"""Seconds that running tasks get to finish. Whatever is cut off runs again after a restart."""
SLOWEST_START, REMINDER = 300, 15


class Child:
    """A supervised process, in a group of its own, so that its children end with it."""

    def __init__(self, name: str, command: list[str], environment: dict[str, str]) -> None:
        self.name, self._command, self._environment = name, command, environment
        self._start()

    def _start(self) -> None:
        self._started = time.monotonic()
        self._process = subprocess.Popen(
            self._command, env=self._environment, stdin=subprocess.DEVNULL, start_new_session=True
        )

    @property
    def is_dead(self) -> bool:
        return self._process.poll() is not None

    def restart_if_dead(self, trouble: Callable[[], str]) -> None:
        if self.is_dead and time.monotonic() - self._started > 1:
            ended = f"The {self.name} ended ({self._process.returncode}); restarting."
            with suppress(OSError):  # the log may lie on the disk that is full
                typer.echo(f"{ended} {trouble()}".strip(), err=True)
            self._kill_group()
            self._start()

    def ask_to_end(self) -> None:
        self._process.terminate()

    def end(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0))
        self._kill_group()
        self._process.wait()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def serve(settings: Settings, demo: Callable[[Settings], None]) -> None:
    own_redis = None if settings.redis_url else EmbeddedRedis(settings.data_dir)
    listen(settings).close()
    environment = {"LOSSGAP_LOG_LEVEL": "warning" if settings.demo else "info", **os.environ}
    environment[SUPERVISOR] = str(os.getpid())
    store = store_of_serve(settings) if own_redis else {"redis_url": settings.redis}
    environment |= {f"LOSSGAP_{name.upper()}": value for name, value in store.items()}
    redis_command = own_redis.command() if own_redis else None

    received: list[signal.Signals] = []
    for number in PATIENCE:
        signal.signal(number, lambda number, _: received.append(signal.Signals(number)))
    stores = [Child("Redis", redis_command, environment)] if redis_command else []
    roles = [
        Child(role, [sys.executable, "-P", "-m", "lossgap_service", role], environment)
        for role in ("api", "worker")
    ]
    try:
        if own_redis:
            own_redis.files.start()
        if _becomes_ready(settings, [*stores, *roles], received):
            typer.echo(
                f"lossgap is ready at {settings.url}. Open it in a browser. Ctrl-C stops it."
            )
            if settings.demo:
                threading.Thread(target=demo, args=(settings,), daemon=True).start()
        while not received:
            time.sleep(0.2)
            for child in (*stores, *roles) if not received else ():
                child.restart_if_dead(own_redis.trouble if own_redis else str)
    finally:
        _end(roles, PATIENCE[received[0]] if received else 0)
        if own_redis:
            own_redis.files.finish(30)
        _end(stores, 30)


def _becomes_ready(
    settings: Settings, children: list[Child], received: list[signal.Signals]
) -> bool:
    started, reason, told = time.monotonic(), "The API does not answer.", ("", 0)
    with httpx.Client(base_url=settings.url, trust_env=False) as http:
        while not received:
            for child in children:
                if child.is_dead:
                    where = "redis.log in the data folder" if child.name == "Redis" else "above"
                    stop(f"the {child.name} did not start; see {where}.")
            if (waited := time.monotonic() - started) > SLOWEST_START:
                stop(f"not ready in time. {reason}")
            awaited = "the API to load"
            with suppress(httpx.HTTPError):
                if (reply := http.get("/readyz")).is_success:
                    return True
                reason = reply.json()["detail"]
                awaited = "the worker" if reply.json()["code"] == "no_workers" else "Redis to open"
            if told != (told := (awaited, int(waited / REMINDER))):
                typer.echo(f"[{waited:.0f} s] Waiting for {awaited} ...", err=True)
            time.sleep(0.1)
    return False


def _end(children: list[Child], patience: float) -> None:
    deadline = time.monotonic() + patience
    for child in children:
        child.ask_to_end()
    for child in children:
        child.end(deadline)
