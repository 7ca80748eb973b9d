"""The commands that the manual shows do what it says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT

BLOCKS = re.compile(r"```sh\n([^`]*)```\n\n```(?:text|json)\n([^`]*)```")


def words(text):
    """Without numbers, whose last digits may differ between processors, and without bars."""
    return set(re.findall(r"[A-Za-z_]{2,}\w*|x\d+", text))


LONGER = [pytest.param(f"docs/{it}.md", marks=pytest.mark.slow) for it in ("example", "monitoring")]


@pytest.mark.parametrize("page", ["README.md", *LONGER])
def test_commands_and_their_output(service, tmp_path, page):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    examples = BLOCKS.findall((ROOT / page).read_text())
    assert examples
    for commands, shown in examples:
        script = commands.replace("localhost:8000", service.url).replace(".venv/bin/", "")
        script = script.replace("wait=60", "wait=300")  # a busy machine must not fail it
        output = subprocess.check_output(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            text=True,
        )
        assert words(shown) <= words(output)


def test_every_code_is_in_the_manual():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    source = "".join(
        file.read_text()
        for name in ("lossgap", "service", "worker")
        for file in (ROOT / name).rglob("*.py")
    )
    codes = re.findall(
        r'(?:code=|InputError\(\s*|(?:RefusedError|Problem.of)\(\s*\d+,\s*)"(\w+)"', source
    )
    assert len(set(codes)) > 30
    assert [code for code in set(codes) if f"`{code}`" not in manual] == []
