"""Build the image with buildah, run an API and a worker from it as its user, and finish a job."""

import argparse
import json
import secrets
import subprocess
import tempfile
from contextlib import ExitStack

import psutil

import lossgap
from tests.harness import Stack
from tests.helpers import ROOT, SMALL, differences

BUILDAH = ["buildah", "--storage-driver", "vfs"]
IMAGE = "localhost/lossgap"


def buildah(*arguments):
    return subprocess.check_output([*BUILDAH, *arguments], text=True).strip()


def build(base, flags):
    if base:
        container = buildah("from", "scratch")
        buildah("add", "--quiet", container, base, "/")
        buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        buildah("commit", "--quiet", "--rm", container, f"{IMAGE}-base")
        flags = [*flags, "--pull-never", "--build-arg", f"BASE={IMAGE}-base"]
    options = ["--isolation", "chroot", "--format", "docker", "--tag", IMAGE]
    subprocess.run([*BUILDAH, "bud", *options, *flags, ROOT], check=True)


def finish_a_job(stack, container):
    config = json.loads(buildah("inspect", "--type", "image", IMAGE))["Docker"]["config"]
    settings = [f"--env=LOSSGAP_{name.upper()}={value}" for name, value in stack.settings.items()]
    run = [*BUILDAH, "run", "--isolation", "chroot", *settings, container, "--"]
    stack.start("redis")
    stack.start("api", [*run, *config["Entrypoint"], *config["Cmd"]])
    stack.start("worker", [*run, *config["Entrypoint"], "worker"])
    result = stack.ready().run(SMALL)["result"]
    expected = lossgap.importance(SMALL, "y").model_dump(mode="json")
    assert list(differences(result["methods"], expected["methods"])) == []
    subprocess.run([*run, *config["Healthcheck"]["Test"][1:]], check=True)
    for role in ("api", "worker"):
        last = psutil.Process(stack.processes[role].pid).children(recursive=True)[-1]
        assert last.uids().real == int(config["User"]) != 0
    print(f"The image finished a job as user {config['User']}, with the library's numbers.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", help="a folder from debootstrap, in place of the usual base")
    parser.add_argument("flags", nargs="*", help="for buildah's build")
    given = parser.parse_args()
    build(given.base, given.flags)
    with ExitStack() as cleanup:
        container = buildah("from", "--pull-never", IMAGE)
        cleanup.callback(buildah, "rm", container)
        folder, key = cleanup.enter_context(tempfile.TemporaryDirectory()), secrets.token_hex()
        storage = "file:///home/lossgap/files"
        stack = cleanup.enter_context(Stack(folder, api_keys=key, storage_url=storage))
        stack.http.headers["Authorization"] = f"Bearer {key}"
        finish_a_job(stack, container)


if __name__ == "__main__":
    main()
