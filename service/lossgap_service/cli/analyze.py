"""`lossgap analyze`: a job from the terminal."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lossgap.errors import InputError, quote
from lossgap_service.exits import ALERTED, INTERRUPTED, refusing_bad_input, stop


def analyze(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="The table; - for standard input.")],
    url: Annotated[str | None, typer.Option(envvar="LOSSGAP_URL", help="Run it there.")] = None,
    api_key: Annotated[
        str | None, typer.Option(envvar="LOSSGAP_API_KEY", help="For --url.")
    ] = None,
    format: Annotated[
        Literal["table", "json", "csv"], typer.Option(help="Of the output.")
    ] = "table",
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report.")] = None,
    fail_on_alert: Annotated[
        bool, typer.Option("--fail-on-alert", help="Exit with 4 if there is an alert.")
    ] = False,
    mlflow: Annotated[
        bool, typer.Option("--mlflow", help="Also log to MLflow: to MLFLOW_RUN_ID, or a new run.")
    ] = False,
    contributions: Annotated[
        Path | None, typer.Option(help="Also explain every row, in a .csv or .parquet file.")
    ] = None,
) -> None:
    """Find which columns of a table matter, on all cores or through a running service."""
    from lossgap_service.cli import running

    with refusing_bad_input():
        fields = running.spec_fields(context.obj)
        running.check_folder(report)
        running.check_flags(fields, fail_on_alert, mlflow)
        if contributions:
            running.check_contributions(contributions)
            fields.setdefault("explain", True)
        data = _content(file)
        try:
            spec, result = (
                running.remotely(data, fields, url, api_key, contributions)
                if url
                else running.here(data, fields, contributions)
            )
        except KeyboardInterrupt:
            stop("canceled.", INTERRUPTED)
        running.deliver(spec, result, format, report)
        if mlflow:
            running.log(spec, result)
    if fail_on_alert and result.alerts:
        stop("\n".join(f"{each.code}: {each.message}" for each in result.alerts), ALERTED)


def _content(file: Path) -> bytes | Path:
    """The bytes of what can be read only once. A file may be too large for that."""
    try:
        if str(file) == "-":
            return typer.get_binary_stream("stdin").read()
        with file.open("rb") as stream:
            return file if file.is_file() else stream.read()
    except OSError as error:
        raise InputError(
            "unreadable_data", f"cannot read {quote(file)}: {error.strerror}."
        ) from None
