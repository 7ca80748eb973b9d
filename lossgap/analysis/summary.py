"""The assembly of a result: the job's facts, and then each question's answer."""

from functools import cache
from importlib.metadata import version

from lossgap.analysis.diagnostics import before_fitting
from lossgap.analysis.study import Study
from lossgap.analysis.workflow import Finished
from lossgap.answer import DataWarning
from lossgap.inference.intervals import COVERS_FITTED, INTERVALS
from lossgap.numerics.threads import one_thread
from lossgap.questions.importance.comparisons import Comparer
from lossgap.questions.result import IntervalSummary, Provenance
from lossgap.result import ResultData

PACKAGES = (
    "lossgap",
    "numpy",
    "scipy",
    "scikit-learn",
    "numba",
    "polars",
    "onnxruntime",
)


def summarise(job: Finished) -> tuple[ResultData, list[Comparer]]:
    """The result, and for each of its blocks what comparisons are made from."""
    with one_thread():
        result = _without_answers(job.study, before_fitting(job.study, job.importance.scope))
        for question in job.questions:
            result = result.model_copy(update=question.answer(result))
    return result, job.importance.comparers if result.methods else []


def _without_answers(study: Study, warnings: list[DataWarning]) -> ResultData:
    interval, sample = study.spec.interval, study.sample
    is_fitted = study.model and study.crossfit.has_interval
    covers = COVERS_FITTED if is_fitted else INTERVALS[interval.method].covers
    return ResultData(
        task=study.target.task,
        target=study.spec.target,
        positive=study.target.positive,
        loss=next(iter(study.losses)),
        n_rows=study.roles.n_usable,
        rows_used=len(sample),
        effective_rows=None if sample.is_plain else round(sample.effective_size, 1),
        interval=IntervalSummary(method=interval.method, level=interval.level, covers=covers),
        warnings=warnings,
        provenance=Provenance(
            data_sha256=study.sha256,
            versions=versions(),
            model_sha256=study.model and study.model.sha256,
            baseline_sha256=study.baseline_sha256,
        ),
        methods=[],
    )


@cache
def versions() -> dict[str, str]:
    """The versions of the packages that decide the numbers."""
    return {package: version(package) for package in PACKAGES}
