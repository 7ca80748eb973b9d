"""Refuse a job that is beyond the operator's limits, before any work is spent on it."""

from collections.abc import Iterable

from lossgap.analysis.study import Study
from lossgap.engine.plan import Forecast
from lossgap.errors import InputError, quote
from lossgap_worker.settings import Limits


def check_names(kind: str, names: Iterable[object], limits: Limits) -> None:
    """A result repeats each name many times."""
    for name in map(str, names):
        if len(name) > limits.max_name_length:
            raise InputError(
                "limit_exceeded",
                f"The name of the {kind} {quote(name, 30)} has {len(name)} characters, more than "
                f"max_name_length ({limits.max_name_length}). Shorten it.",
            )


def check_plan(study: Study, forecast: Forecast, limits: Limits) -> None:
    sample = study.sample
    check_names("group", study.spec.groups, limits)
    check_names("class", study.target.labels, limits)
    check_names("segment", study.segments, limits)
    check_names("level", study.sets.labels.segments if study.sets else (), limits)
    if forecast.fits > limits.max_fits:
        raise InputError(
            "limit_exceeded",
            f"The job needs {forecast.fits} fits, more than max_fits ({limits.max_fits}). "
            "Use fewer features, folds, repeats or subsamples.",
        )
    for named in study.learners.values():
        trees = named.spec.params.get("n_estimators")
        if isinstance(trees, int | float) and trees > limits.max_trees:
            raise InputError(
                "limit_exceeded",
                f"learner.params.n_estimators: more than max_trees ({limits.max_trees}).",
            )
        needed = named.learner.memory(len(sample), sample.n_columns, sample.outcome.n_free_outputs)
        if needed > limits.max_model_bytes:
            raise InputError(
                "limit_exceeded",
                f"learner.params: one fit on this table would need about {needed / 1e9:.1f} GB of "
                f"memory, more than max_model_bytes ({limits.max_model_bytes}). Use "
                f"{named.learner.ways_to_shrink}.",
            )
