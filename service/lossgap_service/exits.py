"""How commands end when they cannot do their work."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from lossgap.errors import InputError

FAILED, BAD_INPUT, UNREACHABLE, ALERTED, INTERRUPTED = 1, 2, 3, 4, 130


def stop(message: str, code: int = FAILED) -> NoReturn:
    typer.echo(f"lossgap: {message}", err=True)
    raise typer.Exit(code)


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        stop(error.detail, BAD_INPUT)
    except (OSError, ImportError) as error:
        stop(str(error))
