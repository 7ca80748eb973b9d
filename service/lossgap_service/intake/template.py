"""Imported by the process from which the readers' processes are forked, so that they start at once.

Nothing is computed here: polars, for one, hangs after a fork if it has begun its threads.
"""

import importlib
import os

from lossgap.numerics.threads import ONE_THREAD
from lossgap_worker.priority import importing

os.environ.update(ONE_THREAD, POLARS_MAX_THREADS="4")  # each counts toward the memory cap
MODULES = (
    "arff",
    "arro3.io",
    "bs4.dammit",
    "loky.process_executor",
    "pyreadstat",
    "lossgap_service.cli",
    "lossgap_service.intake.child",
    "lossgap_service.intake.steps",
)
with importing():
    for module in MODULES:
        importlib.import_module(module)
