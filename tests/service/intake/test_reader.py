"""Whatever a step does in its own process, the caller gets an answer."""

import asyncio
import gzip
import os
import signal
import time

import pytest

from lossgap import InputError
from lossgap_service.intake.child import StepError
from lossgap_service.intake.processes import Children
from lossgap_service.intake.reader import Load, Reader
from lossgap_worker.settings import Limits
from lossgap_worker.store import File, TableFile
from tests.harness import until

PACKED = File.of(gzip.compress(b"a"))


def run(step, data=PACKED, **limits):
    return asyncio.run(Reader(Limits(**limits)).run(step, Load("owner", TableFile(data))))


def test_a_large_file_arrives_whole_in_another_process():
    data = os.urandom(20_000_000)
    file, copy = File.of(data), File()
    assert file.read(5) == data[:5]
    assert run(lambda _: copy.append(file.read()) or os.getpid(), file) != os.getpid()
    assert copy.read() == file.read() == data


@pytest.mark.parametrize(
    ("step", "limits", "code"),
    [
        (lambda *_: os.kill(os.getpid(), signal.SIGSEGV), {}, "unreadable_data"),
        (lambda *_: os.abort(), {}, "too_large"),
        (lambda *_: bytearray(2**31), {"max_body_bytes": 100}, "too_large"),
        (lambda *_: time.sleep(1000), {"max_unit_seconds": 0.1}, "limit_exceeded"),
        (lambda *_: time.sleep(1000), {"max_check_seconds": 0.1}, "limit_exceeded"),
    ],
)
def test_a_crash_or_a_limit_is_a_refusal(step, limits, code):
    with pytest.raises(InputError) as refusal:
        run(step, **limits)
    assert refusal.value.code == code


def test_an_unexpected_error_comes_without_its_text():
    with pytest.raises(StepError, match="KeyError") as raised:
        run(lambda *_: {}["secret cell"])
    assert "secret cell" not in str(raised.value)


def test_small_files_share_a_child_until_it_dies():
    async def pids():
        reader, small = Reader(Limits()), Load("owner", TableFile(File.of(b"a")))
        seen = [await reader.run(lambda _: os.getpid(), small) for _ in range(2)]
        with pytest.raises(InputError, match="crashed"):
            await reader.run(lambda _: os.kill(os.getpid(), signal.SIGSEGV), small)
        seen.append(await reader.run(lambda _: os.getpid(), small))
        reader._idle.pop().end()
        return seen

    first, second, third = asyncio.run(pids())
    assert os.getpid() != first == second != third


def test_a_spare_process_serves_once_and_one_that_died_is_passed_over():
    async def served():
        children = Children(Limits())
        children.keep_a_spare()
        first = await children.take()
        spare = children._spare.result().process
        spare.kill()
        until(lambda: not spare.is_alive())
        second = await children.take()
        pids = [each.pool.submit(os.getpid).result() for each in (first, second)]
        for each in (first, second, children._spare.result()):
            each.end()
        return {*pids, spare.pid}

    assert len(asyncio.run(served())) == 3
