"""Time the service under one fault at a time, with its default settings.

python -m benchmarks.single_faults CGROUP

CGROUP is the folder of an empty control group whose memory you have limited to 1.5 GB. The worker
runs in it, and one task takes more than that.
"""

import socket
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.shared import TRIVIAL, as_csv, friedman, publish, table, timed
from tests.harness import LOSSGAP, Stack, until
from tests.helpers import unruly
from tests.infrastructure import ObjectStorage, Proxy, frozen
from tests.receiver import SECRET, Receiver

DATA = as_csv(friedman(100, 5))
IN_CGROUP = 'echo $$ > "$0/cgroup.procs" && exec "$@"'


def hanging_receiver(stack: Stack) -> list[list[str]]:
    with socket.create_server(("127.0.0.1", 0)) as mute, Receiver() as healthy:
        for port in [mute.getsockname()[1]] * 20 + [healthy.server_port]:
            stack.run(DATA, webhook=f"http://127.0.0.1:{port}/", **TRIVIAL)
        waited = timed(lambda: until(lambda: healthy.calls))
    return [["A webhook's wait, behind 20 for a receiver that hangs", f"{waited:.1f} s"]]


def slow_link(stack: Stack, storage: ObjectStorage) -> list[list[str]]:
    # Mostly spaces, so that its columnar form is small.
    upload = b"[" + b" " * 2**23 + b'{"a": 1, "y": 2}, {"a": 2, "y": 3}]'
    with storage.proxy.slow(rate=125_000):
        seconds = timed(lambda: stack.http.post("/v1/datasets", content=upload).raise_for_status())
    return [["8 MB stored in a bucket, at 1 Mbit a second", f"{seconds:.0f} s"]]


def out_of_memory(stack: Stack) -> list[list[str]]:
    hungry = stack.submit(DATA, **unruly(fault="swell") | {"interval": "none"})
    others = [stack.submit(DATA, **unruly(seconds=0.2)) for _ in range(5)]
    seconds = timed(lambda: stack.job(hungry, wait=300))
    code = stack.job(hungry)["error"]["code"]
    right = sum(stack.job(job, wait=300)["status"] == "succeeded" for job in others)
    told = f"`{code}` after {seconds:.0f} s and {stack.metric('crashes'):.0f} kills"
    return [["A task that the kernel kills for memory", f"{told}; {right} of 5 others succeed"]]


def sick_redis(stack: Stack, network: Proxy) -> list[list[str]]:
    def ask(path: str) -> None:
        assert httpx.get(stack.url + path, timeout=60, verify=False).status_code == 503

    with ThreadPoolExecutor(200) as threads, frozen(stack.ready().processes["redis"]):
        waiting = threads.map(ask, ["/v1/jobs"] * 200)
        probes = [timed(lambda: ask("/readyz")) for _ in range(5)]
        list(waiting)
    posts = []
    for _ in range(5):
        stack.ready().run(DATA, **TRIVIAL)
        network.silence()
        posts.append(timed(lambda: stack.submit(DATA, **TRIVIAL)))
    return [
        ["Slowest `/readyz` with Redis frozen and 200 requests waiting", f"{max(probes):.1f} s"],
        ["Slowest of 5 POSTs just after Redis's connections fell silent", f"{max(posts):.1f} s"],
    ]


def main(cgroup: str) -> None:
    settings = {"storage_url": "s3://files", "webhook_hosts": "127.0.0.1", "webhook_secret": SECRET}
    with tempfile.TemporaryDirectory() as folder, Stack(folder, **settings) as stack:
        network, storage = Proxy(stack.redis_port), ObjectStorage(stack)
        stack.settings["redis_url"] = f"redis://127.0.0.1:{network.port}"
        storage.bucket("files")
        stack.start("worker", ["sh", "-c", IN_CGROUP, Path(cgroup).resolve(), *LOSSGAP, "worker"])
        stack.up("redis", "api")
        rows = hanging_receiver(stack) + out_of_memory(stack) + slow_link(stack, storage)
        rows += sick_redis(stack, network)
    publish("benchmarks/results/stress.md", "single", table(["Measure", "Value"], rows))


if __name__ == "__main__":
    main(sys.argv[1])
