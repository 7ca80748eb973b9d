"""The bytes of stored tables and models.

A record comes before its blobs, and leaves a note in the trash when it goes. So whichever process
dies, no blob is left that nobody will erase.
"""

from contextlib import suppress
from typing import NamedTuple

from lossgap.tables.io import Table, read_table
from lossgap.tables.io.limits import SizeLimits
from lossgap.tables.options import ReadOptions
from lossgap_worker.store.blobs import Blob, InRedis, Storage, open_storage
from lossgap_worker.store.columnar import form_name, read_form
from lossgap_worker.store.connection import Connection, LuaList, Script, not_found
from lossgap_worker.store.files import File
from lossgap_worker.store.models import MissingFileError, UnavailableError

AS_IT_CAME = "file"
KINDS = {"ds": "dataset", "model": "model"}


class TableFile(NamedTuple):
    """A table as it came, or in its columnar form."""

    file: File
    is_form: bool = False

    def read(self, options: ReadOptions, limits: SizeLimits | None = None) -> Table:
        if not self.is_form:
            return read_table(self.file.read(), options, limits)
        table = read_form(self.file)
        (limits or SizeLimits()).check_shape(table.n_rows, len(table.columns))
        return table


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

    def put_form(self, dataset: str, read: ReadOptions, file: File) -> None:
        """Cache a columnar form, unless there is no room or another request is doing so."""
        blob = Blob(dataset, form_name(read), file.size)
        with suppress(UnavailableError):  # then the workers parse the file
            self._connection.disks.check_intake(blob.size)
            if blob.size and self._reserve(id=dataset, name=blob.name, bytes=blob.size):
                self._put(blob, file)

    def file(self, upload: str) -> File:
        record = self._record(upload)
        place = self.required_storage() if "in_storage" in record else self._in_redis
        # Before format 4, the file's bytes were all that a record was charged for.
        return place.fetch(Blob(upload, AS_IT_CAME, int(record.get(AS_IT_CAME, record["bytes"]))))

    def size(self, upload: str) -> int:
        record = self._record(upload)
        return int(record.get(AS_IT_CAME, record["bytes"]))

    def table(self, dataset: str, read: ReadOptions) -> TableFile:
        name = form_name(read)
        if self.storage and (size := self._connection.read(dataset, name).get(name)):
            with suppress(MissingFileError):
                return TableFile(self.storage.fetch(Blob(dataset, name, int(size))), is_form=True)
        return TableFile(self.file(dataset))

    def baseline(self, dataset: str, read: ReadOptions) -> Table:
        """It is read as it was when it came, and as the job's table is where that is silent."""
        own = self._connection.read(dataset, "read").get("read", "{}")
        read = ReadOptions.model_validate_json(own).over(read)
        return self.table(dataset, read).read(read)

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

    def _record(self, upload: str) -> dict[str, str]:
        if record := self._connection.read(upload, "bytes", "in_storage", AS_IT_CAME):
            return record
        raise not_found(KINDS[upload.partition("_")[0]])

    def required_storage(self) -> Storage:
        if self.storage is None:
            raise UnavailableError("A file lies outside Redis, but LOSSGAP_STORAGE_URL is not set.")
        return self.storage
