"""Run the API or a worker in this process."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Mapping
from types import FrameType

import typer
from pydantic import ValidationError
from pydantic_settings import SettingsError

from lossgap_service.exits import BAD_INPUT, stop
from lossgap_service.settings import Settings
from lossgap_worker.logs import configure_logging
from lossgap_worker.priority import importing

SUPERVISOR = "LOSSGAP_SUPERVISOR_PID"
GRACE_SECONDS = 30  # for open requests, once the API is told to stop


def settings_from(flags: Mapping[str, object]) -> Settings:
    """The settings. Flags go into the environment, where child processes find them too."""
    for name, value in flags.items():
        if value is not None and value is not False:
            os.environ[f"LOSSGAP_{name.upper()}"] = str(value)
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        stop(f"the setting {first['loc'][0]} is wrong: {first['msg']}.", BAD_INPUT)
    except SettingsError as error:
        stop(f"a setting is no valid JSON: {error}.", BAD_INPUT)


def listen(settings: Settings) -> socket.socket:
    if settings.is_exposed:
        stop(
            f"on {settings.host}, other machines could use the API without a key. Set "
            "LOSSGAP_API_KEYS, or pass --allow-unauthenticated.",
            BAD_INPUT,
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        stop(f"cannot listen on {settings.host}:{settings.port}: {reason}. Try another --port.")


def run_api(settings: Settings) -> None:
    _die_with_supervisor()
    listener = listen(settings)
    # Accepted connections inherit it. Without it, each small reply would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    with importing():
        import uvicorn

        from lossgap_service.api.app import create_app

        configure_logging(settings.log_level)
        app = create_app(settings)
    sys.setswitchinterval(0.001)  # a status read takes the interpreter's lock a dozen times

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.context.waiter.close()
            super().handle_exit(sig, frame)

    config = uvicorn.Config(
        app,
        root_path=settings.root_path.rstrip("/"),
        log_config=None,
        access_log=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    Server(config).run([listener])


def run_worker() -> None:
    _die_with_supervisor()
    with importing():
        from lossgap_worker.runtime.worker import run_worker

    raise typer.Exit(run_worker())


def _die_with_supervisor() -> None:
    """A killed `lossgap serve` cannot stop its children, so each watches for that itself."""

    def watch(supervisor: int) -> None:
        while os.getppid() == supervisor:
            time.sleep(0.2)
        os.killpg(0, signal.SIGKILL)

    if SUPERVISOR in os.environ and os.getpgrp() == os.getpid():
        threading.Thread(target=watch, args=(int(os.environ[SUPERVISOR]),), daemon=True).start()
