"""The room on the disks that we write to: the storage's folder, and that of `serve`'s Redis."""

import shutil
from contextlib import suppress
from pathlib import Path

from lossgap_worker.addresses import storage_address
from lossgap_worker.settings import MB, WorkerSettings
from lossgap_worker.store.models import DiskFullError


def reserve_of(folder: Path) -> int:
    """The bytes that intake leaves free. Half are for accepted jobs, and half for Redis."""
    return min(shutil.disk_usage(folder).total // 5, 1024 * MB)


class Disks:
    def __init__(self, settings: WorkerSettings) -> None:
        storage = storage_address(settings.storage_url) if settings.storage_url else None
        self._folders = [each for each in (storage, settings.redis_dir) if isinstance(each, Path)]

    def check_intake(self, size: int = 0) -> None:
        """Raise `DiskFullError` unless there is room for a new job or file of this size."""
        self._check(size, share_of_reserve=1)

    def check_work(self, size: int = 0) -> None:
        """The same for a task of an accepted job."""
        self._check(size, share_of_reserve=0.5)

    def _check(self, size: int, share_of_reserve: float) -> None:
        for folder in self._folders:
            with suppress(OSError):  # whoever uses the folder then names the cause
                kept_free = share_of_reserve * reserve_of(folder)
                lacking = size + kept_free - shutil.disk_usage(folder).free
                if kept_free and lacking > 0:  # some network file systems report no size
                    raise DiskFullError(
                        f"The disk is too full: it lacks {lacking / MB + 0.5:.0f} MB for this. "
                        "Delete jobs or files, or free some room on it."
                    )
