"""The stage that adds up the contributions of large sets, a range of their rows to a task."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from lossgap.engine.stage import LONGEST_TASK, Cost, Stage, Values
from lossgap.models.learners.model import Model
from lossgap.questions.gaps.asked import Asked
from lossgap.questions.gaps.means import Sums
from lossgap.questions.gaps.sets import RowReader
from lossgap.questions.gaps.sums import Adder, explainer_of

if TYPE_CHECKING:
    from lossgap.models.contributions import Explainer

MOST_PASSED_ON = 8_000_000  # numbers, which all tasks together leave in the store
SECONDS_A_CELL = 2e-7  # to read and add it


class RangeStage(Stage[Sums, Values[Sums]]):
    """The models are those of the sets' sample. A row has the group of its cluster there, and so a
    model that has not seen it. The other clusters are dealt out at random.
    """

    name, part_type, output_type = "contributions to gaps", Sums, Values[Sums]

    def __init__(self, asked: Asked, rows: RowReader) -> None:
        self._asked, self._rows = asked, rows
        self._explainers: dict[int, tuple[Model | None, Explainer]] = {}
        sample, times = asked.sets.sample, rows.n_rows / len(asked.sets.sample)
        shape = (len(sample), sample.n_columns, sample.outcome.n_free_outputs)
        fitting = asked.n_folds * asked.learner.seconds(*shape)
        seconds = times * asked.explaining[0] + rows.n_rows * sample.n_columns * SECONDS_A_CELL
        cells = asked.n_groups * len(asked.sets.labels.segments) * len(asked.classes)
        most = max(MOST_PASSED_ON // (cells * 12 * sample.n_columns), 1)  # 12 figures for a column
        count = min(math.ceil(seconds / max(LONGEST_TASK, fitting)), most)
        fits = 0 if asked.is_fitted else asked.n_folds
        predictions = round(times * asked.explaining[1])
        self.cost = Cost(count, fitting + seconds, fitting + seconds / count, fits, predictions)

    def run(self, task: int) -> Sums:
        asked, own = self._asked, self.cost.items(task, self._rows.n_rows)
        adder = Adder(asked, asked.n_groups)
        for rows in self._rows.read(own.start, own.stop):
            dealt = (rows.keys % np.uint64(asked.n_groups)).astype(np.int64)
            group = np.where(rows.twins < 0, dealt, asked.group[rows.twins])
            for fold in range(asked.n_folds):
                in_fold = np.where(group % asked.n_folds == fold, group, -1)
                adder.add(self._explainer(fold, rows.model), rows.sample, rows.has_outcome, in_fold)
        return Sums(by_name=adder.totals)

    def combine(self, parts: Iterable[Sums]) -> Values[Sums]:
        totals: dict[str, np.ndarray] = {}
        for part in parts:
            totals |= {name: totals.get(name, 0) + sums for name, sums in part.by_name.items()}
        return self.output_type(values=[Sums(by_name=totals)])

    def release_memory(self) -> None:
        self._explainers = {}

    def _explainer(self, fold: int, model: Model | None) -> "Explainer":
        if fold not in self._explainers or self._explainers[fold][0] is not model:
            self._explainers[fold] = model, explainer_of(self._asked, fold, model)
        return self._explainers[fold][1]
