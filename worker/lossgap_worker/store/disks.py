"""The room on the disks that we write to: the storage's folder, and that of `serve`'s Redis."""

import math
import shutil
from contextlib import suppress
from pathlib import Path

from lossgap_worker.addresses import storage_address
from lossgap_worker.settings import MB, WorkerSettings, reserve_of
from lossgap_worker.store.models import DiskFullError

ADVICE = "Delete jobs or files, or free some room on it."


class Disks:
    def __init__(self, settings: WorkerSettings) -> None:
        storage = storage_address(settings.storage_url) if settings.storage_url else None
        self._folders = [each for each in (storage, settings.redis_dir) if isinstance(each, Path)]

    def check_intake(self, size: int = 0) -> None:
        """Raise `DiskFullError` unless there is room for a new job or file of this size."""
        if lacking := self._lacking(size, share_of_reserve=1):
            raise DiskFullError(
                f"The disk is too full: it lacks {math.ceil(lacking / MB)} MB for this. {ADVICE}"
            )

    def check_work(self, size: int = 0) -> None:
        """The same for a task of an accepted job."""
        if self._lacking(size, share_of_reserve=0.5):
            raise DiskFullError(f"The disk is too full for jobs to go on. {ADVICE}")

    def _lacking(self, size: int, share_of_reserve: float) -> float:
        lacking = 0.0
        for folder in self._folders:
            with suppress(OSError):  # whoever uses the folder then names the cause
                if reserve := reserve_of(folder):  # some network file systems report no size
                    wanted = size + share_of_reserve * reserve
                    lacking = max(lacking, wanted - shutil.disk_usage(folder).free)
        return lacking
