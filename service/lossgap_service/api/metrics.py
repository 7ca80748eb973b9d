"""Prometheus metrics: this process's requests, and the whole system's work as Redis counts it."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from lossgap_service.api.waiting import Waiter
from lossgap_service.intake.budget import Budget
from lossgap_worker.store import Gauges, Store, UnavailableError

COUNTERS = {
    "claims": "Attempts at tasks.",
    "crashes": "Tasks whose process died.",
    "lost_leases": "Tasks whose worker stopped renewing their lease.",
}
LABELLED = {
    "jobs": ("status", "Jobs that ended."),
    "failures": ("code", "Jobs that failed."),
    "webhooks": ("outcome", "Attempts to call a webhook."),
}


class Metrics(Collector):
    def __init__(self, store: Store, budget: Budget, waiter: Waiter) -> None:
        self._store = store
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        labels = ["method", "route"]
        self._requests = Counter(
            "lossgap_requests", "HTTP requests.", [*labels, "status"], registry=self.registry
        )
        self._seconds = Histogram(
            "lossgap_request_seconds", "Time to answer.", labels, registry=self.registry
        )
        Gauge(
            "lossgap_bytes_in_flight", "Of requests being taken in.", registry=self.registry
        ).set_function(lambda: budget.held)
        Gauge(
            "lossgap_long_polls", "Callers that wait for a job.", registry=self.registry
        ).set_function(lambda: waiter.count)

    def note_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        try:
            gauges, totals = self._store.workers.gauges(), self._store.workers.totals()
        except UnavailableError:
            gauges = None
        yield GaugeMetricFamily("lossgap_redis_up", "Whether Redis answers.", gauges is not None)
        if gauges is not None:
            for name, value in gauges:
                text = Gauges.model_fields[name].description or ""
                yield GaugeMetricFamily(f"lossgap_{name}", text, value)
            yield from _from_totals(totals)


def _from_totals(totals: dict[str, float]) -> Iterator[Metric]:
    def under(name: str) -> dict[str, float]:
        return {k.partition(":")[2]: v for k, v in totals.items() if k.startswith(f"{name}:")}

    stored = totals.get("stored_bytes", 0)
    yield GaugeMetricFamily("lossgap_stored_bytes", "Of files, jobs and their work.", stored)
    for name, text in COUNTERS.items():
        yield CounterMetricFamily(f"lossgap_{name}", text, totals.get(name, 0))
    for name, (label, text) in LABELLED.items():
        family = CounterMetricFamily(f"lossgap_{name}", text, labels=[label])
        for value, count in under(name).items():
            family.add_metric([value], count)
        yield family
    buckets = sorted(under("units_within").items(), key=lambda bucket: float(bucket[0]))
    yield HistogramMetricFamily(
        "lossgap_unit_seconds",
        "Time of finished tasks.",
        [*buckets, ("+Inf", totals.get("units", 0))],
        totals.get("unit_seconds", 0),
    )
