"""A job's files of contributions, and the explainers of new rows that the API keeps at hand."""

import asyncio
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from typing import BinaryIO

from lossgap.errors import InputError
from lossgap.models.fitted.base import FittedModel
from lossgap.models.fitted.configured import with_options
from lossgap.models.fitted.endpoints import connect
from lossgap.models.fitted.files import read_model
from lossgap.questions.contributions.files import RowFiles
from lossgap.questions.contributions.new_rows import NewRows
from lossgap.questions.contributions.result import NewReasons
from lossgap.tables.io import Column, Table
from lossgap_worker.settings import MB
from lossgap_worker.store import Job, RefusedError, Store

MOST_JOBS, MOST_BYTES = 16, 100 * MB  # as stored; at work they take about three times that
IDLE_SECONDS = 900
CHUNK = 1 << 16


def file_reader(store: Store, job: Job) -> Callable[[str, int], bytes]:
    pieces = cache(partial(store.job_files.pieces, job.id))

    def read(name: str, number: int) -> bytes:
        if number not in pieces(name):
            raise RefusedError(404, "not_found", "The job has been deleted.")
        file = store.job_files.fetch(pieces(name)[number])
        try:
            return file.read()
        finally:
            file.close()

    return read


def streamed(write: Callable[[BinaryIO], None]) -> Iterator[bytes]:
    """What a function writes, as fast as it is read. An error breaks the reply off."""
    source, sink = os.pipe()

    def fill() -> None:
        with os.fdopen(sink, "wb") as file:
            write(file)

    pool = ThreadPoolExecutor(1)
    with os.fdopen(source, "rb") as file:  # closing it ends the writer too
        filling = pool.submit(fill)
        pool.shutdown(wait=False)
        yield from iter(partial(file.read, CHUNK), b"")
    filling.result()


@dataclass
class _Kept:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    explainer: NewRows | None = None
    size: int = 0
    timer: asyncio.TimerHandle | None = None


class Explainers:
    """Those of the latest jobs. Each holds rows of its table, and so goes soon after its use."""

    def __init__(self, store: Store) -> None:
        self._store, self._kept = store, dict[str, _Kept]()

    async def ask(self, owner: str, job: Job, ask: Callable[[NewRows], NewReasons]) -> NewReasons:
        kept = self._kept[job.id] = self._kept.pop(job.id, _Kept())
        if kept.timer:
            kept.timer.cancel()
        kept.timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.forget, job.id)

        def answer() -> NewReasons:
            if kept.explainer is None:
                kept.explainer, kept.size = self._load(owner, job)
            return ask(kept.explainer)

        try:
            async with kept.turn:
                return await asyncio.to_thread(answer)
        finally:
            self._make_room()

    def forget(self, job: str) -> None:
        self._kept.pop(job, None)

    def _make_room(self) -> None:
        total = 0
        for count, (job, kept) in enumerate(list(self._kept.items())[::-1]):
            total += kept.size
            if count and (count >= MOST_JOBS or total > MOST_BYTES):
                self.forget(job)

    def _load(self, owner: str, job: Job) -> tuple[NewRows, int]:
        read = file_reader(self._store, job)
        if not self._store.job_files.pieces(job.id, "explainer"):
            raise InputError(
                "cannot_explain",
                "A job keeps its learner's model only if that is additive or made of trees. Run "
                "it with the learner auto, or fit a model yourself and send that.",
            )
        stored, open_model = read("explainer", 0), partial(self._open_model, owner, job)
        return NewRows(RowFiles(read).layout, stored, open_model), len(stored)

    def _open_model(self, owner: str, job: Job, columns: list[Column]) -> FittedModel:
        spec, store = job.spec, self._store
        assert spec.model
        if isinstance(spec.model, str):
            try:
                store.models.get(owner, spec.model)
            except RefusedError:
                raise RefusedError(
                    409, "model_gone", "The job's model has been deleted. Run the job again."
                ) from None
            model = read_model(store.contents.file(spec.model).read())
        else:
            model = connect(spec.model, store.settings)
        return with_options(model, spec.model_options, Table(tuple(columns), "", spec.read))
