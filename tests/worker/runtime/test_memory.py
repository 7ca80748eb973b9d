"""Kills for memory, with files for the kernel's. benchmarks/single_faults.py has real ones."""

import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from billiard.exceptions import WorkerLostError
from billiard.pool import human_status
from celery.worker.request import Request

from lossgap_worker.runtime import celery_adapter, memory

HOLDER = "import sys; held = b'x' * int(sys.argv[1]); print(flush=True); input()"


@pytest.mark.parametrize(
    ("ending", "kills", "for_memory"),
    [(signal.SIGKILL, 8, True), (signal.SIGKILL, 7, False), (signal.SIGSEGV, 8, False)],
)
def test_a_death_is_laid_to_memory_if_the_kernel_has_killed_meanwhile(
    tmp_path, monkeypatch, ending, kills, for_memory
):
    noted = []
    tasks = SimpleNamespace(note_crash=lambda _, for_memory: noted.append(for_memory))
    monkeypatch.setattr(memory, "PROC", tmp_path)
    monkeypatch.setattr(celery_adapter, "own_store", lambda: SimpleNamespace(tasks=tasks))
    monkeypatch.setattr(celery_adapter, "attempt_of", id)
    for method in ("__init__", "on_failure"):
        monkeypatch.setattr(Request, method, lambda *_: None)
    (tmp_path / "vmstat").write_text("pgfault 1\noom_kill 7\n")
    request = celery_adapter.CrashNotingRequest()
    (tmp_path / "vmstat").write_text(f"pgfault 2\noom_kill {kills}\n")
    request.on_failure(SimpleNamespace(exception=WorkerLostError(human_status(-ending))))
    assert noted == [for_memory]


@pytest.fixture
def container(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CGROUP", tmp_path)
    for name, text in {"oom.group": "1", "max": "1000", "stat": "anon 500\nfile 490"}.items():
        (tmp_path / f"memory.{name}").write_text(f"{text}\n")
    return tmp_path


@pytest.mark.parametrize(("name", "text"), [("oom.group", "0"), ("max", "max")])
def test_the_kernel_is_left_to_it_where_it_kills_one_process(container, name, text):
    assert memory.room_in_container() == 450
    (container / f"memory.{name}").write_text(text)
    assert memory.room_in_container() is None


def test_the_largest_task_is_killed_before_the_whole_container_would_be(container):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", HOLDER, "1"], **pipes) as small,
        subprocess.Popen([sys.executable, "-c", HOLDER, "50000000"], **pipes) as large,
    ):
        small.stdout.readline(), large.stdout.readline()

        def busy_slots():
            (container / "memory.oom.group").unlink()  # which ends the watch
            return [small.pid, large.pid, None]

        watch = memory.MemoryWatch()
        before = watch.kills()
        (container / "memory.stat").write_text("anon 960\n")
        watch.guard_container(busy_slots)
        assert (large.wait(10), small.poll()) == (-signal.SIGKILL, None)
        assert watch.kills() > before
        small.kill()
