"""Jobs on models that a real MLServer and a real MLflow server answer for."""

import json
import shutil

import joblib
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression, Ridge

from lossgap import InputError
from tests.harness import Stack, free_port, until
from tests.helpers import ROOT, estimates
from tests.models import as_file, pipeline, plain, score, shops

PYTHON = ROOT / ".venv" / "servers" / "bin" / "python"
pytestmark = pytest.mark.slow

X, Y = plain(shops(200)[0]), shops(200)[1]
LABELS = shops(200, classes=3)[1]
NUMBERS = X[["rent", "noise"]]
MODELS = {
    "classes": pipeline(LogisticRegression()).fit(X, LABELS),
    "frame": pipeline(LogisticRegression()).fit(X, LABELS),
    "listed": pipeline(Ridge()).fit(X, Y),
    "matrix": Ridge().fit(NUMBERS.to_numpy(), Y),
}
BRIEF = {"interval": "none"}
INPUTS = {
    "listed": [
        {"name": name, "datatype": "BYTES" if name == "town" else "FP64", "shape": [-1]}
        for name in X
    ],
    "matrix": [{"name": "input-0", "datatype": "FP32", "shape": [-1, 2]}],
}


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder, ports = (
        tmp_path_factory.mktemp("served"),
        {"mlserver": free_port(), "mlflow": free_port()},
    )
    for name, model in MODELS.items():
        (folder / name).mkdir()
        joblib.dump(model, folder / name / "model.joblib")
        settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
        if name == "frame":
            shutil.copy(ROOT / "tests/servers/frame_model.py", folder / name)
            settings["implementation"] = "frame_model.FrameModel"
        settings["inputs"] = INPUTS.get(name, [])
        (folder / name / "model-settings.json").write_text(json.dumps(settings))
    found = {kind: f"http://127.0.0.1:{port}" for kind, port in ports.items()}
    with Stack(folder) as stack, pytest.MonkeyPatch.context() as patch:
        for kind, port in ports.items():
            stack.start(kind, [PYTHON, ROOT / "tests/servers/serve.py", kind, folder, str(port)])
        patch.setenv("LOSSGAP_MODEL_HOSTS", ",".join(f"127.0.0.1:{p}" for p in ports.values()))
        probes = [f"{found['mlserver']}/v2/models/{name}/ready" for name in MODELS]
        probes.append(f"{found['mlflow']}/ping")
        until(lambda: all(stack.http.get(url).is_success for url in probes))
        yield found


def check(endpoint, table, model, frame):
    there, here = score(table, endpoint, **BRIEF), score(frame, model, **BRIEF)
    assert there.methods[0].model.loss == approx(here.methods[0].model.loss, rel=1e-5)
    assert estimates(there) == approx(estimates(here), rel=1e-4)


def test_open_inference(urls):
    def served(name):
        return {"url": f"{urls['mlserver']}/v2/models/{name}", "protocol": "open_inference"}

    check(served("classes/infer"), X.assign(y=LABELS), MODELS["classes"], X.assign(y=LABELS))
    check(served("frame"), X.assign(y=LABELS), MODELS["frame"], X.assign(y=LABELS))
    check(served("listed"), as_file(X, Y), MODELS["listed"], X.assign(y=Y))
    check(served("matrix"), NUMBERS.assign(y=Y), MODELS["matrix"], NUMBERS.assign(y=Y))
    with pytest.raises(InputError, match="answers 404"):
        score(X.assign(y=Y), served("absent"))


def test_mlflow(urls):
    endpoint = {"url": f"{urls['mlflow']}/invocations", "protocol": "mlflow"}
    check(endpoint, X.assign(y=LABELS), MODELS["classes"], X.assign(y=LABELS))
    with pytest.raises(InputError, match=r"answers 400.*"):
        score(NUMBERS.assign(y=LABELS), endpoint)


def test_gaps_in_text_reach_both(urls):
    table = X.assign(y=LABELS, town=X.town.mask(X.noise > 1))
    for url, protocol in [("mlserver/v2/models/classes", "open_inference"), ("mlflow/", "mlflow")]:
        server, path = url.split("/", 1)
        endpoint = {"url": f"{urls[server]}/{path}", "protocol": protocol}
        check(endpoint, table, MODELS["classes"], table)
