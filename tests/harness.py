"""Run the real service as processes, for tests and benchmarks."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from redis import Redis, RedisError

from lossgap_service.launcher.embedded_redis import find_server
from tests.forking import Forked

LOSSGAP = [sys.executable, "-m", "lossgap_service"]
ROOT = Path(__file__).parent.parent
PLUGIN = ROOT / "tests" / "plugin"
CHECKOUT = [ROOT, ROOT / "service", ROOT / "worker"]
DOOMED_API = """
import os, pkgutil, signal, sys
from lossgap_service.cli import app

owner, _, method = sys.argv[1].rpartition(".")
setattr(pkgutil.resolve_name(owner), method, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
app(["api"])
"""
DOOMED = [sys.executable, "-c", DOOMED_API]

_given_ports = set()


def free_port():
    """Never the same twice, since the server that got it may not listen yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def living(processes):
    return [each for each in processes if each.is_running() and each.status() != "zombie"]


def until(condition, seconds=120):
    """The condition's first true value."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, RedisError):
            if value := condition():
                return value
        time.sleep(pause)
        pause = min(1.3 * pause, 0.25)  # asking takes time from the processes that are awaited
    raise TimeoutError(f"still not so after {seconds} s")


class Stack:
    """Processes that share a folder, a port and settings. Leaving the block ends them all."""

    forks = False
    """Whether to spare the imports, as the tests do. Benchmarks measure ordinary starts."""

    def __init__(self, folder, environment=(), **settings):
        self.environment = dict(environment)
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=330, trust_env=False)
        self.redis_port, self.database = free_port(), 0
        self.settings = {"port": self.port, "workers": 2} | settings
        self.settings.setdefault("redis_url", f"redis://127.0.0.1:{self.redis_port}/0")
        self.import_path = [self.folder / "first", PLUGIN, *CHECKOUT]
        self.processes = {}
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            self._kill(process)
        self.http.close()

    def start(self, name, command=None, **settings):
        """`name` is a role, with any suffix after a space."""
        role = name.split()[0]
        command = command or (self.redis_command() if role == "redis" else [*LOSSGAP, role])
        foreign = ("LOSSGAP_", "AWS_")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        environment |= self.environment
        environment |= {
            f"LOSSGAP_{k.upper()}": str(v) for k, v in (self.settings | settings).items()
        }
        path = [each for each in self.import_path if each.exists()]
        environment["PYTHONPATH"] = os.pathsep.join(map(str, path))
        is_ours = command[:3] in (LOSSGAP, DOOMED) and "serve" not in command
        with (self.folder / f"{role}.log").open("ab") as log:
            if self.forks and is_ours and path == [PLUGIN, *CHECKOUT]:
                process = Forked(command[1:], environment, self.folder, log.name)
            else:
                places = {"cwd": self.folder, "stdout": log, "stderr": log}
                process = subprocess.Popen(
                    command, env=environment, start_new_session=True, **places
                )
        self.processes[name] = process
        self._started.append(process)
        return process

    def redis_command(self, *options, server=None):
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        place = ["--bind", "127.0.0.1", "--port", str(self.redis_port)]
        return [server or find_server(), *place, *durable, *options]

    def up(self, *names):
        for name in names or ("redis", "api", "worker"):
            self.start(name)
        return self.ready()

    def ready(self):
        until(lambda: self.http.get("/readyz").is_success)
        return self

    @contextmanager
    def another_api(self, folder, **settings):
        """An API with settings of its own on this Redis, which spares starting more workers."""
        with Stack(folder, redis_url=self.settings["redis_url"], **settings) as other:
            other.redis_port = self.redis_port
            yield other.up("api")

    def until_idle(self):
        until(lambda: not self.redis.exists("lossgap:active:queued", "lossgap:active:running"))

    def kill(self, name):
        """kill -9, with all its children."""
        self._kill(self.processes.pop(name))

    def _kill(self, process):
        if process.poll() is None:
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            process.send_signal(signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    @contextmanager
    def api_that_dies_in(self, method):
        """A client of another API process, whose death ends the block.

        Its spare process for reading files must end with it.
        """
        port = free_port()
        doomed = self.start("api doomed", [*DOOMED, method], port=port)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http:
            until(lambda: http.get("/livez").is_success)
            api = psutil.Process(doomed.pid)
            until(lambda: any(each.children() for each in api.children()))
            family = api.children(recursive=True)
            with suppress(httpx.TransportError):
                yield http
        assert doomed.wait(10) == -signal.SIGKILL
        until(lambda: not living(family), seconds=20)

    def slots(self, name="worker"):
        """The processes that run a worker's units."""
        found = []
        for child in psutil.Process(self.processes[name].pid).children():
            with suppress(psutil.Error):
                found += [child] if "spawn_main" in " ".join(child.cmdline()) else []
        return found

    @property
    def redis(self):
        """The server itself, past any proxy or sentinel."""
        return Redis("127.0.0.1", self.redis_port, self.database, decode_responses=True, protocol=2)

    def log(self, role):
        return (self.folder / f"{role}.log").read_text()

    def post(self, data, query="", headers=None, **spec):
        files = {"data": data, "spec": json.dumps({"target": "y", **spec})}
        return self.http.post(f"/v1/jobs?{query}", files=files, headers=headers)

    def submit(self, data, **spec):
        return self.post(data, **spec).raise_for_status().json()["id"]

    def job(self, job_id, wait=0):
        return self.http.get(f"/v1/jobs/{job_id}?wait={wait}").json()

    def under_way(self, data, **spec):
        job = self.submit(data, **spec)
        until(lambda: self.job(job)["progress"]["done"])
        return job

    def running(self, data, **spec):
        job = self.submit(data, **spec)
        until(lambda: self.job(job)["status"] == "running")
        return job

    def result(self, job_id):
        return until(lambda: self.job(job_id, wait=5).get("result"))

    def run(self, data, **spec):
        return self.post(data, "wait=300", **spec).raise_for_status().json()

    def metric(self, name):
        lines = self.http.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"lossgap_{name}"))
