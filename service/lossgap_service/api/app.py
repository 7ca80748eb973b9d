"""Put the API together."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from lossgap_service.api.context import Context
from lossgap_service.api.conventions import HostCheck, Methods
from lossgap_service.api.observing import Observer
from lossgap_service.api.openapi import DESCRIPTION, complete_openapi
from lossgap_service.api.problems import add_handlers
from lossgap_service.api.routes import (
    capabilities,
    comparisons,
    datasets,
    jobs,
    models,
    pages,
    probes,
    results,
    rows,
    series,
    shares,
)
from lossgap_service.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    app = FastAPIOffline(
        title="lossgap",
        version=version("lossgap"),
        description=DESCRIPTION,
        redoc_url=None,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        # Colouring the JSON of a large result would freeze the page.
        swagger_ui_parameters={
            "tryItOutEnabled": True,
            "validatorUrl": None,
            "syntaxHighlight": False,
            "defaultModelsExpandDepth": 0,
        },
    )
    app.state.context = context = Context(settings)
    for resource in (
        jobs,
        results,
        shares,
        rows,
        comparisons,
        series,
        datasets,
        models,
        capabilities,
        probes,
        pages,
    ):
        app.include_router(resource.router)
    add_handlers(app)
    complete_openapi(app.openapi())
    app.add_middleware(Methods, paths=app.openapi()["paths"])
    app.add_middleware(HostCheck, settings=settings)
    app.add_middleware(Observer, metrics=context.metrics)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    context: Context = app.state.context
    context.reader.prepare()
    loop = asyncio.get_running_loop()
    threading.Thread(target=context.waiter.listen, args=(loop,), daemon=True).start()
    threading.Thread(target=context.store.teams.keep_gathering, daemon=True).start()
    yield
    context.waiter.close()


if __name__ == "__main__":
    print(json.dumps(create_app(Settings()).openapi(), indent=2))
