"""`lossgap analyze`: a job from the terminal."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lossgap.errors import InputError, quote
from lossgap_service.exits import INTERRUPTED, refusing_bad_input, stop


def _spec_flag(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="The spec", show_default=False)


def analyze(
    file: Annotated[Path, typer.Argument(help="The table; - for standard input.")],
    target: Annotated[str, typer.Option(help="The outcome column.")],
    url: Annotated[str | None, typer.Option(envvar="LOSSGAP_URL", help="Run it there.")] = None,
    api_key: Annotated[
        str | None, typer.Option(envvar="LOSSGAP_API_KEY", help="For --url.")
    ] = None,
    format: Annotated[
        Literal["table", "json", "csv"], typer.Option(help="Of the output.")
    ] = "table",
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report.")] = None,
    methods: Annotated[list[str] | None, _spec_flag("Repeat it, or use commas.")] = None,
    learner: Annotated[str | None, _spec_flag("A name, or JSON with name and params.")] = None,
    model: Annotated[
        str | None,
        _spec_flag("A fitted model: a file, a stored id, or JSON with url and protocol."),
    ] = None,
    prediction: Annotated[str | None, _spec_flag("The column of its own predictions.")] = None,
    holdout: Annotated[
        str | None, _spec_flag("A column that is true in the rows to score.")
    ] = None,
    loss: Annotated[str | None, _spec_flag("By default it follows the task.")] = None,
    losses: Annotated[list[str] | None, _spec_flag("More, on the same fits.")] = None,
    quantile: Annotated[float | None, _spec_flag("For the loss pinball; 0.5 by default.")] = None,
    by: Annotated[str | None, _spec_flag("A column whose levels are scored apart.")] = None,
    effects: Annotated[
        int | None, _spec_flag("How many columns get a curve; 10 by default.")
    ] = None,
    select: Annotated[
        str | None, _spec_flag("true, or JSON with tolerance, keep and costs.")
    ] = None,
    task: Annotated[str | None, _spec_flag("By default it follows the target.")] = None,
    event: Annotated[str | None, _spec_flag("The status column, for survival.")] = None,
    event_values: Annotated[list[str] | None, _spec_flag("A status that is an event.")] = None,
    exclude: Annotated[list[str] | None, _spec_flag("A column to keep out. Repeat it.")] = None,
    include: Annotated[list[str] | None, _spec_flag("An id-like column to keep in.")] = None,
    features: Annotated[list[str] | None, _spec_flag("A column to score. Repeat it.")] = None,
    groups: Annotated[str | None, _spec_flag("JSON from names to lists of columns.")] = None,
    ungrouped: Annotated[bool | None, _spec_flag("Also score the columns in no group.")] = None,
    families: Annotated[bool | None, _spec_flag("Also score stand-ins together.")] = None,
    cluster: Annotated[str | None, _spec_flag("The column of clusters, such as patients.")] = None,
    time_order: Annotated[str | None, _spec_flag("The column that orders rows in time.")] = None,
    weight: Annotated[str | None, _spec_flag("The column of row weights.")] = None,
    resampling: Annotated[str | None, _spec_flag("k_fold or bootstrap.")] = None,
    folds: Annotated[int | None, _spec_flag("5 by default.")] = None,
    repeats: Annotated[int | None, _spec_flag("1 by default.")] = None,
    draws: Annotated[int | None, _spec_flag("10 by default.")] = None,
    sampler: Annotated[str | None, _spec_flag("auto, linear or flexible.")] = None,
    interval: Annotated[str | None, _spec_flag("A name, or JSON with method and level.")] = None,
    test: Annotated[str | None, _spec_flag("auto, residual, interval or none.")] = None,
    relevance: Annotated[float | None, _spec_flag("The least scaled importance to count.")] = None,
    adjust: Annotated[str | None, _spec_flag("holm, fdr or none.")] = None,
    seed: Annotated[int | None, _spec_flag("0 by default.")] = None,
    read: Annotated[str | None, _spec_flag("JSON that says how to read the file.")] = None,
    metadata: Annotated[str | None, _spec_flag("JSON that is stored with the job.")] = None,
    webhook: Annotated[str | None, _spec_flag("A URL that the service calls at the end.")] = None,
) -> None:
    """Find which columns of a table matter, on all cores or through a running service."""
    flags = {name: value for name, value in locals().items() if value is not None}
    from lossgap_service.cli import running

    with refusing_bad_input():
        fields = running.spec_fields(flags)
        running.check_folder(report)
        data = _content(file)
        try:
            spec, result = (
                running.remotely(data, fields, url, api_key) if url else running.here(data, fields)
            )
        except KeyboardInterrupt:
            stop("canceled.", INTERRUPTED)
        running.deliver(spec, result, format, report)


def _content(file: Path) -> bytes:
    try:
        return typer.get_binary_stream("stdin").read() if str(file) == "-" else file.read_bytes()
    except OSError as error:
        raise InputError(
            "unreadable_data", f"cannot read {quote(file)}: {error.strerror}."
        ) from None
