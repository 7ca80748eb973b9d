"""Warnings about what the caller brought: a model, an estimator or a split."""

from collections.abc import Iterator

import numpy as np

from lossgap.analysis.study import Study
from lossgap.answer import DataWarning
from lossgap.errors import listing, quote
from lossgap.models.learners.nesting import is_fitted
from lossgap.models.learners.own_estimator import OwnEstimator


def own_estimator(study: Study) -> Iterator[DataWarning]:
    name, learner = next(iter(study.learners.values()))
    if not isinstance(learner, OwnEstimator):
        return
    if is_fitted(learner.estimator):
        yield DataWarning(
            code="refitted",
            message=f"The {name} was already fitted, but a learner is fitted afresh in each fold, "
            "so these numbers are not about that model. To score it as it is, pass it as model.",
            columns=[study.roles.target.name],
        )
    if learner.refusal:
        yield DataWarning(
            code="encoded",
            message=f"The {name} refused a frame ({quote(learner.refusal, 200)}). It got a matrix "
            "with means for gaps and indicators for categories, in which the columns have other "
            "positions. If it picks columns by position, encode them in a ColumnTransformer.",
            columns=study.names,
        )


def unseen_levels(study: Study) -> Iterator[DataWarning]:
    unseen = study.model.unseen_levels(study.roles.model) if study.model else {}
    for name, levels in unseen.items():
        yield DataWarning(
            code="unseen_levels",
            message=f"The model was not trained on {listing(levels)} in {quote(name)}, and takes "
            "them as missing. If they are known levels under another spelling, mend them.",
            columns=[name],
        )


def column_order(study: Study) -> Iterator[DataWarning]:
    if study.model and study.model.signature.goes_by_position:
        yield DataWarning(
            code="column_order",
            message="The model has no column names, so it got the table's columns in this order: "
            f"{listing(study.names, most=50)}. If it was trained on another, give that in "
            "model_options.columns.",
            columns=study.names,
            handled=True,
        )


def split_clusters(study: Study) -> Iterator[DataWarning]:
    sample, name = study.sample, study.spec.cluster
    if sample.holdout is None or (name is None and study.spec.time_order):
        return
    units = f"clusters of {quote(name)}" if name else "sets of copies"
    if both := len(np.intersect1d(sample.cluster[sample.holdout], sample.cluster[~sample.holdout])):
        yield DataWarning(
            code="split_clusters",
            message=f"{both} {units} have rows on both sides of the holdout, so "
            "columns that tell clusters apart may score for that alone. To judge the model on new "
            "clusters, hold out whole ones.",
            columns=[name or study.roles.target.name],
        )
