"""A model's own scores as the user sees them: in their units, and about their classes."""

from typing import NamedTuple

import numpy as np
from scipy import special

from lossgap.models.contributions import Contributions, Explainer
from lossgap.numerics.arrays import Floats
from lossgap.numerics.records import Record
from lossgap.questions.contributions.result import ScaleName
from lossgap.tables.offsets import Offset, OffsetLink
from lossgap.tables.options import PredictionTask
from lossgap.tables.target import Target

SCALE_OF_LINK: dict[OffsetLink, ScaleName] = {
    "identity": "target",
    "log": "log",
    "logit": "log_odds",
}


class Figures(NamedTuple):
    """Of some rows. The last axis of each array is that of the classes that are shown."""

    parts: Contributions
    score: Floats
    prediction: Floats


class Scores(Record):
    """What a job's models predict. It is stored with the job's files."""

    task: PredictionTask
    classes: list[str]
    positive: int | None
    unit: float
    """What one of a model's predictions is in the table."""

    @classmethod
    def of(cls, target: Target, unit: float) -> "Scores":
        classes = list(target.labels) if target.task == "classification" else []
        positive = None if target.positive is None else classes.index(target.positive)
        return cls(task=target.task, classes=classes, positive=positive, unit=unit)

    @property
    def shown_classes(self) -> list[str | None]:
        return [self.classes[at] if self.classes else None for at in self._outputs]

    def scale(self, explainer: Explainer) -> ScaleName:
        """By what its link does to two scores."""
        if self.task in ("survival", "competing_risks"):
            return "risk"
        scores = np.outer([0.25, 0.5], np.ones(explainer.n_scores))
        linked = explainer.link(scores)[:, -explainer.n_scores :]
        if np.allclose(linked, scores):
            return "probability" if self.classes else "target"
        if self.classes or np.allclose(linked, special.expit(scores)):
            return "log_odds"
        return "log" if np.allclose(linked[1], linked[0] * np.exp(0.25), atol=0) else "raw"

    def shown(self, found: Contributions, scale: ScaleName) -> Contributions:
        outputs, factor, shift = self._outputs, 1.0, 0.0
        if scale in ("target", "log"):
            factor, shift = (self.unit, 0) if scale == "target" else (1, np.log(self.unit))
        if self.classes and found.base.shape[1] == 1:  # which is about the second class
            outputs = [0]
            factor, shift = (1, 0) if self.positive else (-1, scale == "probability")
        values, base, total = (factor * each[..., outputs] for each in found)
        return Contributions(values, base + shift, total + shift)

    def figures(
        self, explainer: Explainer, x: Floats, offset: Offset | None, of_prediction: bool
    ) -> Figures:
        """An offset is part of the base. If it is on another scale than the model's scores, as a
        forest's may be, the prediction serves as the score.
        """

        def predict(scores: Floats) -> Floats:
            own = explainer.link(scores)
            return self.unit * (offset.added_to(own) if offset else own)[:, self._outputs]

        found, scale = explainer.explain(x), self.scale(explainer)
        prediction, shift = predict(found.total), offset.values[:, None] if offset else 0
        has_score = not offset or scale == SCALE_OF_LINK[offset.link]
        parts = self.shown(
            found._replace(base=found.base + shift, total=found.total + shift), scale
        )
        score = parts.total if has_score else prediction
        if of_prediction or not has_score:
            parts = found.through(predict)
        return Figures(parts, score, prediction)

    def shown_scale(
        self, explainer: Explainer, offset: OffsetLink | None, of_prediction: bool
    ) -> ScaleName:
        """That of the parts of `figures`."""
        scale = self.scale(explainer)
        if scale == "risk" or not (of_prediction or (offset and scale != SCALE_OF_LINK[offset])):
            return scale
        return "probability" if self.classes else "target"

    @property
    def _outputs(self) -> list[int]:
        return list(range(len(self.classes) or 1)) if self.positive is None else [self.positive]
