"""The table of losses."""

from lossgap.losses import classification, regression
from lossgap.losses.base import Loss
from lossgap.spec import Task

LOSSES: dict[Task, dict[str, Loss]] = {
    # The first loss of a task is its default.
    "regression": {
        "squared_error": Loss(regression.squared_error),
        "absolute_error": Loss(regression.absolute_error, constant=regression.median),
    },
    "classification": {
        "log_loss": Loss(classification.log_loss),
        "brier": Loss(classification.brier),
        "error_rate": Loss(classification.error_rate),
        "auc": Loss(classification.one_minus_auc, is_mean=False),
    },
}

__all__ = ["LOSSES", "Loss"]
