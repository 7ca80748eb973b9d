"""Set the constants of the linear and additive learners, by their held-out loss.

python -m benchmarks.tuning.regressions FOLDER
"""

from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.tuning.cases import (
    Case,
    data_folder,
    held_out_loss,
    standardised_numbers,
    usual_cases,
    widened,
)
from benchmarks.tuning.rule import tune
from lossgap.models.learners import additive, empirical_bayes, linear
from lossgap.numerics import mackay, ridge
from lossgap.tables.design import components
from lossgap.tables.outcomes import Classes


def separable(case: Case) -> Case:
    """With classes that one column's threshold decides, in a new split of the training rows."""
    column = standardised_numbers(case.train)[0]
    rows = case.train.with_outcome(Classes(1.0 * (column > np.median(column)), 2))
    train, test = map(rows.take, np.array_split(np.arange(len(rows)), 2))
    return case._replace(train=train, test=test)


def main() -> None:
    cases = usual_cases(data_folder(__doc__), 40)
    linear_loss = partial(held_out_loss, linear.Linear())
    additive_loss = partial(held_out_loss, additive.Additive())
    with_wide = [*cases, *map(widened, cases[::2])]
    tune(linear_loss, with_wide, {(ridge, "DF_FACTOR"): [1, 1.2, 1.4, 2]})
    extreme = [separable(case) for case in cases]
    tune(linear_loss, extreme, {(linear, "LEAST_PENALTY"): [0.005, 0.5]})
    tune(additive_loss, extreme, {(empirical_bayes, "LEAST_PENALTY"): [0.002, 0.2]})
    of_additive = {
        (empirical_bayes, "CROWDING"): [0, 2, 8, 16],
        (empirical_bayes, "FIRST_PENALTY"): [0.06, 1],
        (empirical_bayes, "FIRST_NOISE"): [0.03, 1],
        (empirical_bayes, "MOST_STEPS"): [4, 14],
        (empirical_bayes, "SETTLED"): [0.01, 0.2],
        (components, "EXTRAPOLATION"): [0, 0.15, 2],
        (components, "KNOTS"): [np.linspace(0.01, 0.99, count).round(2) for count in (4, 9)],
    }
    tune(additive_loss, cases, of_additive)
    # Compiled functions keep the constants that they were compiled with.
    plain = {"solve_and_update": mackay.solve_and_update.py_func}
    of_update = {"VANISHED": [0.001, 0.1], "SHRUNK": [0, 0.7], "MOST_GROWTH": [2, 100]}
    with patch.multiple(mackay, **plain):
        tune(additive_loss, cases[::2], {(mackay, name): v for name, v in of_update.items()})


if __name__ == "__main__":
    main()
