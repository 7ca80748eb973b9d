"""The command line. Commands import what they need when they run, so that help is quick."""

from pathlib import Path
from typing import Annotated

import typer

from lossgap_service.cli.analyze import analyze
from lossgap_service.cli.compare import compare
from lossgap_service.cli.spec_flags import CommandWithSpecFlags
from lossgap_service.exits import refusing_bad_input

app = typer.Typer(
    help="Which variables matter, and how sure are we?",
    epilog="Every setting is also an environment variable, LOSSGAP_<NAME>.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Host = Annotated[str | None, typer.Option(help="The address to listen on; 127.0.0.1 by default.")]
Port = Annotated[int | None, typer.Option(help="The port to listen on; 8000 by default.")]
Workers = Annotated[int | None, typer.Option(help="Tasks run at once; by default one per core.")]
RedisUrl = Annotated[
    str | None, typer.Option(help="redis://, rediss://, unix:// or redis+sentinel://.")
]
DataDir = Annotated[Path | None, typer.Option(help="Where serve keeps jobs and files.")]
Archive = Annotated[Path, typer.Argument(help="The backup, a zip archive.")]
RootPath = Annotated[str | None, typer.Option(help="The prefix that a proxy strips from paths.")]
Unauthenticated = Annotated[
    bool, typer.Option("--allow-unauthenticated", help="Serve other machines without API keys.")
]


@app.command()
def serve(
    host: Host = None,
    port: Port = None,
    workers: Workers = None,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    demo: Annotated[bool, typer.Option("--demo", help="Run an example, and stay up.")] = False,
    root_path: RootPath = None,
    allow_unauthenticated: Unauthenticated = False,
) -> None:
    """Run the API, a worker and, without --redis-url, a Redis of its own."""
    flags = dict(locals())
    from lossgap_service.cli.demo import run_demo
    from lossgap_service.launcher import roles, supervisor

    with refusing_bad_input():
        supervisor.serve(roles.settings_from(flags), run_demo)


@app.command()
def api(
    host: Host = None,
    port: Port = None,
    redis_url: RedisUrl = None,
    root_path: RootPath = None,
    allow_unauthenticated: Unauthenticated = False,
) -> None:
    """Run the API alone."""
    flags = dict(locals())
    from lossgap_service.launcher import roles

    with refusing_bad_input():
        roles.run_api(roles.settings_from(flags))


@app.command()
def worker(workers: Workers = None, redis_url: RedisUrl = None) -> None:
    """Run a worker alone. Start as many as you like on one Redis."""
    flags = dict(locals())
    from lossgap_service.launcher import roles

    with refusing_bad_input():
        roles.settings_from(flags)
        roles.run_worker()


@app.command(no_args_is_help=True)
def backup(file: Archive, data_dir: DataDir = None, redis_url: RedisUrl = None) -> None:
    """Save every job, result, table and model of a running service in one file."""
    from lossgap_service.cli import backups

    backups.back_up(file, {"data_dir": data_dir, "redis_url": redis_url})


@app.command(no_args_is_help=True)
def restore(file: Archive, data_dir: DataDir = None, redis_url: RedisUrl = None) -> None:
    """Add to a running service whatever a backup holds and the service lacks."""
    from lossgap_service.cli import backups

    backups.restore(file, {"data_dir": data_dir, "redis_url": redis_url})


app.command(cls=CommandWithSpecFlags, no_args_is_help=True)(analyze)
app.command(no_args_is_help=True)(compare)


@app.command()
def example(
    name: Annotated[
        str,
        typer.Argument(
            help="diabetes (target progression), or a simulation (target y): hooker_mentch, "
            "williamson_a, williamson_b or williamson_binary."
        ),
    ],
) -> None:
    """Print an example table as CSV."""
    from lossgap.examples import example_csv

    with refusing_bad_input():
        typer.echo(example_csv(name), nl=False)
