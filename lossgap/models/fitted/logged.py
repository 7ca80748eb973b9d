"""Models that were logged with MLflow. Loading one may run its code, so the service never does."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from lossgap.errors import InputError, quote
from lossgap.models.fitted.base import unreadable_model

ADDRESSES = ("models:/", "runs:/")
FLAVORS = ("lightgbm", "xgboost", "onnx", "catboost", "sklearn")
"""These give probabilities, where MLflow's general wrapper would give only classes."""


@contextmanager
def using_mlflow(field: str) -> Iterator[Any]:
    """The optional package, with its errors as ours."""
    if "mlflow" not in sys.modules:  # else the caller has chosen already
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    try:
        mlflow = import_module("mlflow")
    except ImportError:
        raise InputError(
            "mlflow_failed", f"{field}: this needs MLflow. Install lossgap[mlflow]."
        ) from None
    try:
        yield mlflow
    except (mlflow.MlflowException, ImportError, OSError) as error:
        raise InputError("mlflow_failed", f"{field}: MLflow says: {error}") from error


def is_logged(given: object) -> bool:
    if not isinstance(given, str | os.PathLike):
        return False
    return os.fspath(given).startswith(ADDRESSES) or os.path.isfile(Path(given, "MLmodel"))  # noqa: PTH113


def load_logged(address: object) -> Any:
    """The model as an object, or as the bytes of an ONNX file."""
    with using_mlflow("model") as mlflow:
        folder = mlflow.artifacts.download_artifacts(str(address))
        flavors = mlflow.models.Model.load(folder).flavors
        flavor = next((name for name in FLAVORS if name in flavors), "pyfunc")
        model = import_module(f"mlflow.{flavor}").load_model(folder)
    return model.SerializeToString() if flavor == "onnx" else model


def logged_as_file(address: object) -> bytes:
    """The model in a format that the service reads."""
    model = load_logged(address)
    booster = getattr(model, "booster_", model)
    if hasattr(booster, "model_to_string"):
        return bytes(booster.model_to_string().encode())
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if hasattr(booster, "save_raw"):
        return bytes(booster.save_raw())
    if not isinstance(model, bytes):
        raise unreadable_model(
            f"{quote(address)} is a {type(model).__name__}, and a service takes only LightGBM, "
            "XGBoost and ONNX. Run the job locally, or serve the model and give its endpoint."
        )
    return model
