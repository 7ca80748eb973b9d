"""How a job's models are explained, and roughly how long that takes."""

from typing import NamedTuple

from lossgap.models.contributions.explainer import OpaqueScale
from lossgap.models.learners.additive import Additive
from lossgap.models.learners.boosting import GradientBoosting
from lossgap.models.learners.forest import RandomForest
from lossgap.models.learners.linear import Linear
from lossgap.questions.importance.scope import Scope


class Way(NamedTuple):
    seconds: float
    """For one row, or if it is sampled for one draw of a row."""
    predictions: int = 0
    """For one draw of a row. None are needed where contributions are exact."""
    is_additive: bool = False


def way_of(scope: Scope, method: str, n_players: int) -> Way:
    sample, learner = scope.crossfit.sample, scope.learners[method].learner
    outputs, count = sample.outcome.n_free_outputs, 2 * n_players
    if (model := scope.model) and model.output_range():  # which only trees have
        return Way(400 * model.seconds_per_row)
    if isinstance(learner, Additive | Linear):
        return Way(1e-7 * sample.n_columns * outputs, is_additive=True)
    if isinstance(learner, GradientBoosting):
        return Way(2e-5 * outputs)
    if isinstance(learner, RandomForest):
        return Way(3e-8 * learner.n_estimators * outputs * len(sample) ** (2 / 3))
    return Way(count * (model.seconds_per_row if model else learner.seconds_per_draw), count)


def opaque_scale(scope: Scope) -> OpaqueScale:
    """A learner's folds must share one scale, though some of them may predict a zero."""
    if not scope.model:
        return "prediction"
    return "log" if scope.model.link_name == "log" else "log_odds"
