"""A process that has imported the service, and forks a copy for each command that a test starts.

An API or a worker spends three seconds on its imports, and the tests start dozens. The children
that these start are left to them, and `lossgap serve` is always started in the ordinary way.
"""

import importlib
import json
import os
import runpy
import subprocess
import sys
import threading
import time
from functools import cache

PRELOADED = (
    "uvicorn",
    "celery.apps.worker",
    "lossgap_service.cli",
    "lossgap_service.api.app",
    "lossgap_worker.runtime.worker",
)
_one_at_a_time = threading.Lock()


class Forked:
    """Like `subprocess.Popen` of `python -m` or `python -c`, in a session of its own."""

    def __init__(self, arguments, environment, folder, log):
        self._import_path, self.returncode = environment["PYTHONPATH"], None
        self.pid = self._ask([list(map(str, arguments)), environment, str(folder), str(log)])

    def poll(self):
        if self.returncode is None:
            self.returncode = self._ask(self.pid)
        return self.returncode

    def wait(self, timeout=60):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(str(self.pid), timeout)
            time.sleep(0.02)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def _ask(self, request):
        with _one_at_a_time:
            server = _server(self._import_path)
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())


@cache
def _server(import_path):
    """It ends with its input, and so with this process."""
    environment = os.environ | {"PYTHONPATH": import_path, "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-P", __file__], env=environment, **pipes)


def _serve():
    """Answer a command with its copy's id, and an id with its exit code. A copy returns."""
    for request in map(json.loads, sys.stdin):
        if isinstance(request, int):
            ended, status = os.waitpid(request, os.WNOHANG)
            reply = os.waitstatus_to_exitcode(status) if ended else None
        elif not (reply := os.fork()):
            return request
        print(json.dumps(reply), flush=True)
    os._exit(0)


def _become(arguments, environment, folder, log):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    flag, program, *sys.argv[1:] = arguments
    if flag == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        exec(program, {})


if __name__ == "__main__":
    from lossgap_worker.priority import importing

    with importing():
        for module in PRELOADED:
            importlib.import_module(module)
    _become(*_serve())
