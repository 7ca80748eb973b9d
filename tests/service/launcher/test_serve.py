"""`lossgap serve`, the installed wheel, and the commands of the compose file."""

import json
import re
import shutil
import signal
import site
import subprocess
import sys

import psutil
import pytest
import yaml

from lossgap_service.launcher.embedded_redis import find_server
from lossgap_service.settings import Settings
from tests.harness import LOSSGAP, Stack, living, until
from tests.helpers import ROOT, SMALL, TINY_JOB


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command, from the wheel. Only the dependencies are borrowed from this environment."""
    tmp_path = tmp_path_factory.mktemp("wheel")
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index"]
    subprocess.run([*pip, *tmp_path.glob("*.whl")], check=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    # numba knows its cache by the source's content, so this spares compiling all again.
    for cached in (ROOT / "lossgap").rglob("*.nb[ic]"):
        (folder := packages / cached.parent.relative_to(ROOT)).mkdir(exist_ok=True)
        shutil.copy(cached, folder)
    return python.with_name("lossgap")


@pytest.fixture(scope="module")
def stack(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    with Stack(folder, redis_url="", workers=1, data_dir=folder / ("long name " * 12)) as stack:
        stack.import_path = []
        stack.start("serve", [installed, "serve", "--demo"])
        yield stack


def test_the_wheel_runs_the_demo_outside_the_checkout(stack):
    report = until(lambda: re.search(r"report is at (\S+)", stack.log("serve")), seconds=300)
    assert re.search(r"^bmi +\d", stack.log("serve"), re.MULTILINE)
    assert stack.http.get(report[1]).is_success
    awaited = re.findall(r"Waiting for (the API|the worker|its job)", stack.log("serve"))
    assert (awaited[0], awaited[-1]) == ("the API", "its job")


def test_serve_restarts_its_parts_stops_cleanly_and_finds_old_jobs(stack, installed):
    job = stack.ready().run(SMALL, **TINY_JOB)
    assert stack.start("serve twice", [installed, "serve"]).wait(60) == 1
    assert "another lossgap serve" in stack.log("serve")

    for child in psutil.Process(stack.processes["serve"].pid).children():
        child.kill()
    assert stack.ready().run(SMALL, **TINY_JOB)["result"] == job["result"]

    orphans = family(stack.processes["serve"])
    try:
        stack.processes["serve"].kill()
        until(lambda: len(living(orphans)) == 1)  # its Redis, which the next one replaces
        stack.start("serve", [installed, "serve"])
        assert stack.ready().job(job["id"]) == job
        assert not living(orphans)
    finally:
        for orphan in living(orphans):
            orphan.kill()

    children = family(stack.processes["serve"])
    stack.processes["serve"].send_signal(signal.SIGINT)
    assert stack.processes["serve"].wait(60) == 0
    until(lambda: not living(children), seconds=5)


def with_tls_and_a_password(stack):
    """Make a certificate, have the stack use it, and return the options for its Redis."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost"
    request += " -addext subjectAltName=DNS:localhost"
    subprocess.run(request.split(), cwd=stack.folder, check=True)
    place = f"localhost:{stack.redis_port}/1?ssl_ca_certs={stack.folder / 'cert'}"
    stack.settings["redis_url"] = f"rediss://:p%40ss@{place}"
    options = f"--port 0 --tls-port {stack.redis_port} --tls-cert-file cert --tls-key-file key"
    return f"{options} --tls-auth-clients no --requirepass p@ss".split()


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH")
@pytest.mark.slow
def test_the_compose_files_commands_work_as_plain_processes_over_tls(tmp_path):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert services["api"]["ports"] == ["127.0.0.1:8000:8000"]
    health = json.loads(
        re.search(r"^ +CMD (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
    )
    with Stack(tmp_path, workers=1, api_keys="") as stack:
        address = ["--bind", "127.0.0.1", *with_tls_and_a_password(stack)]
        stack.start("redis", [find_server(), *services["redis"]["command"][1:], *address])
        stack.start("api", [*LOSSGAP, *services["api"]["command"]])
        for name in ("worker 1", "worker 2"):
            stack.start(name, [*LOSSGAP, *services["worker"]["command"]])
        until(lambda: stack.http.get("/readyz").json().get("worker_slots") == 2)
        assert stack.run(SMALL, **TINY_JOB)["status"] == "succeeded"
        assert stack.start("health", [sys.executable, *health[1:]]).wait(60) == 0
        assert not re.search("p(@|%40)ss", stack.log("api") + stack.log("worker"))


def test_compose_passes_on_every_setting_that_it_does_not_fix():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    fixed = {"host", "port", "allow_unauthenticated", "data_dir", "redis_dir", "demo"}
    wanted = {f"LOSSGAP_{name.upper()}" for name in Settings.model_fields.keys() - fixed}
    for role in ("api", "worker"):
        assert wanted <= {entry.partition("=")[0] for entry in services[role]["environment"]}
