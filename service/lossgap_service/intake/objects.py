"""Take a table from the object storage, where the operator has allowed that."""

import re

from fastapi.concurrency import run_in_threadpool

from lossgap.errors import InputError, listing, quote
from lossgap_service.intake.budget import Reservation
from lossgap_service.settings import Settings
from lossgap_worker.addresses import ObjectAddress, storage_address
from lossgap_worker.store import File, download, find_object

STORED = re.compile(r"(ds|model)_[0-9a-f]{32}/")


async def fetch_object(url: str, reservation: Reservation, settings: Settings) -> File:
    address = _allowed(url, settings)
    if not (found := await run_in_threadpool(find_object, address)):
        raise InputError(
            "unreadable_data", f"url: {quote(url, 200)} is absent, or may not be read."
        )
    size, version = found
    if size > settings.largest_file:
        limit = settings.describe_largest_file()
        raise InputError("too_large", f"url: the file is larger than {limit}.")
    reservation.take(size)
    return reservation.hold(await run_in_threadpool(download, address, size, version))


def _allowed(url: str, settings: Settings) -> ObjectAddress:
    try:
        address = ObjectAddress.parse(url)
    except ValueError as error:
        raise InputError("url_not_allowed", f"url: {error}.") from None
    prefixes = settings.data_prefixes
    if not (address.path and any(ObjectAddress.parse(each).holds(address) for each in prefixes)):
        only = f"only files under {listing(prefixes)}" if prefixes else "nothing"
        raise InputError("url_not_allowed", f"url: LOSSGAP_DATA_PREFIXES lists {only}.")
    own = settings.storage_url and storage_address(settings.storage_url)
    # Other callers' tables lie there.
    if isinstance(own, ObjectAddress) and own.holds(address) and STORED.search(address.key):
        raise InputError("url_not_allowed", "url: it leads to the service's own files.")
    return address
