"""The stage in which the caller's model predicts every row once, before anything is replaced."""

import numpy as np

from lossgap.engine.stage import ItemStage, Values
from lossgap.study import Study
from lossgap.study.fitted import check_predictions


class PredictionStage(ItemStage[str, float]):
    """One item, "loss": the model's loss on all rows.

    It is needed to check the caller's predictions, and for a loss that is no mean over the folds.
    """

    name, part_type = "predictions", Values[float]

    def __init__(self, study: Study) -> None:
        self._study, rows = study, len(study.sample)
        seconds = 1e-3 + rows * (study.model.seconds_per_row if study.model else 0)
        is_needed = bool(study.model and (study.spec.prediction or not study.loss.is_mean))
        super().__init__(["loss"] * is_needed, seconds)
        self.cost = self.cost._replace(predictions=rows * is_needed)

    def compute(self, item: str) -> float:
        study, sample = self._study, self._study.sample
        predictions = study.fitted_model().predict(sample.x)
        if "prediction" in study.roles.special:
            check_predictions(predictions, study.roles, study.target)
        return float(study.loss.mean(sample.outcome, sample.weight, predictions[np.newaxis])[0])
