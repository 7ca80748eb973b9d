import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lossgap
from lossgap_service.api.app import create_app
from lossgap_service.client import Client
from lossgap_service.settings import Settings
from tests.helpers import ROOT, SMALL


def test_the_committed_document_is_current():
    committed = json.loads((ROOT / "openapi" / "openapi.json").read_text())
    assert committed == create_app(Settings()).openapi(), "run make openapi"


def test_the_docs_work_offline(service):
    page = service.http.get("/docs")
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
from lossgap_service.intake.steps import Forms, plan
from lossgap_worker.store import File, TableFile
spec = {"target": "y", "methods": ["conditional", "breiman_cutler", "zero_coefficient"]}
table = TableFile(File.of(example_csv("williamson_binary").encode()))
plan(Spec(**spec), table, None, None, Forms(), True, Settings())
sys.exit(" ".join({"lightgbm", "numba", "sklearn"} & sys.modules.keys()) or 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,"
    checks += "response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    command += ["--checks", checks, "--seed", "1", "--max-examples", "15"]
    command += ["--phases", "examples,fuzzing,stateful"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    with Client(service.url) as client:
        for job in client.jobs():
            client.cancel(job.id)
    assert run.returncode == 0, run.stdout[-4000:]


GENERATOR = ROOT / ".venv" / "servers" / "bin" / "openapi-python-client"
GENERATED_CALLS = """
import io, sys
from generated import Client, models, types
from generated.api.datasets import store_dataset
from generated.api.jobs import get_job, submit_job

client = Client(sys.argv[1])
def table():
    return types.File(io.BytesIO(open("table.csv", "rb").read()), "table.csv")
rows = models.DatasetRequest.from_dict({"data": [{"a": 1, "y": 2}, {"a": 2, "y": 3}]})
assert store_dataset.sync(client=client, body=rows).n_rows == 2
assert store_dataset.sync(client=client, body=table()).n_rows == 60
form = models.StoreDatasetFilesDatasetForm(data=table())
spec = dict(target="y", methods=[models.MethodName.LOCO], folds=3)
spec["learner"] = models.LearnerName.LINEAR
for body in (
    models.JobRequest(dataset=store_dataset.sync(client=client, body=form).id, **spec),
    models.SubmitJobFilesJobForm(data=table(), **spec),
):
    job = get_job.sync(submit_job.sync(client=client, body=body).id, client=client, wait=200)
    print(job.spec.folds, job.result.methods[0].importances[0].estimate)
"""


@pytest.mark.slow
def test_a_generated_client_stores_a_table_runs_a_job_and_reads_the_result(service, tmp_path):
    (tmp_path / "table.csv").write_bytes(SMALL)
    (tmp_path / "config.yaml").write_text("post_hooks: []")
    generate = [GENERATOR, "generate", "--url", f"{service.url}/openapi.json", "--meta", "none"]
    generate += ["--output-path", "generated", "--config", "config.yaml"]
    subprocess.run(generate, cwd=tmp_path, check=True)
    calls = [sys.executable, "-c", GENERATED_CALLS, service.url]
    lines = subprocess.check_output(calls, cwd=tmp_path, text=True).splitlines()
    result = lossgap.importance(SMALL, "y", methods="loco", learner="linear", folds=3)
    assert lines == [f"3 {result.methods[0].importances[0].estimate}"] * 2
