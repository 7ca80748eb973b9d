"""The addresses of a job's pages and files."""

from fastapi import Request

from lossgap_worker.store import Job


def root_of(request: Request) -> str:
    """What a proxy puts before every path."""
    return str(request.scope.get("root_path", ""))


def with_links(job: Job, request: Request) -> Job:
    """They follow from the spec, so they are known before the job ends."""
    spec, root = job.spec, root_of(request)
    has_gaps = spec.baseline or spec.between
    files = {
        "report": "report",
        "table": spec.target and "result.csv",
        "plot": spec.target and "plot.svg",
        "effects": spec.target and spec.effects and "effects.svg",
        "interactions": spec.target and spec.interactions and "interactions.svg",
        "contributions": spec.explain and "contributions.csv",
        "gaps": has_gaps and "gaps.csv",
        "waterfall": has_gaps and "gaps.svg",
    }
    own = f"{root}/v1/jobs/{job.id}"
    links = {"self": own, "page": f"{root}/#jobs/{job.id}"}
    links |= {name: f"{own}/{file}" for name, file in files.items() if file}
    return job.model_copy(update={"links": links})
