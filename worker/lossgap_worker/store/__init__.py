"""The store: typed access to the records in Redis, which are the truth about every job.

The names exported here are the only border between the service and the workers.
"""

from functools import cache

from lossgap_worker.settings import WorkerSettings
from lossgap_worker.store.backup import Backup
from lossgap_worker.store.blobs import Blob
from lossgap_worker.store.broker import Broker
from lossgap_worker.store.columnar import write_form
from lossgap_worker.store.connection import Connection
from lossgap_worker.store.contents import Contents, TableFile
from lossgap_worker.store.disks import Disks
from lossgap_worker.store.files import File, using_temporary_files
from lossgap_worker.store.job_files import JobFiles
from lossgap_worker.store.job_filter import JobFilter
from lossgap_worker.store.jobs import Idempotency, Jobs
from lossgap_worker.store.models import (
    ColumnSummary,
    Dataset,
    DatasetPage,
    Description,
    DiskFullError,
    Job,
    JobPage,
    ModelDescription,
    ModelPage,
    Preview,
    Problem,
    RefusedError,
    Share,
    Status,
    StoredModel,
    UnavailableError,
)
from lossgap_worker.store.restore import Restore
from lossgap_worker.store.s3 import download, find_object
from lossgap_worker.store.series import AllSeries, SeriesPage
from lossgap_worker.store.shares import Shares
from lossgap_worker.store.tasks import Tasks
from lossgap_worker.store.teams import Teams
from lossgap_worker.store.uploads import Datasets, Models, Uploads
from lossgap_worker.store.webhooks import Webhooks
from lossgap_worker.store.workers import Gauges, Workers

__all__ = [
    "Blob",
    "ColumnSummary",
    "Dataset",
    "DatasetPage",
    "Description",
    "DiskFullError",
    "Disks",
    "File",
    "Gauges",
    "Idempotency",
    "Job",
    "JobFilter",
    "JobPage",
    "ModelDescription",
    "ModelPage",
    "Preview",
    "Problem",
    "RefusedError",
    "SeriesPage",
    "Share",
    "Status",
    "Store",
    "StoredModel",
    "TableFile",
    "UnavailableError",
    "Uploads",
    "download",
    "find_object",
    "using_temporary_files",
    "write_form",
]


class Store:
    """Every method raises `UnavailableError` while Redis or the storage is away."""

    def __init__(self, settings: WorkerSettings) -> None:
        connection = Connection(settings)
        self.settings, self.broker = settings, Broker(connection)
        self.contents = Contents(connection)
        self.datasets = Datasets(connection, self.contents)
        self.models = Models(connection, self.contents)
        self.job_files = JobFiles(connection, self.contents)
        self.jobs = Jobs(connection, self.broker, self.contents, self.job_files)
        self.tasks = Tasks(connection, self.broker, self.job_files)
        self.series = AllSeries(connection, self.contents, self.jobs)
        self.shares = Shares(connection)
        self.backup = Backup(connection, self.contents, self.job_files)
        self.restore = Restore(connection, self.contents, self.job_files)
        self.teams = Teams(connection)
        self.webhooks = Webhooks(connection)
        self.workers = Workers(connection)


@cache
def own_store() -> Store:
    """This process's store, from the environment, which is all that a spawned child inherits."""
    return Store(WorkerSettings())
