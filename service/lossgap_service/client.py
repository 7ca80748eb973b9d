"""A small client for the HTTP API."""

import json
import os
import time
from pathlib import Path
from typing import Any, Self

import httpx

from lossgap.result import Comparison
from lossgap.spec import Spec
from lossgap_worker.store import Job, Problem

__all__ = ["Client", "ServiceError"]

LONGEST_POLL = 60.0


class ServiceError(Exception):
    """The service refused a request; `problem` says why."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.detail)
        self.problem = problem


class Client:
    def __init__(self, url: str = "http://127.0.0.1:8000", api_key: str | None = None) -> None:
        self._http = httpx.Client(
            base_url=url if "://" in url else f"http://{url}",
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx.Timeout(600, connect=10),
        )

    def submit(self, data: str | os.PathLike[str] | bytes, target: str, **spec: Any) -> Job:
        """Queue a job on a file, given as its path or its content."""
        content = data if isinstance(data, bytes) else Path(data).read_bytes()
        files = {"data": content, "spec": json.dumps({"target": target, **spec}).encode()}
        return _job(self._request("POST", "/v1/jobs", files=files))

    def wait(self, job_id: str, seconds: float = float("inf")) -> Job:
        """The job once it has ended, or as it is after `seconds`."""
        deadline = time.monotonic() + seconds
        while True:
            wait = min(max(deadline - time.monotonic(), 0), LONGEST_POLL)
            job = _job(self._request("GET", f"/v1/jobs/{job_id}", params={"wait": round(wait, 3)}))
            if job.has_ended or wait < LONGEST_POLL:
                return job

    def cancel(self, job_id: str) -> Job:
        return _job(self._request("POST", f"/v1/jobs/{job_id}/cancel"))

    def delete(self, job_id: str) -> None:
        self._request("DELETE", f"/v1/jobs/{job_id}")

    def compare(
        self, job_id: str, a: str, b: str, method: str | None = None, cause: str | None = None
    ) -> Comparison:
        given = {"a": a, "b": b, "method": method, "cause": cause}
        params = {name: value for name, value in given.items() if value is not None}
        reply = self._request("GET", f"/v1/jobs/{job_id}/compare", params=params)
        return Comparison.model_validate_json(reply.content)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        reply = self._http.request(method, path, **options)
        if reply.headers.get("content-type") == "application/problem+json":
            raise ServiceError(Problem.model_validate_json(reply.content))
        return reply.raise_for_status()


def _job(reply: httpx.Response) -> Job:
    # A newer server may echo fields of the spec that this client has not heard of.
    body = reply.json()
    body["spec"] = {name: body["spec"][name] for name in body["spec"].keys() & Spec.model_fields}
    return Job.model_validate(body)
