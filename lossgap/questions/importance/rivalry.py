"""How far the importances would move if the race's runner-up had won.

Subsamples all use the winner, so they cannot show that another table might choose another learner.
"""

from dataclasses import replace

import numpy as np

from lossgap.engine.measurement import Fits
from lossgap.engine.race import MOST_ROWS
from lossgap.numerics.arrays import Floats
from lossgap.questions.importance.measurement import Importances
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.importance.scope import Scope


class Rivalry:
    """One method's importances under both learners, with the same rows, folds and draws."""

    def __init__(self, scope: Scope, method: str, fits: Fits) -> None:
        quick = replace(fits, scheme=scope.scheme(method, on_subsamples=True), most_rows=MOST_ROWS)
        self.measurements = [
            Importances(replace(quick, learner=learner), METHODS[method], scope.scored(method))
            for learner in (fits.learner, scope.rivals[method])
        ]

    def shifts(self, view: int) -> Floats | None:
        """For each feature, the rival's loss gap less the winner's."""
        own, rival = (each.totals_in(view) for each in self.measurements)
        if own is None or rival is None:
            return None
        return np.asarray((rival.gap - own.gap).sum(axis=0) / own.weight.sum())
