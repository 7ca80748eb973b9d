"""The API's settings, beside those that it shares with the workers."""

import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, field_validator

from lossgap.models.hosts import CommaSeparated
from lossgap_worker.addresses import ObjectAddress
from lossgap_worker.settings import WorkerSettings

PORT = 8000


class Settings(WorkerSettings):
    host: str = "127.0.0.1"
    port: int = Field(PORT, ge=1, le=65_535)
    root_path: str = ""
    data_dir: Path = Field(default_factory=lambda: user_data_path("lossgap"))
    demo: bool = False
    api_keys: CommaSeparated = Field([], repr=False)
    allow_unauthenticated: bool = False
    allowed_hosts: CommaSeparated = []
    data_prefixes: CommaSeparated = []
    upload_idle_seconds: float = Field(20, gt=0)

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, given: object) -> object:
        """Kubernetes sets LOSSGAP_PORT=tcp://... in every pod if a Service is named lossgap."""
        return PORT if str(given).startswith("tcp://") else given

    @field_validator("data_prefixes")
    @classmethod
    def _are_object_addresses(cls, urls: list[str]) -> list[str]:
        return [url for url in urls if ObjectAddress.parse(url)]

    @property
    def valid_keys(self) -> list[str]:
        return [*self.api_keys, *(key for keys in self.teams.values() for key in keys)]

    @property
    def needs_key(self) -> bool:
        """Taking the last key out of the last team must not open the API to all."""
        return bool(self.api_keys or self.teams)

    def answers_to(self, host: str) -> bool:
        """Without a key, any web page could otherwise use the API through its visitor's browser."""
        listed = {urlsplit(f"//{name}").hostname for name in self.allowed_hosts}
        is_open = self.needs_key or self.allow_unauthenticated
        return is_open or _is_loopback(host) or host in listed

    @property
    def is_exposed(self) -> bool:
        """Whether other machines could use the API without a key, and nobody said they may."""
        return not (self.needs_key or self.allow_unauthenticated or _is_loopback(self.host))

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
