"""The stage that explains every row of the sets, and adds its contributions up by group."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from lossgap.engine.stage import LONGEST_TASK, ItemStage, Values
from lossgap.models.learners.model import Model
from lossgap.numerics.arrays import Flags, Floats, Ints
from lossgap.questions.gaps.asked import DRAWS, Asked
from lossgap.questions.gaps.means import Sums
from lossgap.questions.gaps.terms import design
from lossgap.tables.sample import Sample

if TYPE_CHECKING:
    from lossgap.models.contributions import Contributions, Explainer

CELLS_AT_ONCE = 500_000  # a limit of memory


class SumStage(ItemStage[int, Sums]):
    """A learner is cross-fitted on `versus`. Each fold's model also takes its share of the other
    sets, so that all rows are explained once, and by models that have not seen them.

    Groups are dealt out in turn to the items, and those in turn to the folds.
    """

    name, part_type = "contributions to gaps", Values[Sums]

    def __init__(self, asked: Asked) -> None:
        self._asked, self._last = asked, dict[int, "Explainer"]()
        sample, folds = asked.sets.sample, asked.n_folds
        shape = (len(sample), sample.n_columns, sample.outcome.n_free_outputs)
        fitting = asked.learner.seconds(*shape)
        seconds, predictions = asked.explaining
        wanted = math.ceil(seconds / folds / max(LONGEST_TASK, 2 * fitting))
        self._count = count = folds * min(wanted, asked.n_groups // folds)
        super().__init__(range(count), fitting + seconds / count, int(not asked.is_fitted))
        self.cost = self.cost._replace(predictions=predictions)

    def compute(self, item: int) -> Sums:
        asked, sets, fold = self._asked, self._asked.sets, item % self._asked.n_folds
        if fold not in self._last:
            self._last = {fold: explainer_of(asked, fold)}
        adder = Adder(asked, len(range(item, asked.n_groups, self._count)))
        group = np.where(asked.group % self._count == item, asked.group // self._count, -1)
        adder.add(self._last[fold], sets.sample, sets.has_outcome, group)
        return Sums(by_name=adder.totals)

    def release_memory(self) -> None:
        self._last = {}


def explainer_of(asked: Asked, fold: int, model: Model | None = None) -> "Explainer":
    """Of the fold's model, unless one is given."""
    from lossgap.models.contributions import Explainer

    sets, seed = asked.sets, asked.seed.at(fold)
    rows = sets.rows(sets.versus, need_outcome=not asked.is_fitted)
    if not asked.is_fitted:
        rows = rows[asked.group[rows] % asked.n_folds != fold]
    train, players = sets.sample.take(rows), [it for it in asked.drivers.values() if it]
    model = model or asked.learner.fit(train, seed)
    return Explainer(model, players, train.x, train.weight, seed, asked.opaque_scale, DRAWS)


class Adder:
    """Adds up rows' figures by group and set."""

    def __init__(self, asked: Asked, n_groups: int) -> None:
        self._asked, self._shape = asked, (n_groups, len(asked.sets.labels.segments))
        self.totals: dict[str, Floats] = {}

    def add(self, explainer: "Explainer", sample: Sample, has_outcome: Flags, group: Ints) -> None:
        """Rows whose group is -1 are passed over."""
        asked, segment = self._asked, np.asarray(sample.segment)
        is_compared = np.isin(segment, [asked.sets.versus, *asked.sets.compared])
        rows, cells = np.flatnonzero(is_compared & (group >= 0)), group * self._shape[1] + segment
        rows = rows[np.argsort(cells[rows], kind="stable")]  # so that few cells are present at once
        at_once = max(CELLS_AT_ONCE // (sample.n_columns * len(asked.classes)), 1)
        for some in np.array_split(rows, math.ceil(len(rows) / at_once)) if len(rows) else ():
            present, own = np.unique(cells[some]), sample.take(some)
            figures = self._sums(
                explainer,
                own,
                sample.weight[some],
                has_outcome[some],
                present[:, None] == cells[some],
            )
            for name, sums in figures:
                total = self.totals.setdefault(name, np.zeros((*self._shape, *sums.shape[1:])))
                total[np.unravel_index(present, self._shape)] += sums

    def _sums(
        self, explainer: "Explainer", some: Sample, weight: Floats, has_outcome: Flags, cells: Flags
    ) -> Iterator[tuple[str, Floats]]:
        """Each of shape (n_cells, n_classes, n_figures). A cell is one group of one set, and
        `cells` tells which rows are in each.
        """
        asked = self._asked

        def by_class(weight: Floats, figures: list[Floats]) -> Floats:
            """From figures of shape (n_rows, n_figures), which gain the weight as their first."""
            adding = cells * weight
            return np.stack([np.column_stack([adding.sum(1), adding @ it]) for it in figures], 1)

        scores = explainer.explain(some.x)
        on_predictions = explainer.on_predictions(scores, some.outcome)
        predicted = [self._figures(on_predictions, at) for at in asked.classes.values()]
        yield "prediction", by_class(weight, predicted)
        yield "prediction squared", by_class(weight, [each[:, :1] ** 2 for each in predicted])
        yield "spread", by_class(weight, [np.abs(each[:, 1:]) for each in predicted])
        if asked.threshold is not None:
            soft = self._figures(on_predictions.through(self._soft_flag), 0)
            flag = predicted[0][:, :1] >= asked.threshold
            yield "flagged", by_class(weight, [np.hstack([flag, soft[:, 1:]])])
            factors = np.hstack([np.ones_like(flag), flag, soft[:, :1]])
            yield "soft flag", by_class(weight, [soft[:, :1] * factors])
        if not asked.sets.has_outcome.any():
            return
        weight = weight * has_outcome
        losses = self._figures(explainer.on_loss(scores, asked.loss, some), 0, with_offset=False)
        yield "loss", by_class(weight, [losses])
        terms, products, squares = design(asked.sets.terms, some.x).T, [], []
        yield "terms", by_class(weight, [terms[:, 1:]])
        for figures, y in zip(predicted, some.targets.T[list(asked.classes.values())], strict=True):
            residuals = y - figures[:, 0]
            if asked.between_at is not None:  # what the model makes of the level is no other's part
                residuals += figures[:, 1 + asked.between_at]
                figures[:, 1 + asked.between_at] = 0
            squares.append(np.column_stack([y, y - figures[:, 0]]) ** 2)
            figures[:, 0] = y
            products.append(terms * residuals[:, None])
        yield "residuals", by_class(weight, products)
        yield "outcome", by_class(weight, predicted)
        yield "outcome squared", by_class(weight, squares)  # and the error

    def _soft_flag(self, probabilities: Floats) -> Floats:
        """It rises smoothly from 0 to 1 around the threshold, so it has a slope to split it by.

        A sharper one would spill more of one driver's part onto the others.
        """
        own = np.clip(probabilities[:, list(self._asked.classes.values())], 0, 1)
        return special.expit(special.logit(own) - special.logit(self._asked.threshold or 0))

    def _figures(self, found: "Contributions", output: int, with_offset: bool = True) -> Floats:
        """Each row's total, and then its drivers' contributions. An offset's is in the base."""
        has_offset = self._asked.sets.sample.outcome.offset is not None
        offset = [found.base[:, output] * with_offset] * has_offset
        return np.column_stack([found.total[:, output], found.values[:, :, output], *offset])
