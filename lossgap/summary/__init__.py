"""The assembly of a result from the engine's evidence, its inference and its warnings."""

from functools import cache
from importlib.metadata import version

from lossgap.diagnostics import after_fitting, before_fitting
from lossgap.engine.plan import one_thread
from lossgap.engine.workflow import Evidence
from lossgap.inference.comparisons import Replicates
from lossgap.inference.intervals import INTERVALS
from lossgap.result import IntervalSummary, Provenance, ResultData
from lossgap.study import Study
from lossgap.summary.blocks import Block

PACKAGES = ("lossgap", "numpy", "scipy", "scikit-learn", "lightgbm", "numba", "polars")


def summarise(study: Study, evidence: Evidence) -> tuple[ResultData, list[Replicates]]:
    """The result, and for each of its blocks what comparisons are made from."""
    with one_thread():
        blocks = [
            Block(study, method, cause, estimates)
            for method, by_cause in evidence.scores.estimates.items()
            for cause, estimates in zip(study.causes, by_cause, strict=True)
        ]
        methods, interval = [block.result() for block in blocks], study.spec.interval
        warnings = [*before_fitting(study), *after_fitting(study, evidence.samplers.poor, methods)]
    result = ResultData(
        task=study.target.task,
        loss=study.loss_name,
        n_rows=len(study.sample),
        interval=IntervalSummary(
            method=interval.method, level=interval.level, covers=INTERVALS[interval.method].covers
        ),
        methods=methods,
        warnings=warnings,
        provenance=Provenance(data_sha256=study.sha256, versions=versions()),
    )
    return result, [block.replicates for block in blocks]


@cache
def versions() -> dict[str, str]:
    """The versions of the packages that decide the numbers."""
    return {package: version(package) for package in PACKAGES}
