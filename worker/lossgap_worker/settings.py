"""Settings that the API and the workers share. Each is also a variable LOSSGAP_<NAME>."""

import os
from base64 import b64decode

from pydantic import BaseModel, Field, SecretStr, field_validator

from lossgap.hosts import CommaSeparated, EndpointSettings

MB = 1024**2


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Limits(BaseModel, use_attribute_docstrings=True):
    max_body_bytes: int = Field(1024 * MB, ge=1)
    """Of a request, and of a compressed table once it is unpacked."""
    max_bytes_in_flight: int = Field(2048 * MB, ge=1)
    """Of all the requests that one API process is taking in."""
    max_rows: int = Field(5_000_000, ge=1)
    max_columns: int = Field(5000, ge=1)
    max_json_depth: int = Field(20, ge=4, le=200)
    max_trees: int = Field(5000, ge=1)
    """A learner's `n_estimators`."""
    max_fits: int = Field(1_000_000, ge=1)
    """Of one job."""
    max_unit_seconds: float = Field(3600, gt=0)
    """Of one task."""
    max_job_seconds: float = Field(86_400, gt=0)
    """Summed over the job's tasks."""
    max_queued_jobs: int = Field(5000, ge=1)
    """Unfinished jobs of one API key."""
    max_stored_bytes: int = Field(4096 * MB, ge=1)
    """All tables and results together."""
    retention_seconds: float = Field(7 * 86_400, gt=0)
    """How long a finished job or an unused dataset is kept."""


class WorkerSettings(Limits, EndpointSettings):
    redis_url: str | None = Field(None, pattern=r"^(rediss?|unix)://", repr=False)
    workers: int = Field(default_factory=_cores, ge=1)
    lease_seconds: float = Field(10, ge=2)
    log_level: str = Field("info", pattern=r"(?i)^(debug|info|warning|error)$")
    webhook_hosts: CommaSeparated = []
    webhook_secret: SecretStr | None = None

    @field_validator("webhook_secret")
    @classmethod
    def _is_base64(cls, secret: SecretStr | None) -> SecretStr | None:
        if (
            secret
            and len(b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)) < 24
        ):
            raise ValueError("it must be whsec_ and then at least 24 random bytes in base64")
        return secret

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    @property
    def redis(self) -> str:
        return self.redis_url or "redis://localhost:6379/0"
