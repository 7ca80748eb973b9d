"""The bytes of stored tables and models.

A record comes before its blobs, and leaves a note in the trash when it goes. So whichever process
dies, no blob is left that nobody will erase.
"""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from lossgap.tables.io import Table
from lossgap.tables.io.limits import SizeLimits
from lossgap.tables.io.opening import open_file
from lossgap.tables.io.source import Source
from lossgap.tables.options import ReadOptions
from lossgap_worker.store.blobs import Blob, InRedis, Storage, open_storage
from lossgap_worker.store.columnar import Form, form_name
from lossgap_worker.store.connection import Connection, LuaList, Script, not_found
from lossgap_worker.store.files import File
from lossgap_worker.store.models import MissingFileError, UnavailableError

AS_IT_CAME = "file"
KINDS = {"ds": "dataset", "model": "model"}


class TableFile(NamedTuple):
    """A table as it came, or in its columnar form."""

    file: File
    is_form: bool = False

    def open(self, options: ReadOptions, limits: SizeLimits) -> Source:
        if not self.is_form:
            return open_file(self.file, options, limits)
        form = Form(self.file)
        limits.check_shape(form.n_rows, len(form.names))
        return form


class Contents:
    def __init__(self, connection: Connection) -> None:
        url = connection.settings.storage_url
        self._connection, self._in_redis = connection, InRedis(connection)
        self.storage = open_storage(url) if url else None
        self._reserve: Script[bool] = Script(connection, "uploads/reserve_form", bool)
        self._written: Script[None] = Script(connection, "uploads/written")
        self._trash: Script[list[str]] = Script(connection, "uploads/trash", LuaList[str])
        self._erased: Script[None] = Script(connection, "uploads/erased")

    def put_file(self, upload: str, file: File) -> None:
        self._put(Blob(upload, AS_IT_CAME, file.size), file)

    def put_form(self, dataset: str, read: ReadOptions, file: File, sample: str = "") -> None:
        """Cache a columnar form, unless there is no room or another request is doing so."""
        blob = Blob(dataset, form_name(read, sample), file.size)
        with suppress(UnavailableError):  # then the workers parse the file
            self._connection.disks.check_intake(blob.size)
            if blob.size and self._reserve(id=dataset, name=blob.name, bytes=blob.size):
                self._put(blob, file)

    def file(self, upload: str) -> File:
        blob = self._as_it_came(upload)
        return (self.required_storage() if blob.in_storage else self._in_redis).fetch(blob)

    def size(self, upload: str) -> int:
        return self._as_it_came(upload).size

    def table(self, dataset: str, read: ReadOptions) -> TableFile:
        """As a file that can be passed to another process."""
        if blob := self._form(dataset, read):
            with suppress(MissingFileError):
                return TableFile(self.required_storage().fetch(blob), is_form=True)
        return TableFile(self.file(dataset))

    def source(self, dataset: str, read: ReadOptions) -> Source:
        """Of a large table, a bucket sends only the parts that are read."""
        source: Source | None = None
        if blob := self._form(dataset, read):
            with suppress(MissingFileError):
                source = Form(self.required_storage().open(blob))
        if source is None:
            blob = self._as_it_came(dataset)
            file = self.required_storage().open(blob) if blob.in_storage else self.file(dataset)
            source = open_file(file, read, SizeLimits())
        source.find_sample = partial(self._sample, dataset, read)
        return source

    def baseline(self, dataset: str, read: ReadOptions) -> Source:
        """It is read as it was when it came, and as the job's table is where that is silent."""
        own = self._connection.read(dataset, "read").get("read", "{}")
        return self.source(dataset, ReadOptions.model_validate_json(own).over(read))

    def empty_trash(self, most: int = 50) -> None:
        """Erase the blobs of some records that have gone, the latest first."""
        notes = self._trash(most=most) if self.storage else []
        if notes:
            self._connection.confirm()  # or a failover could bring a record back without its bytes
        for note in notes:
            self.required_storage().erase(note.partition(":")[0])
            self._erased(note=note)

    def _put(self, blob: Blob, file: File) -> None:
        (self.storage or self._in_redis).put(blob, file)
        if self.storage:
            self._written(id=blob.folder, name=blob.name, bytes=blob.size)

    def _form(self, dataset: str, read: ReadOptions, sample: str = "") -> Blob | None:
        name = form_name(read, sample)
        size = self.storage and self._connection.read(dataset, name).get(name)
        return Blob(dataset, name, int(size)) if size else None

    def _sample(self, dataset: str, read: ReadOptions, name: str) -> Table | None:
        if blob := self._form(dataset, read, name):
            with suppress(MissingFileError):
                return Form(self.required_storage().fetch(blob)).take()
        return None

    def _as_it_came(self, upload: str) -> Blob:
        if record := self._connection.read(upload, "bytes", "in_storage", AS_IT_CAME):
            # Before format 4, the file's bytes were all that a record was charged for.
            size = int(record.get(AS_IT_CAME, record["bytes"]))
            return Blob(upload, AS_IT_CAME, size, "in_storage" in record)
        raise not_found(KINDS[upload.partition("_")[0]])

    def required_storage(self) -> Storage:
        if self.storage is None:
            raise UnavailableError("A file lies outside Redis, but LOSSGAP_STORAGE_URL is not set.")
        return self.storage
