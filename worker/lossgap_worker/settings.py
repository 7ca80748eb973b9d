"""Settings that the API and the workers share. Each is also a variable LOSSGAP_<NAME>."""

import hashlib
import shutil
from base64 import b64decode
from pathlib import Path
from typing import Annotated, Any, Self

import loky
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from lossgap.errors import quote
from lossgap.models.hosts import CommaSeparated, EndpointSettings
from lossgap_worker.addresses import RedisAddress, storage_address

MB = 1024**2
IN_STORAGE = 16_384 * MB
CENTURIES = 10**10  # seconds; a later date would not fit a reply


def _checked_secret(secret: SecretStr) -> SecretStr:
    if len(b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)) < 24:
        raise ValueError("it must be whsec_ and then at least 24 random bytes in base64")
    return secret


ApiKey = Annotated[str, Field(pattern=r"^[!-~]+$")]  # what a header can carry
WebhookSecret = Annotated[SecretStr, AfterValidator(_checked_secret)]


def owner_of(api_key: str) -> str:
    """The name under which a caller's records are stored. It does not reveal the key."""
    return hashlib.sha256(api_key.encode()).hexdigest()[:32]


def owner_of_team(name: str) -> str:
    """The same for a team. No key has it, whatever its text."""
    return f"team_{owner_of(name)}"


def _for_parquet(limits: dict[str, Any]) -> int:
    """An operator who has lowered the limit of all bodies means this one too."""
    body: int = limits.get("max_body_bytes", 1)
    return body if body < 1024 * MB else max(body, 4096 * MB)


class Limits(BaseModel, use_attribute_docstrings=True):
    max_body_bytes: int = Field(1024 * MB, ge=1)
    """Of a request, of a compressed table once it is unpacked, and of the rows that a job uses."""
    max_parquet_bytes: int = Field(default_factory=_for_parquet, ge=1)
    """In its place for a table in Parquet, of which a job may take a sample."""
    max_bytes_in_flight: int = Field(2048 * MB, ge=1)
    """Of all the requests that one API process is taking in."""
    max_rows: int = Field(100_000_000, ge=1)
    max_columns: int = Field(5000, ge=1)
    max_name_length: int = Field(2000, ge=20)
    """In characters, of a column, a group, a class or a segment."""
    max_json_depth: int = Field(20, ge=4, le=200)
    max_trees: int = Field(5000, ge=1)
    """A learner's `n_estimators`."""
    max_fits: int = Field(1_000_000, ge=1)
    """Of one job."""
    max_model_bytes: int = Field(4096 * MB, ge=1)
    """The memory that fitting one model is expected to take, beside that of the table."""
    max_check_seconds: float = Field(300, gt=0)
    """For reading a table and checking a spec against it."""
    max_unit_seconds: float = Field(3600, gt=0)
    """Of one task."""
    max_job_seconds: float = Field(86_400, gt=0)
    """Summed over the job's tasks."""
    max_queued_jobs: int = Field(5000, ge=1)
    """Unfinished jobs of one API key or team."""
    max_stored_bytes: int = Field(4096 * MB, ge=1)
    """All tables, models, results and partial work together."""
    retention_seconds: float | None = Field(None, gt=0, le=CENTURIES)
    """How long a finished job or an unused dataset or model is kept. Null: until it is deleted."""
    upload_retention_seconds: float = Field(7 * 86_400, gt=0, le=CENTURIES)
    """How long a table that came with a job is kept after the job ends."""

    @property
    def largest_file(self) -> int:
        return max(self.max_body_bytes, self.max_parquet_bytes)

    def describe_largest_file(self) -> str:
        both = f"max_body_bytes ({self.max_body_bytes})"
        is_higher = self.max_parquet_bytes > self.max_body_bytes
        return both + f", and than max_parquet_bytes ({self.max_parquet_bytes})" * is_higher


class WorkerSettings(Limits, EndpointSettings):
    redis_url: str | None = Field(None, repr=False)
    redis_dir: Path | None = None
    """Set by `serve`: the folder of its own Redis, whose disk must not fill up."""
    storage_url: str | None = None
    # loky heeds a container's quota, as well as the cores that the process may use.
    workers: int = Field(default_factory=lambda: loky.cpu_count(), ge=1)
    lease_seconds: float = Field(10, ge=2)
    wait_for_replicas: bool = True
    log_level: str = Field("info", pattern=r"(?i)^(debug|info|warning|error)$")
    webhook_hosts: CommaSeparated = []
    webhook_secret: WebhookSecret | None = None
    webhook_secrets: dict[str, WebhookSecret] = Field({}, repr=False)
    teams: dict[str, list[ApiKey]] = Field({}, repr=False)

    @field_validator("redis_url")
    @classmethod
    def _is_redis_address(cls, url: str | None) -> str | None:
        return url if url and RedisAddress.parse(url) else None

    @field_validator("storage_url")
    @classmethod
    def _is_storage_address(cls, url: str | None) -> str | None:
        return url if url and storage_address(url) else None

    @field_validator("teams")
    @classmethod
    def _are_distinct(
        cls, teams: dict[str, list[str]], known: ValidationInfo
    ) -> dict[str, list[str]]:
        secrets, taken = known.data.get("webhook_secrets", {}), set[str]()
        for name, keys in teams.items():
            if taken.intersection(keys):
                raise ValueError(f"a key of {quote(name)} is in another team too")
            if len({secrets[key] for key in keys if key in secrets}) > 1:
                raise ValueError(f"the keys of {quote(name)} differ in LOSSGAP_WEBHOOK_SECRETS")
            taken.update(keys)
        return teams

    @model_validator(mode="after")
    def _with_room_in_storage(self) -> Self:
        """The lower default guards Redis's memory, where files lie unless there is a storage."""
        if self.storage_url and "max_stored_bytes" not in self.model_fields_set:
            vars(self)["max_stored_bytes"] = IN_STORAGE
        return self

    def owner_for(self, api_key: str) -> str:
        """Whose records a key reaches: its team's, or else its own."""
        teams = (owner_of_team(name) for name, keys in self.teams.items() if api_key in keys)
        return next(teams, owner_of(api_key))

    def webhook_secret_of(self, owner: str) -> SecretStr | None:
        own = (each for key, each in self.webhook_secrets.items() if self.owner_for(key) == owner)
        return next(own, self.webhook_secret)

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    @property
    def redis(self) -> str:
        return self.redis_url or "redis://localhost:6379/0"


def reserve_of(folder: Path) -> int:
    """The bytes that intake leaves free. Half are for accepted jobs, and half for Redis."""
    return min(shutil.disk_usage(folder).total // 5, 1024 * MB)
