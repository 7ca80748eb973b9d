"""The records in Redis, which are the truth about every job, and the queue that points at them."""

from lossgap_worker.jobs.datasets import Datasets
from lossgap_worker.jobs.jobs import Jobs
from lossgap_worker.jobs.queue import Queue
from lossgap_worker.jobs.records import Records
from lossgap_worker.jobs.units import Units
from lossgap_worker.settings import WorkerSettings


class Store:
    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.records = Records(settings)
        self.queue = Queue(settings.redis, self.records.redis)
        self.datasets = Datasets(self.records, settings)
        self.jobs = Jobs(self.records, self.queue, settings)
        self.units = Units(self.records, self.queue)
