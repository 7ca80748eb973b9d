"""Programs from conda-forge, in the user's cache.

Each is installed by a process that ends without a shutdown, since the installer's threads can
abort an interpreter that is shutting down.
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import typer
from filelock import FileLock
from platformdirs import user_cache_path


def from_conda_forge(package: str, name: str) -> Path:
    """The folder of a package's programs, which is installed under `name` the first time."""
    prefix = user_cache_path("lossgap", ensure_exists=True) / name
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "complete").exists():
            typer.echo(f"Installing {package} from conda-forge ...", err=True)
            command = [sys.executable, "-P", "-m", __name__, package, str(prefix)]
            ended = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            if ended.returncode:
                raise OSError(ended.stdout.strip() or f"exit status {ended.returncode}")
            (prefix / "complete").touch()
    return prefix / "bin"


async def _install(package: str, prefix: str) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
