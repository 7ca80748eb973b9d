"""Combine the folds' scores into the result."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version

from lossgap.findings import after_fitting, before_fitting
from lossgap.intervals import INTERVALS
from lossgap.methods import METHODS
from lossgap.result import IntervalSummary, Provenance, Result
from lossgap.sample import Columns
from lossgap.samplers.choice import Choice
from lossgap.study import Study
from lossgap.summary.blending import blend
from lossgap.summary.blocks import Block
from lossgap.summary.comparing import Reruns
from lossgap.summary.tally import Record, Tally

PACKAGES = ("lossgap", "numpy", "scipy", "scikit-learn", "lightgbm", "numba", "polars")


def summarise(
    study: Study, choices: Mapping[Columns, Choice], records: Sequence[Record]
) -> tuple[Result, list[Reruns]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record["method"], record["cause"]].append(record)
    blocks = [
        Block(study, method, label, _tally(study, method, grouped[method, cause]))
        for method in study.spec.methods
        for cause, label in study.causes.items()
    ]
    methods, interval = [block.result() for block in blocks], study.spec.interval
    result = Result(
        task=study.task,
        loss=study.loss_name,
        n_rows=len(study.sample),
        interval=IntervalSummary(
            method=interval.method, level=interval.level, covers=INTERVALS[interval.method].covers
        ),
        methods=methods,
        warnings=[*before_fitting(study), *after_fitting(study, choices, methods)],
        provenance=Provenance(data_sha256=study.sha256, versions=versions()),
    )
    return result, [block.reruns for block in blocks]


def _tally(study: Study, method: str, records: list[Record]) -> Tally:
    return Tally(study, list(blend(records, len(study.sets))) if METHODS[method].blend else records)


@cache
def versions() -> dict[str, str]:
    """Of the packages that decide the numbers."""
    return {package: version(package) for package in PACKAGES}


__all__ = ["Record", "summarise", "versions"]
