"""The data folder of `lossgap serve`, on a small file system that really fills up."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.harness import LOSSGAP, Stack, until
from tests.helpers import SMALL, TINY_JOB, problem, unruly

MOUNT = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=100m none "$0" && exec "$@"']
"""Runs a command with a file system of its own, which needs no privileges."""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    (disk := folder / "disk").mkdir()
    if subprocess.run(["env", *MOUNT, disk, "true"], check=False).returncode:
        pytest.skip("no file system can be mounted here")
    settings = {"redis_url": "", "workers": 1, "lease_seconds": 2, "data_dir": disk / "data"}
    with Stack(folder, {"TMPDIR": str(disk)}, **settings) as stack:
        serve = stack.start("serve", [*MOUNT, disk, *LOSSGAP, "serve"])
        stack.ready().disk = Path(f"/proc/{serve.pid}/root{disk}")
        yield stack


@pytest.fixture(autouse=True)
def _leave_room(stack):
    """Whatever became of the test."""
    yield
    (stack.disk / "filler").unlink(missing_ok=True)


def fill(disk, leaving=0):
    room = os.statvfs(disk)
    with (disk / "filler").open("ab", buffering=0) as filler, suppress(OSError):
        filler.write(bytes(max(room.f_bavail * room.f_frsize - leaving, 0)))


def files_with(disk, text):
    with suppress(FileNotFoundError):  # during a rewrite
        return [path for path in disk.rglob("*") if path.is_file() and text in path.read_bytes()]
    return files_with(disk, text)


def job_with(stack, secret):
    """In a column's name, a level and the metadata."""
    head, *rows = SMALL.splitlines()
    levels = [b"%s,%s" % (row, [secret, b"other"][at % 2]) for at, row in enumerate(rows)]
    table = b"\n".join([head + b"," + secret, *levels])
    job = stack.run(table, metadata={"client": secret.decode()}, **TINY_JOB)
    assert {"appendonlydir", job["id"], job["dataset"]} == {
        path.parent.name for path in files_with(stack.disk, secret)
    }
    return job["id"]


def test_a_full_disk_stops_only_intake_and_work_and_deleted_data_still_goes(stack):
    slow, secret = unruly(subsamples=8, seconds=0.02), b"Zq7Wv3Kx"
    finished, unwanted = stack.run(SMALL, **slow), job_with(stack, secret)
    fill(stack.disk, leaving=15_000_000)
    for reply in (stack.post(SMALL, **TINY_JOB), stack.http.post("/v1/datasets", content=SMALL)):
        assert "disk is too full" in problem(reply, 507, "disk_full")

    (stack.disk / "filler").unlink()
    waiting = stack.under_way(SMALL, **slow)
    fill(stack.disk)
    problem(stack.post(SMALL, **TINY_JOB), 507, "disk_full")
    assert stack.job(finished["id"]) == finished
    assert stack.http.get(f"/v1/jobs/{finished['id']}/report").is_success
    assert stack.http.delete(f"/v1/jobs/{unwanted}").status_code == 204
    until(lambda: not files_with(stack.disk / "data", secret), seconds=60)

    def is_full_for_good():
        fill(stack.disk)
        return not (stack.disk / "data" / "spare").stat().st_size

    until(is_full_for_good)
    assert (ready := stack.http.get("/readyz")).is_success, ready.text + stack.log("serve")
    assert stack.job(waiting)["status"] == "running"
    assert stack.http.delete(f"/v1/jobs/{finished['id']}").status_code == 204
    (stack.disk / "filler").unlink()
    assert stack.result(waiting) == finished["result"]
    assert "restarting" not in stack.log("serve")


def test_what_is_deleted_just_before_a_stop_is_gone_too(stack):
    secret = b"Jp4Ny8Rb"
    stack.http.delete(f"/v1/jobs/{job_with(stack.ready(), secret)}").raise_for_status()
    handle = os.open(stack.disk, os.O_RDONLY)  # which keeps the file system
    try:
        stack.processes["serve"].send_signal(signal.SIGINT)
        assert stack.processes["serve"].wait(60) == 0
        disk = Path(f"/proc/self/fd/{handle}")
        assert (files_with(disk, secret), bool(files_with(disk, b"lossgap:totals"))) == ([], True)
    finally:
        os.close(handle)
