"""Set the constants of boosting and of the forest, by their held-out loss.

python -m benchmarks.tuning.trees FOLDER
"""

from functools import partial
from unittest.mock import patch

from benchmarks.tuning.cases import (
    SEED,
    data_folder,
    held_out_loss,
    real,
    simulated,
    usual_cases,
    with_outcome_as,
)
from benchmarks.tuning.rule import tune
from lossgap.models.learners import additive_boosting, booster, boosting, fitted_forest, forest
from lossgap.models.trees import binning
from lossgap.tables.outcomes import Classes, Quantile, TimeToEvent


def main() -> None:
    folder = data_folder(__doc__)
    cases = usual_cases(folder, 20, splits=1)
    of_boosting = {
        (boosting, "LEAVES_PER_ROOT"): [0.125, 0.5],
        (boosting, "LEAF_DIVISOR"): [15, 60],
        (boosting, "SMOOTHING_DIVISOR"): [10, 160],
        (boosting, "FEW_BINS"): [31, 255],
        (boosting, "LEAF_PENALTY"): [0, 5],
        (booster, "LEAST_IMPROVEMENT"): [0, 3e-3],
        (booster, "PATIENCE"): [0.3, 3],
    }
    tune(partial(held_out_loss, boosting.GradientBoosting()), cases, of_boosting)

    hybrid_loss = partial(held_out_loss, additive_boosting.AdditiveBoosting())
    tune(hybrid_loss, cases, {(additive_boosting, "ROWS_PER_BIN"): [4, 64]})
    large = [simulated(5000, SEED.at("large", at), fewest_columns=12) for at in range(6)]
    large += [real(folder, name, 5000, SEED) for name in ("credit", "hmda", "nhefs")]
    with patch.object(additive_boosting, "MANY_ROWS", 1000):  # or no real table is screened
        tune(hybrid_loss, large, {(booster, "DECOY_MARGIN"): [1, 2], (booster, "DECOYS"): [2]})

    forest_loss = partial(held_out_loss, forest.RandomForest())
    of_forest = {(forest, "LEAF_PER_ROOT"): [0.25, 1], (binning, "LEAST_COUNT"): [2, 10]}
    tune(forest_loss, cases, of_forest)
    classes = [case for case in cases if isinstance(case.train.outcome, Classes)]
    tune(forest_loss, classes, {(fitted_forest, "PRIOR_ROWS"): [0.05, 1]})
    tune(forest_loss, with_outcome_as(TimeToEvent, cases), {(forest, "CENSORED_FACTOR"): [1, 4]})
    tune(forest_loss, with_outcome_as(Quantile, cases), {(forest, "ROWS_IN_TAIL"): [0.75, 3]})


if __name__ == "__main__":
    main()
