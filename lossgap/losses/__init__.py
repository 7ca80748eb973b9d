"""The table of losses."""

from lossgap.losses import classification, regression, survival
from lossgap.losses.base import Loss
from lossgap.spec import Task

_CENSORED = {
    "concordance": Loss(
        survival.discordance,
        is_mean=False,
        is_defined=survival.has_comparable_pair,
        by_block=survival.discordance_by_block,
    ),
    "brier": Loss(survival.integrated_brier, is_mean=False, horizons=survival.horizons_for),
}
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
        "auc": Loss(
            classification.one_minus_auc, is_mean=False, is_defined=classification.has_two_classes
        ),
    },
    "survival": _CENSORED,
    "competing_risks": _CENSORED,
}

__all__ = ["LOSSES", "Loss"]
