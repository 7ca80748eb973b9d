"""Serve the pipelines in a folder: python serve.py mlserver|mlflow FOLDER PORT

It runs in the environment of `make test-all`, since MLServer needs an older FastAPI than ours.
"""

import json
import os
import sys
from pathlib import Path

import joblib

kind, folder, port = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
programs = Path(sys.executable).parent
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

if kind == "mlserver":
    settings = {"host": "127.0.0.1", "http_port": int(port), "grpc_port": 0}
    settings |= {"metrics_endpoint": None, "parallel_workers": 0, "debug": False}
    (folder / "settings.json").write_text(json.dumps(settings))
    os.execv(programs / "mlserver", ["mlserver", "start", str(folder)])
else:
    import mlflow.pyfunc.scoring_server
    import mlflow.sklearn
    import uvicorn

    mlflow.sklearn.save_model(
        joblib.load(folder / "classes" / "model.joblib"),
        folder / "saved",
        serialization_format="cloudpickle",
        pyfunc_predict_fn="predict_proba",
        pip_requirements=[],
    )
    app = mlflow.pyfunc.scoring_server.init(mlflow.pyfunc.load_model(str(folder / "saved")))
    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")
