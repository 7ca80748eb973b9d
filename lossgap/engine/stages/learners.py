"""The stage that settles `learner=auto` by cross-validation, once for the whole job."""

from collections.abc import Iterable

import numpy as np

from lossgap.data.splits import at_most, cross_validation
from lossgap.engine.stage import ItemStage, Values
from lossgap.inference.cluster_sums import ClusterSums
from lossgap.learners import CANDIDATES, LEARNERS
from lossgap.study import Study
from lossgap.study.settings import NamedLearner

FOLDS, MOST_ROWS = 5, 20_000
WORTHWHILE = 0.001  # of the baseline's loss


class LearnerStage(ItemStage[int, ClusterSums | None]):
    """For each fold: the held-out losses of the candidates, and then of the baseline."""

    name, part_type = "learners", Values[ClusterSums | None]

    def __init__(self, study: Study) -> None:
        self._study, sample = study, study.sample
        is_open = any(learner.name == "auto" for learner in study.learners.values())
        shape = (min(len(sample), MOST_ROWS), sample.n_columns, sample.outcome.n_free_outputs)
        seconds = sum(LEARNERS[name]().seconds(*shape) for name in CANDIDATES)
        super().__init__(range(FOLDS * is_open), seconds, len(CANDIDATES))

    def compute(self, item: int) -> ClusterSums | None:
        seed = self._study.seed().at("learners")
        sample = at_most(self._study.sample.for_training(), MOST_ROWS, seed.at("rows"))
        if item >= len(splits := cross_validation(sample, FOLDS, seed)):
            return None
        train, test = map(sample.take, splits[item])
        predictions = [
            LEARNERS[name]().fit(train, seed.at(item)).predict(test.x) for name in CANDIDATES
        ]
        predictions.append(np.tile(train.constant, (len(test), 1)))
        # The loss that they all fit, as others tell them apart less clearly.
        loss = self._study.fitted_loss
        losses = loss.score(test.outcome, test.weight, np.array(predictions))
        return ClusterSums.of(list(losses), test, sample.weight[splits[item].test].sum())


def best_learner(folds: Iterable[ClusterSums | None]) -> NamedLearner:
    """The cheapest candidate that is within one standard error of the best.

    Without any fold it is boosting, so that a forecast errs on the slow side.
    """
    name = CANDIDATES[1]
    if scored := [fold for fold in folds if fold]:
        sums = ClusterSums.pooled(scored)
        one_hot = np.eye(len(sums.means))
        leads = one_hot - one_hot[np.argmin(sums.means[:-1])]
        name = next(
            name
            for name, lead in zip(CANDIDATES, leads, strict=False)
            if lead @ sums.means <= max(sums.std_error(lead), WORTHWHILE * sums.means[-1])
        )
    return NamedLearner(name, LEARNERS[name]())
