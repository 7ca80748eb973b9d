"""Combine the folds' scores into the result."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version

from lossgap.findings import after_fitting, before_fitting
from lossgap.intervals import INTERVALS
from lossgap.result import IntervalSummary, Provenance, Result
from lossgap.sample import Columns
from lossgap.samplers.choice import Choice
from lossgap.study import Study
from lossgap.summary.blocks import method_result
from lossgap.summary.tally import Record, Tally

PACKAGES = ("lossgap", "numpy", "scipy", "scikit-learn", "lightgbm", "numba", "polars")


def summarise(study: Study, choices: Mapping[Columns, Choice], records: Sequence[Record]) -> Result:
    blocks = [
        method_result(study, method, Tally(study, [r for r in records if r["method"] == method]))
        for method in study.spec.methods
    ]
    interval = study.spec.interval
    return Result(
        task=study.task,
        loss=study.loss_name,
        n_rows=len(study.sample),
        interval=IntervalSummary(
            method=interval.method, level=interval.level, covers=INTERVALS[interval.method].covers
        ),
        methods=blocks,
        warnings=[*before_fitting(study), *after_fitting(study, choices, blocks)],
        provenance=Provenance(data_sha256=study.sha256, versions=versions()),
    )


@cache
def versions() -> dict[str, str]:
    """Of the packages that decide the numbers."""
    return {package: version(package) for package in PACKAGES}


__all__ = ["Record", "summarise", "versions"]
