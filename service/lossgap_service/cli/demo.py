"""Send the example through HTTP, as a user would."""

import shlex
import sys
from pathlib import Path

import httpx
import typer

from lossgap_service.settings import Settings


def run_demo(settings: Settings) -> None:
    # Only here, so that `serve` starts its parts without waiting for these.
    from lossgap.examples import example_csv
    from lossgap.report.terminal import print_result
    from lossgap_service.client import Client, ServiceError

    typer.echo("\nWhat predicts the progression of diabetes in 442 patients?\n")
    try:
        with Client(settings.url, next(iter(settings.valid_keys), None)) as client:
            typer.echo("Waiting for its job. The first ever takes longer, to compile ...", err=True)
            job = client.wait(client.submit(example_csv("diabetes").encode(), "progression").id)
    except (ServiceError, httpx.HTTPError) as error:
        typer.echo(f"The demo was cut short: {error}", err=True)
        return
    if job.result is None:
        typer.echo(f"The demo is {job.status}. {job.error.detail if job.error else ''}", err=True)
        return
    print_result(job.result)
    program = Path(sys.executable).with_name("lossgap")
    key = ' -H "Authorization: Bearer $KEY"' if settings.needs_key else ""
    typer.echo(
        "Try it from another terminal, and then with a file of your own:\n\n"
        f"  {shlex.quote(str(program)) if program.exists() else 'lossgap'} example diabetes "
        "> diabetes.csv\n"
        f"  curl '{settings.url}/v1/jobs?wait=60'{key} -F data=@diabetes.csv "
        "-F target=progression\n"
        f"\nThe report is at {settings.url}/v1/jobs/{job.id}/report"
    )
