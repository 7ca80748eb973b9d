"""The API's settings, beside those that it shares with the workers."""

import ipaddress
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field

from lossgap.hosts import CommaSeparated
from lossgap_worker.settings import WorkerSettings


class Settings(WorkerSettings):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65_535)
    root_path: str = ""
    data_dir: Path = Field(default_factory=lambda: user_data_path("lossgap"))
    demo: bool = False
    api_keys: CommaSeparated = Field([], repr=False)
    allow_unauthenticated: bool = False

    @property
    def is_exposed(self) -> bool:
        """Whether other machines could use the API without a key, and nobody said they may."""
        return not (self.api_keys or self.allow_unauthenticated or _is_loopback(self.host))

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
