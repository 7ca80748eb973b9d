"""A fitted model's own score as the outcome, since the question is what that model does."""

from dataclasses import dataclass, replace

import numpy as np

from lossgap.inference.mixed.outcome import ContrastScale
from lossgap.inference.mixed.pairs import PairOutcome
from lossgap.models.learners.model import Model
from lossgap.numerics.arrays import Floats
from lossgap.numerics.seeds import Seed
from lossgap.tables.outcomes import Classes, Outcome
from lossgap.tables.sample import Sample

SMALLEST = 1e-7  # of a probability: beyond this, single precision has rounded it
PROBED_ROWS = 300
FAR_BELOW = 0.1  # of a pair's size, which leaves room for the chance in so few rows


@dataclass(frozen=True)
class Scores(Outcome):
    """Several numbers for each row, to be fitted by least squares."""

    def targets(self, weight: Floats) -> Floats:
        return self.y


class OwnScore:
    """The model's predictions on the scale of its link."""

    def __init__(self, model: Model, link: str | None, rows: Sample, seed: Seed) -> None:
        self._model, self._link = model, link
        self._has_classes = isinstance(rows.outcome, Classes)
        self._scores, self._precision = self._on_link(model.predict(rows.x))
        weight = rows.weight * self._precision
        self.sample = replace(rows, outcome=Scores(self._scores), weight=weight / weight.mean())
        self._probed, self._donors = seed.rng().integers(len(rows), size=(2, PROBED_ROWS))

    @property
    def scale(self) -> ContrastScale:
        if self._has_classes:
            return "odds_ratio"
        return "rate_ratio" if self._link == "log" else "difference"

    def confirmed(self, pair: PairOutcome) -> PairOutcome:
        """No effect, unless the model shows one when the two columns are changed.

        With a' and b' from another row, f(a, b) - f(a', b) - f(a, b') + f(a', b') is exactly zero
        if they add up, however the columns are correlated. Its variance is about four times theirs.
        """
        x, (a, b) = self.sample.x, pair.columns
        changed = np.tile(x[self._probed], (4, 1, 1))
        changed[[1, 3], :, a], changed[[2, 3], :, b] = x[self._donors, a], x[self._donors, b]
        scores, precision = self._on_link(self._model.predict(changed.reshape(-1, x.shape[1])))
        neither, first, second, both = scores.reshape(4, PROBED_ROWS, -1)
        squares = np.sum((neither - first - second + both) ** 2, axis=1)
        variance = np.average(squares, weights=precision.reshape(4, -1).min(axis=0)) / 4
        whole = self.sample.weight @ (self._scores - self.sample.constant) ** 2 / len(x)
        share = float(variance / whole.sum())
        if share >= FAR_BELOW * pair.size:
            return pair
        return PairOutcome(columns=pair.columns, upper=share)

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
        is_log = self._link == "log"
        return np.log(predictions.clip(1e-300)) if is_log else predictions, np.ones(
            len(predictions)
        )
