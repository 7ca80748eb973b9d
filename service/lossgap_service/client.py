"""A small client for the HTTP API."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx
import pydantic_core

from lossgap.answer import Comparison
from lossgap.questions.contributions.result import NewReasons, Reasons
from lossgap.questions.importance.result import Drift
from lossgap.report.history import Series, SeriesHead
from lossgap.spec import Spec
from lossgap_worker.store import Dataset, Job, Preview, Problem, Share, Status, StoredModel

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Client", "ServiceError"]

LONGEST_POLL = 60.0

File = str | os.PathLike[str] | bytes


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

    def submit(self, data: File | Dataset, target: str | None = None, **spec: Any) -> Job:
        """Queue a job on a file, given as its path or its content, or on a stored table.

        `model` is a stored model or its id, an endpoint, a file, or a model logged with MLflow.
        `baseline` is a stored table or its id, or a file.
        """
        files = {}
        if isinstance(data, Dataset):
            spec["dataset"] = data.id
        else:
            files["data"] = _table(data)
        if isinstance(model := spec.get("model"), StoredModel):
            spec["model"] = model.id
        elif isinstance(model, str | bytes | os.PathLike) and not _is_id(model, "model"):
            files["model"] = _model_content(spec.pop("model"))
        if isinstance(baseline := spec.get("baseline"), Dataset):
            spec["baseline"] = baseline.id
        elif baseline is not None and not _is_id(baseline, "ds"):
            files["baseline"] = _table(spec.pop("baseline"))
        files["spec"] = json.dumps({"target": target, **spec}).encode()
        return _job(self._request("POST", "/v1/jobs", files=files).json())

    def wait(self, job_id: str, seconds: float = float("inf")) -> Job:
        """The job once it has ended, or as it is after `seconds`."""
        deadline = time.monotonic() + seconds
        while True:
            wait = min(max(deadline - time.monotonic(), 0), LONGEST_POLL)
            job = _job(
                self._request("GET", f"/v1/jobs/{job_id}", params={"wait": round(wait, 3)}).json()
            )
            if job.has_ended or wait < LONGEST_POLL:
                return job

    def cancel(self, job_id: str) -> Job:
        return _job(self._request("POST", f"/v1/jobs/{job_id}/cancel").json())

    def delete(self, job_id: str) -> None:
        self._request("DELETE", f"/v1/jobs/{job_id}")

    def share(self, job_id: str, expires_in: int | None = None) -> Share:
        """A link that opens the job's report without a key, for 30 days or so many seconds."""
        query = {} if expires_in is None else {"expires_in": expires_in}
        reply = self._request("POST", f"/v1/jobs/{job_id}/share", params=query)
        return Share.model_validate_json(reply.content)

    def unshare(self, job_id: str) -> None:
        """Revoke all the job's links."""
        self._request("DELETE", f"/v1/jobs/{job_id}/share")

    def compare(
        self,
        job_id: str,
        a: str,
        b: str | None = None,
        method: str | None = None,
        cause: str | None = None,
        *,
        loss: str | None = None,
        segment: str | None = None,
        versus: str | None = None,
    ) -> Comparison:
        """As `Result.compare` does."""
        block = {"method": method, "cause": cause, "loss": loss, "segment": segment}
        reply = self._get(f"/v1/jobs/{job_id}/compare", a=a, b=b, versus=versus, **block)
        return Comparison.model_validate_json(reply.content)

    def effects_plot(self, job_id: str) -> str:
        """The job's effect curves as SVG."""
        return self._get(f"/v1/jobs/{job_id}/effects.svg").text

    def interactions_plot(self, job_id: str) -> str:
        """The job's pairs of columns that matter, as SVG."""
        return self._get(f"/v1/jobs/{job_id}/interactions.svg").text

    def gaps_plot(self, job_id: str) -> str:
        """The job's waterfalls as SVG."""
        return self._get(f"/v1/jobs/{job_id}/gaps.svg").text

    def profiles_plot(self, job_id: str) -> str:
        """The leading drivers' contributions against their values, as SVG."""
        return self._get(f"/v1/jobs/{job_id}/profiles.svg").text

    def contributions(self, job_id: str) -> "pl.DataFrame":
        """Every row's contributions, as `Result.contributions` has them."""
        import polars as pl

        return pl.read_parquet(self._get(f"/v1/jobs/{job_id}/contributions.parquet").content)

    def save_contributions(self, job_id: str, path: str | os.PathLike[str]) -> None:
        """Stream them to a file: Parquet if its name ends in .parquet, and else CSV."""
        kind = "parquet" if Path(path).suffix.lower() == ".parquet" else "csv"
        with self._http.stream("GET", f"/v1/jobs/{job_id}/contributions.{kind}") as reply:
            if not reply.is_success:
                reply.read()
                _checked(reply)
            with Path(path).open("wb") as file:
                file.writelines(reply.iter_bytes())

    def reasons(
        self,
        job_id: str,
        row: int | None = None,
        *,
        id: object = None,
        class_: str | None = None,
        top: int | None = None,
    ) -> Reasons:
        """The largest contributions of one row, by its number from 0 or by its id."""
        reply = self._get(_row_path(job_id, row), id=id, top=top, **{"class": class_})
        return Reasons.model_validate_json(reply.content)

    def reasons_plot(
        self,
        job_id: str,
        row: int | None = None,
        *,
        id: object = None,
        class_: str | None = None,
        top: int | None = None,
    ) -> str:
        """The same as SVG."""
        return self._get(f"{_row_path(job_id, row)}.svg", id=id, top=top, **{"class": class_}).text

    def explain(
        self,
        job_id: str,
        rows: Iterable[Mapping[str, object]],
        *,
        class_: str | None = None,
        top: int | None = None,
    ) -> NewReasons:
        """The reasons of up to 1,000 new rows, against the job's model. NaN is a gap."""
        body = {"rows": list(map(dict, rows)), "class": class_, "top": top}
        content = pydantic_core.to_json(body, inf_nan_mode="null", fallback=_as_cell)
        reply = self._request("POST", f"/v1/jobs/{job_id}/explain", content=content)
        return NewReasons.model_validate_json(reply.content)

    def compare_jobs(
        self, a: str, b: str, method: str | None = None, cause: str | None = None
    ) -> Drift:
        """Each scaled importance in job a minus that in job b."""
        reply = self._get("/v1/comparisons", a=a, b=b, method=method, cause=cause)
        return Drift.model_validate_json(reply.content)

    def comparison_report(
        self, a: str, b: str, method: str | None = None, cause: str | None = None
    ) -> str:
        """The same as a page of HTML."""
        return self._get("/v1/comparisons/report", a=a, b=b, method=method, cause=cause).text

    def comparison_plot(
        self, a: str, b: str, method: str | None = None, cause: str | None = None
    ) -> str:
        """The same as SVG."""
        return self._get("/v1/comparisons/plot.svg", a=a, b=b, method=method, cause=cause).text

    def jobs(
        self,
        status: Status | None = None,
        metadata: Mapping[str, object] | None = None,
        *,
        target: str | None = None,
        created_after: date | str | None = None,
        created_before: date | str | None = None,
    ) -> Iterator[Job]:
        """Your jobs that meet every condition, newest first and without results.

        `metadata` keeps those that have it. A date, or a time without a zone, is in UTC.
        """
        wanted = {f"metadata.{key}": value for key, value in (metadata or {}).items()}
        wanted |= {"created_after": created_after, "created_before": created_before}
        return map(_job, self._items("/v1/jobs", status=status, target=target, **wanted))

    def series(self, name: str) -> Series:
        """A series' jobs, oldest first."""
        return Series.model_validate_json(self._get(_series_path(name)).content)

    def list_series(self) -> Iterator[SeriesHead]:
        return map(SeriesHead.model_validate, self._items("/v1/series"))

    def series_report(self, name: str) -> str:
        """Its page of trends, as HTML."""
        return self._get(f"{_series_path(name)}/report").text

    def move_baseline(self, name: str, job_id: str) -> Series:
        """Compare the series' jobs to come with this job's table."""
        reply = self._request("PUT", _series_path(name), json={"baseline": job_id})
        return Series.model_validate_json(reply.content)

    def delete_series(self, name: str) -> None:
        self._request("DELETE", _series_path(name))

    def store_dataset(self, data: File, **read: Any) -> Dataset:
        """Store a file, or a table at an s3:// URL, for many jobs. Keywords say how to read it."""
        if isinstance(data, str) and data.startswith("s3://"):
            reply = self._request("POST", "/v1/datasets", json={"url": data, "read": read})
            return Dataset.model_validate(reply.json())
        files = {"data": _table(data), "read": json.dumps(read).encode()}
        return Dataset.model_validate(self._request("POST", "/v1/datasets", files=files).json())

    def preview(self, dataset_id: str, **read: Any) -> Preview:
        """A stored table's first rows. Keywords say where to read it otherwise."""
        reply = self._get(f"/v1/datasets/{dataset_id}/preview", read=json.dumps(read))
        return Preview.model_validate_json(reply.content)

    def datasets(self) -> Iterator[Dataset]:
        return map(Dataset.model_validate, self._items("/v1/datasets"))

    def store_model(self, model: File) -> StoredModel:
        reply = self._request("POST", "/v1/models", content=_model_content(model))
        return StoredModel.model_validate_json(reply.content)

    def model(self, model_id: str) -> StoredModel:
        return StoredModel.model_validate_json(self._get(f"/v1/models/{model_id}").content)

    def models(self) -> Iterator[StoredModel]:
        return map(StoredModel.model_validate, self._items("/v1/models"))

    def delete_model(self, model_id: str) -> None:
        self._request("DELETE", f"/v1/models/{model_id}")

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _items(self, path: str, **query: object) -> Iterator[Any]:
        page: dict[str, Any] = {"next": None}
        while True:
            page = self._get(path, cursor=page["next"], **query).json()
            yield from page["items"]
            if page["next"] is None:
                return

    def _get(self, path: str, **query: object) -> httpx.Response:
        given = {name: value for name, value in query.items() if value is not None}
        return self._request("GET", path, params=given)

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with ExitStack() as opened:
            for name, file in options.get("files", {}).items():
                if isinstance(file, Path):  # which may be too large to hold
                    options["files"][name] = ("upload", opened.enter_context(file.open("rb")))
            return _checked(self._http.request(method, path, **options))


def _checked(reply: httpx.Response) -> httpx.Response:
    if reply.headers.get("content-type") == "application/problem+json":
        raise ServiceError(Problem.model_validate_json(reply.content))
    return reply.raise_for_status()


def _row_path(job_id: str, row: int | None) -> str:
    return f"/v1/jobs/{job_id}/rows" + ("" if row is None else f"/{row}")


def _as_cell(value: Any) -> object:
    """numpy's scalars, and the gap of pandas."""
    return None if type(value).__name__ == "NAType" else value.item()


def _content(file: File) -> bytes:
    return file if isinstance(file, bytes) else Path(file).read_bytes()


def _table(file: File) -> bytes | Path:
    return _content(file) if isinstance(file, bytes) or not Path(file).is_file() else Path(file)


def _series_path(name: str) -> str:
    return f"/v1/series/{quote(name, safe='')}"


def _model_content(model: File) -> bytes:
    from lossgap.models.fitted.logged import is_logged, logged_as_file

    return logged_as_file(model) if is_logged(model) else _content(model)


def _is_id(given: object, prefix: str) -> bool:
    return isinstance(given, str) and bool(re.fullmatch(prefix + "_[0-9a-f]{32}", given))


def _job(body: Any) -> Job:
    # A newer server may echo fields of the spec that this client has not heard of.
    body["spec"] = {name: body["spec"][name] for name in body["spec"].keys() & Spec.model_fields}
    return Job.model_validate(body)
