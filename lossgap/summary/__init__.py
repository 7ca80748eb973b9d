"""The assembly of a result from the stages' outputs, its inference and its warnings."""

from functools import cache
from importlib.metadata import version
from itertools import product

from lossgap.diagnostics import after_fitting, before_fitting
from lossgap.engine.workflow import StageOutputs
from lossgap.inference.comparisons import Comparer
from lossgap.inference.intervals import INTERVALS, groups
from lossgap.numerics.threads import one_thread
from lossgap.result import IntervalSummary, Provenance, ResultData
from lossgap.summary.method import MethodSummary

PACKAGES = (
    "lossgap",
    "numpy",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "numba",
    "polars",
    "onnxruntime",
)


def summarise(outputs: StageOutputs) -> tuple[ResultData, list[Comparer]]:
    """The result, and for each of its methods and causes what comparisons are made from."""
    study, interval = outputs.study, outputs.study.spec.interval
    with one_thread():
        keys = product(study.spec.methods, range(len(study.causes)))
        summaries = [MethodSummary(outputs, *key) for key in keys]
        methods = [summary.result() for summary in summaries]
        poor = {columns for columns, choice in outputs.samplers.items() if choice.is_poor}
        warnings = [*before_fitting(study), *after_fitting(study, methods, poor, outputs.tests)]
    covers = (
        groups.COVERS if study.model and study.has_interval else INTERVALS[interval.method].covers
    )
    result = ResultData(
        task=study.target.task,
        loss=study.loss_name,
        n_rows=len(study.sample),
        interval=IntervalSummary(method=interval.method, level=interval.level, covers=covers),
        methods=methods,
        warnings=warnings,
        provenance=Provenance(
            data_sha256=study.sha256,
            versions=versions(),
            model_sha256=study.model and study.model.sha256,
        ),
    )
    return result, [summary.sizes.comparer for summary in summaries]


@cache
def versions() -> dict[str, str]:
    """The versions of the packages that decide the numbers."""
    return {package: version(package) for package in PACKAGES}
