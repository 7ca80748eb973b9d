"""A fitted model's own score as the outcome, since the question is what that model does."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lossgap.inference.mixed.outcome import ContrastScale
from lossgap.inference.mixed.pairs import SEARCHED, PairOutcome
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.seeds import Seed
from lossgap.questions.importance.scope import Scope
from lossgap.tables.outcomes import Classes, Outcome
from lossgap.tables.sample import Sample

SMALLEST = 1e-7  # of a probability: beyond this, single precision has rounded it
LOGARITHMS = {"log": 0, "log1p": 1}  # what each link first adds to a prediction
PROBED_ROWS = 300
FAR_BELOW = 0.1  # of a pair's size, which leaves room for the chance in so few rows


@dataclass(frozen=True)
class Scores(Outcome):
    """Several numbers for each row, to be fitted by least squares."""

    def targets(self, weight: Floats) -> Floats:
        return self.y


def most_predictions(n_rows: int, n_columns: int, count: int) -> int:
    """A bound on the rows that the model is sent, in a search for so many pairs."""
    pairs = min(math.comb(n_columns, 2), _most_probes(count))
    return n_rows + min(n_rows, PROBED_ROWS) * (pairs + min(n_columns, 2 * pairs))


def _most_probes(count: int) -> int:
    return 3 * max(count, SEARCHED)


class OwnScore:
    """The model's predictions on the scale of its link."""

    def __init__(self, scope: Scope, rows: Sample, count: int, seed: Seed) -> None:
        assert scope.model
        self._model = model = scope.learners[scope.methods[0]].learner.fit(rows, seed)
        self._link, self._unit = scope.model.link_name or "", scope.labels.target.unit
        self._most_probes = _most_probes(count)
        self._has_classes = isinstance(rows.outcome, Classes)
        scores, precision = self._on_link(model.predict(rows.x))
        weight = rows.weight * precision
        self.sample = replace(rows, outcome=Scores(scores), weight=weight / weight.mean())
        self._variance = np.mean(self.sample.weight @ (scores - self.sample.constant) ** 2)
        self._variance /= len(rows)
        rng = seed.rng()
        self._probed, self._donors = (rng.permutation(len(rows))[:PROBED_ROWS] for _ in range(2))
        self._changed: dict[Columns, tuple[Floats, Floats]] = {
            (): (scores[self._probed], precision[self._probed])
        }

    @property
    def scale(self) -> ContrastScale:
        if self._has_classes:
            return "odds_ratio"
        return "rate_ratio" if self._link in LOGARITHMS else "difference"

    def confirmed(self, pair: PairOutcome) -> PairOutcome:
        """No effect, unless the model shows one when the two columns are changed.

        With a' and b' from another row, f(a, b) - f(a', b) - f(a, b') + f(a', b') is exactly zero
        if they add up, however the columns are correlated. Its variance is about four times theirs.
        """
        (a, b), probed = pair.columns, [each for each in self._changed if len(each) == 2]
        if len(probed) >= self._most_probes and (a, b) not in probed:
            return PairOutcome(columns=pair.columns, size=pair.size, upper=pair.upper)
        scores, precisions = zip(*map(self._with_others, [(), (a,), (b,), (a, b)]), strict=True)
        squares = (scores[0] - scores[1] - scores[2] + scores[3]) ** 2
        variance = np.average(squares.mean(axis=1), weights=np.min(precisions, axis=0)) / 4
        if (share := float(variance / self._variance)) >= FAR_BELOW * pair.size:
            return pair
        return PairOutcome(columns=pair.columns, upper=share)

    def _with_others(self, columns: Columns) -> tuple[Floats, Floats]:
        """`_on_link` of the probed rows, with these columns from other rows."""
        if columns not in self._changed:
            x = self.sample.x[self._probed]
            x[:, columns] = self.sample.x[self._donors][:, columns]
            self._changed[columns] = self._on_link(self._model.predict(x))
        return self._changed[columns]

    def _on_link(self, predictions: Floats) -> tuple[Floats, Floats]:
        """The scores, and each row's weight. Log odds count as they do in a logistic regression,
        or those of all but certain rows, which may be infinite, would decide.
        """
        if self._has_classes:
            logs = np.log(predictions.clip(SMALLEST))
            precision = np.maximum(1 - np.sum(predictions**2, axis=1), SMALLEST)
            if logs.shape[1] == 2:
                return np.diff(logs), precision
            return logs - logs.mean(axis=1, keepdims=True), precision
        if self._link in LOGARITHMS:
            predictions = np.log((predictions + LOGARITHMS[self._link] / self._unit).clip(1e-300))
        return predictions, np.ones(len(predictions))
