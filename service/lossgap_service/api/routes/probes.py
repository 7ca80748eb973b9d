"""Routes for operators. They need no key, and tell nothing about any job."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from lossgap.answer import Answer
from lossgap_service.api.context import Service
from lossgap_service.api.problems import problems
from lossgap_worker.store import RefusedError

router = APIRouter(tags=["service"])


class Alive(Answer):
    status: str = "ok"


class Ready(Alive):
    worker_slots: int


@router.get("/livez")
async def is_alive() -> Alive:
    """200 while this process answers."""
    return Alive()


@router.get("/readyz", responses=problems(503))
async def is_ready(service: Service) -> Ready:
    """200 while Redis and the storage take writes, and a worker is alive."""
    slots = await service.readiness.worker_slots()
    if not slots:
        raise RefusedError(503, "no_workers", "No worker is alive. Start one with lossgap worker.")
    return Ready(worker_slots=slots)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Service) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
