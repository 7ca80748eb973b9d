"""What the question of gaps is given of a study."""

from lossgap.analysis.study import Study
from lossgap.models.learners import Learner
from lossgap.models.learners.own_estimator import OwnEstimator
from lossgap.models.losses import LOSSES
from lossgap.numerics.arrays import Columns
from lossgap.questions.gaps.asked import DRAWS, Asked
from lossgap.questions.importance.scope import Scope

UNSPLIT = ("auc", "average_precision", "error_rate")
"""These losses have no slope in a row's score, so the log loss is split in their place."""


def gaps_asked(study: Study, scope: Scope) -> Asked | None:
    """`scope` is the study's own, once its learner is chosen and its families are found."""
    if (sets := study.sets) is None:
        return None
    spec, joint, method = study.spec, study.joint or study, scope.methods[0]
    learner = scope.learners[method].learner
    if study.model or isinstance(learner, OwnEstimator):  # which is bound to its rows' coding
        learner = next(iter(joint.learners.values())).learner
    name, loss = next(iter(study.losses.items()))
    if name in UNSPLIT:
        name, loss = "log_loss", LOSSES[type(sets.sample.outcome)]["log_loss"]
    drivers = _drivers(scope, joint.names, sets.between)
    if spec.offset:
        drivers[spec.offset + " (offset)" * (spec.offset in drivers)] = ()
    return Asked(
        sets,
        drivers,
        learner,
        is_fitted=study.model is not None,
        explaining=_cost(study, learner, len(sets.sample), len(drivers)),
        folds=spec.folds,
        loss_name=name,
        loss=loss,
        options=spec,
        level=spec.interval.level,
        adjust=spec.adjust,
        seed=study.crossfit.seed().at("gaps"),
    )


def _cost(study: Study, learner: Learner, n_rows: int, n_drivers: int) -> tuple[float, int]:
    """Roughly: trees are explained for the price of some hundred predictions, as are others."""
    per_row = study.model.seconds_per_row if study.model else learner.seconds_per_draw / 10
    predictions = n_rows * n_drivers * 2 * (DRAWS + 1)
    return 0.01 + predictions * per_row, predictions


def _drivers(scope: Scope, names: list[str], apart: str | None) -> dict[str, Columns]:
    """The job's families, and each other column by itself, as places among these names."""
    places, drivers = {name: at for at, name in enumerate(names)}, {}
    for family in scope.family_features:
        members = [name for name in family.members if name in places and name != apart]
        if len(members) > 1:
            drivers[family.name] = tuple(sorted(map(places.pop, members)))
    return drivers | {name: (at,) for name, at in places.items()}
