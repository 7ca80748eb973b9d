"""Stored jobs of every format, as this release reads them. The records themselves never change.

Each step takes plain JSON from one format to the next. The steps for results are in
`lossgap/analysis/formats.py`, since users also keep results in files.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lossgap.analysis.formats import Json
from lossgap.api import Result
from lossgap.inference.estimates import Estimates
from lossgap.inference.interval_maker import IntervalMaker
from lossgap.inference.options import SUCCESSORS, IntervalSpec
from lossgap.questions.importance.comparisons import Comparer
from lossgap.questions.importance.result import MethodResult
from lossgap.spec import Spec
from lossgap_worker.store.connection import FORMAT

Record = Mapping[str, str]
"""A job's fields in Redis. Its `format` is that of the release which ran it, or is to run it."""

# Specs

NEW_SPEC_FIELDS: dict[int, Json] = {
    2: {"test": "interval", "families": False},
    3: {"effects": 0},
    4: {},
    5: {"dependence": "none", "interactions": 0, "max_rows": "all"},
}
"""By the format that added them: the values that say what earlier jobs did, where the defaults
do not."""


def read_spec(record: Record) -> Spec:
    # A job that a later release took over has that release's format, but keeps its own spec.
    # A stored spec has every field of its format, so filling in only what it lacks is right.
    spec: dict[str, Any] = json.loads(record["spec"])
    for fields in NEW_SPEC_FIELDS.values():
        spec = fields | spec
    has_ended_earlier = "finished_at" in record and int(record["format"]) < FORMAT
    return Spec.model_validate(spec if has_ended_earlier else _with_successor(spec))


def _with_successor(owner: Json) -> Json:
    """The same spec or interval maker, with its successor in place of an interval that has gone."""
    method = owner["interval"]["method"]
    return owner | {"interval": owner["interval"] | {"method": SUCCESSORS.get(method, method)}}


# Results


def read_result(record: Record) -> Result:
    return Result.model_validate_json(record["result"])  # which runs the steps


# Comparers. A step gets one comparer, and the job's spec as it was stored.


def _comparer_from_1_to_2(comparer: Json, spec: Json) -> Json:
    """`n_units` became `n_clusters`."""
    sampling = dict(comparer["sampling"])
    sampling["n_clusters"] = sampling.pop("n_units")
    return comparer | {"sampling": sampling}


def _comparer_from_2_to_3(comparer: Json, spec: Json) -> Json:
    """A job had one loss, and no segments."""
    return comparer | {"loss": spec["loss"], "segment": None}


def _comparer_from_3_to_4(comparer: Json, spec: Json) -> Json:
    """Values were in the loss's own units."""
    return comparer | {"unit": 1}


def _comparer_from_4_to_5(comparer: Json, spec: Json) -> Json:
    """The replicates' own values gave way to the estimates that are made of them."""
    sampling = _with_successor(comparer["sampling"])
    interval, ratio = IntervalSpec(**sampling["interval"]), sampling.get("variance_ratio")
    value, *others = np.array(comparer["values"], dtype=float)
    if not others:
        estimates = Estimates.without_interval(value)
    elif interval.method == "influence":  # a fitted model's, each without one group of rows
        estimates = Estimates.by_jackknife(value, np.array(others))
    else:
        errors = np.array(comparer["errors_over_rows"], dtype=float)
        over_rows = Estimates.independent(value, errors, np.full(len(value), np.inf), "linear")
        maker = IntervalMaker(interval, sampling["n_rows"], sampling["n_clusters"])
        estimates = maker.estimates(over_rows, np.array(others), bool(ratio), ratio)
    return comparer | {"estimates": estimates, "level": interval.level}


COMPARER_STEPS: dict[int, Callable[[Json, Json], Json]] = {
    1: _comparer_from_1_to_2,
    2: _comparer_from_2_to_3,
    3: _comparer_from_3_to_4,
    4: _comparer_from_4_to_5,
}


def read_comparers(record: Record) -> list[Comparer]:
    comparers, spec = json.loads(record["reruns"]), json.loads(record["spec"])
    for older in range(int(record["format"]), FORMAT):
        comparers = [COMPARER_STEPS[older](comparer, spec) for comparer in comparers]
    upgraded = [Comparer.model_validate(comparer) for comparer in comparers]
    if int(record["format"]) >= 5:  # which stores the estimates themselves
        return upgraded
    blocks = read_result(record).methods
    return [_with_stored_errors(*pair) for pair in zip(upgraded, blocks, strict=True)]


def _with_stored_errors(comparer: Comparer, block: MethodResult) -> Comparer:
    """The job keeps the standard errors that it reported, whatever rule made them. Its replicates
    only tell how its estimates vary together.
    """
    reported = {row.feature: row.std_error for row in (*block.drivers, *block.importances)}
    errors = np.array([reported.get(name) for name in comparer.features], dtype=float)
    estimates = comparer.estimates
    made = comparer.unit * estimates.std_error
    factor = np.divide(errors, made, out=np.ones(len(made)), where=(made > 0) & ~np.isnan(errors))
    rescaled = estimates.replaced(
        deviations=estimates.deviations * factor, own_variance=estimates.own_variance * factor**2
    )
    return comparer.model_copy(update={"estimates": rescaled})
