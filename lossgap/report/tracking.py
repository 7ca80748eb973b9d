"""A result in an MLflow run: its figures as metrics, and its tables and report as artifacts."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack

from lossgap.models.fitted.logged import using_mlflow
from lossgap.questions.gaps.picture import waterfall
from lossgap.questions.gaps.tidy import gaps_csv
from lossgap.questions.importance.picture import forest_plot
from lossgap.questions.importance.tidy import tidy_csv
from lossgap.report.page import notebook_html, report_html
from lossgap.result import ResultData
from lossgap.spec import Spec

FOLDER = "lossgap"
MOST_DRIVERS, LONGEST_NAME = 50, 60


def log_to_mlflow(result: ResultData, spec: Spec | None, run_id: str | None = None) -> str:
    """Log to this run, or else to the active one or a new one, and return its id."""
    files = {
        "result.json": result.model_dump_json(indent=2),
        "report.html": report_html(result, spec) if spec else notebook_html(result),
    }
    if result.methods:
        files |= {"importances.csv": tidy_csv(result), "importances.svg": forest_plot(result).svg}
    if result.gaps:
        files |= {"gaps.csv": gaps_csv(result), "gaps.svg": waterfall(result).svg}
    with using_mlflow("mlflow") as mlflow, ExitStack() as ending:
        if run_id is None:
            run_id = (mlflow.active_run() or ending.enter_context(mlflow.start_run())).info.run_id
        client, now = mlflow.MlflowClient(), int(1000 * time.time())
        metrics = [mlflow.entities.Metric(*pair, now, 0) for pair in _metrics(result).items()]
        client.log_batch(run_id, metrics)
        for name, text in files.items():
            client.log_text(run_id, text, f"{FOLDER}/{name}")
    return run_id


def _metrics(result: ResultData) -> dict[str, float]:
    """Under names that MLflow takes, which stay distinct however they had to be changed."""
    metrics: dict[str, float] = {}
    for path, value in _figures(result):
        steps = (re.sub(r"[^\w\- ]", "_", step)[:LONGEST_NAME] for step in path if step)
        name = "/".join([FOLDER, *steps])
        while name in metrics:
            name += "_"
        metrics |= {} if value is None else {name: value}
    return metrics


def _figures(result: ResultData) -> Iterator[tuple[tuple[str | None, ...], float | None]]:
    for block in (each for each in result.main_blocks if each.method == result.methods[0].method):
        yield ("loss", block.cause), block.model.loss
        yield ("skill", block.cause), block.model.skill
        for row in block.drivers[:MOST_DRIVERS]:
            yield ("importance", block.cause, row.feature), row.scaled.estimate
    if result.gaps:
        yield ("alerts",), len(result.alerts)
    for gap in result.gaps:
        name = ("gap", gap.of, gap.between and gap.segment, None if result.positive else gap.class_)
        yield name, gap.estimate
        for part in gap.parts[:MOST_DRIVERS]:
            yield (*name, part.feature), part.estimate
