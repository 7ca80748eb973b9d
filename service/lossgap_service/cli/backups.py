"""`lossgap backup` and `lossgap restore`."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import typer

from lossgap.errors import InputError, listing
from lossgap_service.exits import BAD_INPUT, UNREACHABLE, stop
from lossgap_service.launcher.embedded_redis import store_of_serve
from lossgap_service.launcher.roles import settings_from
from lossgap_worker.store import RefusedError, Store, UnavailableError


def back_up(file: Path, flags: Mapping[str, object]) -> None:
    with _store(flags, file) as store:
        if file.exists() and not file.is_file():
            stop(f"{file} is no regular file. Name one, such as backup.zip.", BAD_INPUT)
        # Under another name until it is whole, so that a failure leaves an earlier backup as it is.
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=f"{file.name}.") as folder:
            with Path(folder, "partial").open("wb") as partial:
                saved, damaged = store.backup.write(partial)
                partial.flush()
                os.fchmod(partial.fileno(), 0o600)
                os.fsync(partial.fileno())
            path = Path(partial.name).replace(f"{file}.incomplete" if damaged else file)
    typer.echo(f"Saved {_counts(saved)} in {path}.")
    if damaged:
        stop(f"left out {listing(damaged)}, whose files are not at LOSSGAP_STORAGE_URL.")


def restore(file: Path, flags: Mapping[str, object]) -> None:
    with _store(flags, file) as store:
        added = store.restore.read(file)
    typer.echo(f"Restored {_counts(added)} that the store lacked.")


@contextmanager
def _store(flags: Mapping[str, object], file: Path) -> Iterator[Store]:
    """The store that the settings name, or else that of `serve`. Its errors end the command."""
    settings, advice = settings_from(flags), ""
    if not settings.redis_url:
        advice = (
            f" Is lossgap serve running on {settings.data_dir}? See --data-dir and --redis-url."
        )
        settings = settings_from(store_of_serve(settings))
    try:
        yield Store(settings)
    except InputError as error:
        stop(error.detail, BAD_INPUT)
    except OSError as error:
        stop(f"cannot use {file}: {error.strerror}.", BAD_INPUT)
    except (UnavailableError, RefusedError) as error:
        stop(f"{error}{advice if 'does not answer' in str(error) else ''}", UNREACHABLE)


def _counts(ids: list[str]) -> str:
    jobs, datasets, models = (
        sum(each.startswith(prefix) for each in ids) for prefix in ("job_", "ds_", "model_")
    )
    return f"the jobs ({jobs}), datasets ({datasets}) and models ({models})"
