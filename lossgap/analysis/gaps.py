"""What the question of gaps is given of a study."""

from lossgap.analysis.study import Study
from lossgap.models.learners.own_estimator import OwnEstimator
from lossgap.models.losses import LOSSES
from lossgap.numerics.arrays import Columns
from lossgap.questions.contributions.cost import opaque_scale, way_of
from lossgap.questions.contributions.players import players_of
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
    drivers = _drivers(scope, joint.names)
    if spec.offset:
        drivers[spec.offset + " (offset)" * (spec.offset in drivers)] = ()
    way = way_of(scope, method, len(drivers))
    rows = len(sets.sample) * (DRAWS + 1 if way.predictions else 1)  # one is for the background
    asked = Asked(
        sets,
        drivers,
        learner,
        is_fitted=study.model is not None,
        explaining=(0.01 + rows * way.seconds, rows * way.predictions),
        opaque_scale=opaque_scale(scope),
        folds=spec.folds,
        loss_name=name,
        loss=loss,
        options=spec,
        level=spec.interval.level,
        adjust=spec.adjust,
        seed=study.crossfit.seed().at("gaps"),
    )
    return asked.with_apart([at for at, name in enumerate(joint.names) if name == sets.between])


def _drivers(scope: Scope, names: list[str]) -> dict[str, Columns]:
    """The job's drivers, as places among these names."""
    places, own = {name: at for at, name in enumerate(names)}, scope.labels.columns
    drivers = {
        driver: tuple(sorted(places[own[at]] for at in columns if own[at] in places))
        for driver, columns in players_of(scope, scope.methods[0]).items()
    }
    return {driver: columns for driver, columns in drivers.items() if columns}
