"""Logging to a real MLflow with a local store, and scoring the models that it holds."""

import json
import os

import lightgbm
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

from lossgap import InputError
from lossgap.models.fitted.logged import logged_as_file
from lossgap_service.cli import app
from tests.models import native_loss, pipeline, score, shops

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
mlflow = pytest.importorskip("mlflow")

X, Y = shops(300, classes=2)
TABLE = X.assign(y=Y)
BOOSTER = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(X, Y)
SAVING = {"pip_requirements": [], "serialization_format": "cloudpickle"}


@pytest.fixture(scope="module", autouse=True)
def _store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        yield


def loss(model):
    return score(TABLE, model, interval="none").methods[0].model.loss


def test_a_logged_model_is_scored_by_its_address_or_folder(tmp_path):
    with mlflow.start_run():
        mlflow.lightgbm.log_model(BOOSTER, name="m", registered_model_name="shops", **SAVING)
    for model in ("models:/shops/1", logged_as_file("models:/shops/1")):
        assert loss(model) == approx(native_loss(BOOSTER, X, Y))
    linear = pipeline(LogisticRegression()).fit(X, Y)
    mlflow.sklearn.save_model(linear, tmp_path / "linear", **SAVING)
    assert loss(tmp_path / "linear") == approx(native_loss(linear, X, Y))
    with pytest.raises(InputError, match="a service takes only"):
        logged_as_file(tmp_path / "linear")
    with pytest.raises(InputError, match=r"MLflow says.*absent"):
        loss("models:/absent/1")


def test_a_result_goes_to_the_active_run():
    names = {"rent": "rent (€)", "noise": "rent ($)"}
    table = TABLE.rename(columns=names)
    model = lambda x: BOOSTER.predict_proba(x.set_axis(X.columns, axis=1))  # noqa: E731
    result = score(table[:150], model, baseline=table[150:], interval="none")
    with mlflow.start_run() as run:
        assert result.log_to_mlflow() == run.info.run_id
    metrics = mlflow.get_run(run.info.run_id).data.metrics
    assert metrics["lossgap/skill"] == result.methods[0].model.skill
    assert metrics["lossgap/gap/outcome"] == result.gaps[0].estimate
    assert sum(name.startswith("lossgap/importance/") for name in metrics) == 5
    saved = mlflow.artifacts.load_text(f"runs:/{run.info.run_id}/lossgap/result.json")
    assert json.loads(saved) == result.model_dump(mode="json")


def test_the_command_logs_before_an_alert_stops_it(tmp_path):
    mlflow.lightgbm.save_model(BOOSTER, tmp_path / "model", **SAVING)
    TABLE.to_csv(tmp_path / "may.csv", index=False)
    TABLE.assign(**{"floor size": None}).to_csv(tmp_path / "june.csv", index=False)
    given = f"{tmp_path}/june.csv --baseline {tmp_path}/may.csv --model {tmp_path}/model"
    flags = "--target y --interval none --format json --mlflow --fail-on-alert"
    ended = CliRunner().invoke(app, f"analyze {given} {flags}")
    assert (ended.exit_code, json.loads(ended.stdout)["alerts"][0]["feature"]) == (4, "floor size")
    run = mlflow.last_active_run().info
    assert (run.status, run.run_id in ended.stderr) == ("FINISHED", True)
    files = {each.path for each in mlflow.MlflowClient().list_artifacts(run.run_id, "lossgap")}
    assert files >= {"lossgap/report.html", "lossgap/gaps.csv", "lossgap/importances.svg"}
