"""How much of the frontier it takes, and how well that does on rows kept from the search.

Each fold has a search of its own on its training rows, whose sets the job's learner is fitted to.
The final search's set is the cheapest at whose cost those come near enough to the full skill.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice

from scipy import special

from lossgap.inference.cluster_sums import ClusterSums
from lossgap.numerics.arrays import Columns, Floats
from lossgap.result import Selection, SelectionStep
from lossgap.selection.frontier import Frontier, cost

FINAL = -1
"""The search on all rows, or on all that are not held out."""
FIRST_ROUND, BEYOND = 5, 2

Trial = tuple[int, Columns]
"""A fold, and the columns to fit on it."""


@dataclass
class Choice:
    frontiers: Mapping[int, Frontier]
    full: Mapping[int, ClusterSums]
    """By fold, as every score: the sums of the model's loss and of the baseline's."""
    costs: Floats
    tolerance: float
    scores: dict[Trial, ClusterSums] = field(default_factory=dict)
    n_tried: int = FIRST_ROUND
    """How many of the final frontier's sets have their costs tried."""

    def next_trials(self) -> list[Trial]:
        """What the next round is to fit. Nothing once the choice is made."""
        while not (trials := self._untried(self._budgets)):
            reached = self._reached(self._folds)
            if len(self._budgets) < self.n_tried or (
                reached is not None and reached + BEYOND < self.n_tried
            ):
                return self._untried(self._path_budgets())
            self.n_tried = (
                reached + BEYOND + 1 if reached is not None else self.n_tried * 3 // 2 + 1
            )
        return trials

    def selection(self, names: Sequence[str], level: float | None, has_costs: bool) -> Selection:
        judges, order, chosen = (
            [FINAL] if FINAL in self.full else self._folds,
            self._order(),
            self._chosen(),
        )
        # A fold's own size is read from the other folds.
        sized = {
            at: self._budgets[self._place([other for other in self._folds if other != at])]
            for at in judges
        }
        steps = [
            _step(names[column], self._pooled(dict.fromkeys(judges, budget)), level)
            for column, budget in zip(order, self._path_budgets(), strict=True)
        ]
        return Selection(
            columns=[names[at] for at in order[: len(chosen)]],
            skill=_skill(self._pooled(sized)),
            full_skill=_skill(ClusterSums.pooled([self.full[at] for at in judges])),
            cost=round(cost(chosen, self.costs), 6) if has_costs else None,
            path=steps,
        )

    @property
    def _folds(self) -> list[int]:
        return [at for at in self.full if at != FINAL]

    @property
    def _sets(self) -> list[Columns]:
        return list(islice(self.frontiers[FINAL].each(), self.n_tried))

    @property
    def _budgets(self) -> list[float]:
        return [cost(each, self.costs) for each in self._sets]

    def _chosen(self) -> Columns:
        return self._sets[self._place(self._folds)]

    def _order(self) -> list[int]:
        """The chosen columns as they first appear, and then a few more."""
        chosen, order = self._chosen(), self.frontiers[FINAL].order()
        return [at for at in order if at in chosen] + [at for at in order if at not in chosen][
            :BEYOND
        ]

    def _path_budgets(self) -> list[float]:
        return list(accumulate(self.costs[self._order()].tolist()))

    def _place(self, folds: list[int]) -> int:
        reached = self._reached(folds or self._folds)
        return len(self._sets) - 1 if reached is None else reached

    def _reached(self, folds: list[int]) -> int | None:
        """The place of the first cost at which these folds come near enough to the full skill."""
        full = ClusterSums.pooled([self.full[at] for at in folds])
        # A skill that may be all chance is no target to search hundreds of columns for.
        if _skill(full) - _std_error(full) <= 0:
            return 0
        skills = (_skill(self._pooled(dict.fromkeys(folds, budget))) for budget in self._budgets)
        return next((at for at, s in enumerate(skills) if s >= _skill(full) - self.tolerance), None)

    def _trial(self, fold: int, budget: float) -> Trial:
        return fold, self.frontiers[fold].within(budget, self.costs)

    def _untried(self, budgets: Iterable[float]) -> list[Trial]:
        trials = dict.fromkeys(self._trial(at, budget) for budget in budgets for at in self.full)
        return [trial for trial in trials if trial not in self.scores]

    def _pooled(self, budgets: Mapping[int, float]) -> ClusterSums:
        return ClusterSums.pooled([self.scores[self._trial(*each)] for each in budgets.items()])


def _skill(sums: ClusterSums) -> float:
    loss, baseline = sums.means
    return float(1 - loss / baseline) if baseline else 0.0


def _std_error(sums: ClusterSums) -> float:
    loss, baseline = sums.means
    return sums.std_error([1 / baseline, -loss / baseline**2]) if baseline else 0.0


def _step(name: str, sums: ClusterSums, level: float | None) -> SelectionStep:
    skill = _skill(sums)
    if level is None or sums.n_clusters < 2:
        return SelectionStep(feature=name, skill=skill, lower=None, upper=None)
    margin = float(special.stdtrit(sums.n_clusters - 1, (1 + level) / 2)) * _std_error(sums)
    return SelectionStep(
        feature=name, skill=skill, lower=skill - margin, upper=min(skill + margin, 1)
    )
