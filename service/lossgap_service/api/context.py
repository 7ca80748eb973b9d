"""What routes depend on: the running service, and who is calling."""

import hmac
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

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
        self.store = Store(settings)
        self.waiter = Waiter(self.store)
        self.readiness = Readiness(self.store)
        self.budget = Budget(settings)
        self.reader = Reader(settings.limits)
        self.metrics = Metrics(self.store, self.budget, self.waiter)


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Service = Annotated[Context, Depends(_context)]


async def owner_of_key(
    service: Service, given: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)]
) -> str:
    """Who is calling, once the key is checked."""
    if not service.settings.api_keys:
        return ANYONE
    owner = owner_of(given.credentials if given else "")
    matches = [hmac.compare_digest(owner, owner_of(key)) for key in service.settings.api_keys]
    if not any(matches):
        raise RefusedError(401, "unauthorized", "Send a valid key as 'Authorization: Bearer KEY'.")
    return owner


Owner = Annotated[str, Depends(owner_of_key)]
