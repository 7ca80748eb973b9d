import json
import re
import subprocess
import sys
from pathlib import Path

from lossgap_service.api.app import create_app
from lossgap_service.settings import Settings
from tests.harness import Stack
from tests.helpers import ROOT


def test_the_committed_document_is_current():
    committed = json.loads((ROOT / "openapi" / "openapi.json").read_text())
    assert committed == create_app(Settings()).openapi(), "run make openapi"


def test_the_docs_work_offline(service):
    page = service.http.get("/", follow_redirects=True)
    assert page.url.path == "/docs"
    links = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert len(links) > 1
    assert all(link.startswith("/") and service.http.get(link).is_success for link in links)


def test_the_examples_work(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    jobs, datasets = (
        paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        for path in ("/v1/jobs", "/v1/datasets")
    )
    assert service.http.post("/v1/jobs?wait=60", json=jobs).json()["status"] == "succeeded"
    assert service.http.post("/v1/datasets", json=datasets).status_code == 201


def test_the_api_loads_no_learner():
    script = """
import sys
from lossgap.examples import example_csv
from lossgap.spec import Spec
from lossgap_service.api.app import Settings
from lossgap_service.intake.steps import plan
from lossgap_worker.store import File, TableFile
spec = {"target": "y", "methods": ["conditional", "breiman_cutler", "zero_coefficient"]}
table = TableFile(File.of(example_csv("williamson_binary").encode()))
plan(Spec(**spec), table, None, None, True, Settings())
sys.exit(" ".join({"lightgbm", "numba", "sklearn"} & sys.modules.keys()) or 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,"
    checks += "response_schema_conformance"
    with Stack(tmp_path, workers=1) as stack:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{stack.up().url}/openapi.json",
        ]
        command += [
            "--checks",
            checks,
            "--seed",
            "1",
            "--max-examples",
            "15",
            "--phases",
            "examples,fuzzing,stateful",
        ]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout[-4000:]
