"""What routes depend on: the running service, and who is calling."""

import hmac
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from lossgap_service.api.explaining import Explainers
from lossgap_service.api.metrics import Metrics
from lossgap_service.api.readiness import Readiness
from lossgap_service.api.waiting import Waiter
from lossgap_service.intake.budget import Budget
from lossgap_service.intake.reader import Reader
from lossgap_service.settings import Settings
from lossgap_worker.settings import owner_of
from lossgap_worker.store import RefusedError, Store

ANYONE = "anyone"
BEARER = HTTPBearer(auto_error=False, description="Needed only if the operator has set API keys.")


class Context:
    """The parts of one API process that outlive a request."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.owners = {owner_of(key): settings.owner_for(key) for key in settings.valid_keys}
        self.store = Store(settings)
        self.waiter = Waiter(self.store)
        self.readiness = Readiness(self.store)
        self.budget = Budget(settings)
        self.reader = Reader(settings.limits)
        self.explainers = Explainers(self.store)
        self.metrics = Metrics(self.store, self.budget, self.waiter)


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Service = Annotated[Context, Depends(_context)]


async def owner_of_key(
    service: Service, given: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)]
) -> str:
    """Who is calling, once the key is checked."""
    if not service.settings.needs_key:
        return ANYONE
    digest = owner_of(given.credentials if given else "")
    owners = [
        owner for valid, owner in service.owners.items() if hmac.compare_digest(digest, valid)
    ]
    if not owners:
        raise RefusedError(401, "unauthorized", "Send a valid key as 'Authorization: Bearer KEY'.")
    if not service.store.teams.have_their_records:
        await run_in_threadpool(service.store.teams.gather_records)
    return owners[0]


Owner = Annotated[str, Depends(owner_of_key)]
