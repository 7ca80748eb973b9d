import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import lossgap
from lossgap.examples import EXAMPLES
from lossgap.spec import Spec
from lossgap_service.cli import app, running
from tests.harness import LOSSGAP, free_port, until
from tests.helpers import SMALL, unruly

STDIN = ["analyze", "-", "--target", "y"]


def run(*arguments, data=SMALL):
    done = subprocess.run([*LOSSGAP, *arguments], input=data, capture_output=True, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def run_in_process(*arguments):
    """The same without the seconds that a start takes."""
    done = CliRunner().invoke(app, arguments, input=SMALL, catch_exceptions=False)
    return done.exit_code, done.stdout, done.stderr


def test_here_on_all_cores_and_there_give_the_librarys_numbers(service):
    flags = [*STDIN, "--methods", "loco,permutation", "--format", "json", "--features", "a"]
    expected = lossgap.importance(SMALL, "y", methods=["loco", "permutation"], features=["a"])
    for where in ([], ["--url", service.url]):
        code, output, errors = run_in_process(*flags, *where)
        assert (code, errors) == (0, "")
        assert json.loads(output) == expected.model_dump(mode="json")


def test_the_piped_table_is_plain_and_the_report_is_written(tmp_path):
    data = SMALL.replace(b"a,", b"[bold]a,", 1)
    code, output, _ = run(*STDIN, "--learner", "linear", "--report", tmp_path / "r.html", data=data)
    assert code == 0
    assert "\x1b" not in output
    assert " \n" not in output
    assert any(line.startswith("[bold]a ") and "-o-" in line for line in output.splitlines())
    assert "What matters for y" in (tmp_path / "r.html").read_text()


def test_exit_codes(service):
    there = [*STDIN, "--url", service.url]
    code, _, errors = run_in_process(*STDIN, "--loss", "mse")
    assert (code, errors) == (2, run_in_process(*there, "--loss", "mse")[2])
    assert run_in_process("analyze", "absent.csv", "--target", "y")[0] == 2
    assert run_in_process(*STDIN, "--url", f"127.0.0.1:{free_port()}")[0] == 3
    failing = json.dumps(unruly(fault="raise")["learner"])
    assert run_in_process(*there, "--learner", failing)[0] == 1


def test_ctrl_c_cancels_the_job(service, tmp_path):
    (tmp_path / "t.csv").write_bytes(SMALL)
    learner = json.dumps(unruly(seconds=0.1)["learner"])
    command = [*LOSSGAP, "analyze", tmp_path / "t.csv", "--target", "y", "--url", service.url]
    with subprocess.Popen([*command, "--learner", learner]) as process:
        (job,) = until(lambda: service.http.get("/v1/jobs?status=running").json()["items"])
        until(lambda: service.job(job["id"])["progress"]["done"] > 1)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, service.job(job["id"])["status"]) == (130, "canceled")


def test_help_names_every_field_and_example_and_loads_nothing_heavy():
    pages = [CliRunner().invoke(app, [name, "--help"]).output for name in ("analyze", "example")]
    help_text = " ".join(pages)
    assert all(f"--{name.replace('_', '-')}" in help_text for name in Spec.model_fields)
    assert all(name in help_text for name in EXAMPLES)
    assert "Replacement" in help_text
    assert [name for name, field in Spec.model_fields.items() if not field.description] == []
    script = """
import sys
from lossgap_service.cli import app
app(["--help"], standalone_mode=False)
assert "pydantic" not in sys.modules
app(["analyze", "--help"], standalone_mode=False)
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_flags_become_the_fields_that_were_given(monkeypatch):
    asked = []
    monkeypatch.setattr(
        running, "here", lambda _, fields, *__: asked.append(fields) or (None, None)
    )
    monkeypatch.setattr(running, "deliver", lambda *_: None)
    flags = "--methods loco,sobol --methods shapley --exclude a,b --no-families --ungrouped"
    flags += ' --effects 0 --relevance 0.1 --select true --learner linear --interval {"level":0.9}'
    assert CliRunner().invoke(app, STDIN + flags.split()).exit_code == 0
    assert asked == [
        {
            "target": "y",
            "methods": ["loco", "sobol", "shapley"],
            "exclude": ["a,b"],
            "families": False,
            "ungrouped": True,
            "effects": 0,
            "relevance": 0.1,
            "select": "true",
            "learner": "linear",
            "interval": {"level": 0.9},
        }
    ]
    monkeypatch.undo()
    assert CliRunner().invoke(app, ["analyze", "-"], input="a,y\n1,2\n").exit_code == 2


@pytest.mark.parametrize("command", ["api", "serve"])
def test_other_machines_need_keys_or_explicit_leave(command):
    code, _, errors = run(
        command, "--host", "0.0.0.0", "--redis-url", f"redis://127.0.0.1:{free_port()}"
    )
    assert code == 2
    assert "--allow-unauthenticated" in errors
