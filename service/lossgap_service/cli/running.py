"""Run a job for `lossgap analyze`, and hand over its result."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import httpx
import typer

from lossgap.analysis.study import Baseline, make_study
from lossgap.api import Result, run_study
from lossgap.errors import InputError, quote
from lossgap.models.fitted.logged import using_mlflow
from lossgap.models.fitted.opening import open_model
from lossgap.questions.importance.tidy import tidy_csv
from lossgap.report.page import report_html
from lossgap.report.terminal import print_result, print_warnings, progress_bar
from lossgap.report.tracking import log_to_mlflow
from lossgap.spec import Spec
from lossgap.tables.io.opening import open_table
from lossgap.tables.io.stacking import read_baseline
from lossgap.validation import parse
from lossgap_service.client import Client, ServiceError
from lossgap_service.exits import BAD_INPUT, FAILED, UNREACHABLE, stop
from lossgap_service.intake.spec_fields import decode_field
from lossgap_worker.settings import Limits, WorkerSettings
from lossgap_worker.store import Job

LONGEST_OUTAGE = 60  # seconds that a job in progress is waited for while the service is away


def spec_fields(flags: dict[str, Any]) -> dict[str, Any]:
    fields = {
        name: decode_field(name, [value], Limits()) if isinstance(value, str) else value
        for name, value in flags.items()
    }
    for name in fields.keys() & {"methods", "losses"}:
        fields[name] = [each.strip() for each in ",".join(fields[name]).split(",")]
    return fields


def check_folder(file: Path | None, flag: str = "--report") -> None:
    if file and not file.parent.is_dir():
        raise InputError("invalid_value", f"{flag}: there is no folder {file.parent}.")


def check_flags(fields: dict[str, Any], fail_on_alert: bool, mlflow: bool) -> None:
    """Before the job, so that neither a gate nor a log is found to be idle only afterwards."""
    if fail_on_alert and not fields.keys() & {"baseline", "between", "series"}:
        raise InputError(
            "missing_field", "--fail-on-alert: alerts need --baseline, --between or --series."
        )
    if mlflow:
        with using_mlflow("--mlflow") as package:
            package.MlflowClient()


def log(spec: Spec, result: Result) -> None:
    with redirect_stdout(sys.stderr):  # MLflow prints the run's address
        run = log_to_mlflow(result, spec)
    typer.echo(f"Logged to the MLflow run {run}.", err=True)


def check_contributions(file: Path) -> None:
    check_folder(file, "--contributions")
    if file.suffix.lower() not in (".csv", ".parquet"):
        raise InputError("invalid_value", "--contributions: its name must end in .csv or .parquet.")


def here(
    data: bytes | Path, fields: dict[str, Any], rows: Path | None = None
) -> tuple[Spec, Result]:
    """`rows` is the file for the contributions."""
    spec = parse(Spec, fields)
    model = open_model(spec.model) if spec.model else None
    table, baseline = open_table(data, spec.read), None
    if spec.baseline is not None:
        baseline = Baseline(read_baseline(lambda: open_table(spec.baseline, spec.read)))
    study = make_study(table, spec, model=model, baseline=baseline)
    del table, baseline  # of which the study may need only a sample
    try:
        with progress_bar() as show:
            result = run_study(study, WorkerSettings().workers, show)
    except BrokenProcessPool:
        stop("a process died, most likely for lack of memory. Try LOSSGAP_WORKERS=1.")
    if rows:
        files = result.row_files()
        with rows.open("wb") as file:
            (files.write_csv if rows.suffix.lower() == ".csv" else files.write_parquet)(file)
    return study.spec, result


@contextmanager
def service_at(url: str, key: str | None) -> Iterator[Client]:
    """A client whose errors end the command, each with its exit code."""
    try:
        with Client(url, key) as client:
            yield client
    except ServiceError as error:
        stop(str(error), BAD_INPUT if error.problem.status < 429 else UNREACHABLE)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        stop(f"no lossgap service answers at {url}: {error}", UNREACHABLE)
    except OSError as error:
        stop(f"cannot read {quote(error.filename)}: {error.strerror}.", BAD_INPUT)


def remotely(
    data: bytes | Path, fields: dict[str, Any], url: str, key: str | None, rows: Path | None = None
) -> tuple[Spec, Result]:
    with service_at(url, key) as client:
        job = _follow(client, client.submit(data, **fields))
        if rows and job.result:
            client.save_contributions(job.id, rows)
    if job.result is None:
        stop(job.error.detail if job.error else f"the job was {job.status}.", FAILED)
    return job.spec, job.result


def _follow(client: Client, job: Job) -> Job:
    heard = time.monotonic()
    try:
        with progress_bar() as show:
            while not job.has_ended:
                try:
                    job, heard = client.wait(job.id, 0.5), time.monotonic()
                except (ServiceError, httpx.TransportError) as error:
                    is_final = isinstance(error, ServiceError) and error.problem.status != 503
                    if is_final or time.monotonic() - heard > LONGEST_OUTAGE:
                        raise
                    time.sleep(1)
                show(job.progress.done, job.progress.total)
    except KeyboardInterrupt:
        with suppress(ServiceError, httpx.HTTPError):
            client.cancel(job.id)
        raise
    return job


def deliver(spec: Spec, result: Result, form: str, report: Path | None) -> None:
    if report:  # first, since whatever reads the output may stop early
        report.write_text(report_html(result, spec), encoding="utf-8")
    if form == "table":
        print_result(result)
    else:
        text = tidy_csv(result) if form == "csv" else result.model_dump_json(indent=2) + "\n"
        typer.echo(text.encode(), nl=False)
        print_warnings(result)
