"""The additive model, with boosted trees on what it leaves."""

from dataclasses import dataclass, replace

from lossgap.data.outcomes import Classes, Positive
from lossgap.data.sample import Sample
from lossgap.data.seeds import Seed
from lossgap.learners.additive import Additive, fit_additive
from lossgap.learners.boosting import GradientBoosting
from lossgap.learners.model import Link, Model, Replacer, identity
from lossgap.numerics.arrays import Floats


class AdditiveBoosting(GradientBoosting):
    """The additive learner, and then LightGBM on its residuals, for interactions and steps."""

    def _fit(self, train: Sample, seed: Seed) -> Model:
        from lossgap.learners.lightgbm import Booster

        additive, params = fit_additive(train, seed), self._params(train)
        if isinstance(train.outcome, Classes | Positive):
            trees = Booster(train, params, self.n_estimators, seed, additive.scores(train.x))
            return _Sum(replace(additive, link=identity), trees, additive.link)
        left = replace(train.outcome, y=train.outcome.y - additive.predict(train.x)[:, 0])
        trees = Booster(train.with_outcome(left), params, self.n_estimators, seed)
        return _Sum(additive, trees, identity)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        trees = super().seconds(rows, columns, outputs)
        return Additive().seconds(rows, columns, outputs) + trees / 2


@dataclass(frozen=True)
class _Sum(Model):
    """A link of the sum of two models' scores."""

    first: Model
    second: Model
    link: Link

    def predict(self, x: Floats) -> Floats:
        return self.link(self.first.predict(x) + self.second.predict(x))

    def replacer(self, x: Floats) -> Replacer:
        first, second = self.first.replacer(x), self.second.replacer(x)
        return lambda columns, draws: self.link(first(columns, draws) + second(columns, draws))
