"""Warnings that need the fitted models."""

from collections.abc import Iterator, Sequence

from lossgap.errors import quote
from lossgap.result import DataWarning, MethodResult
from lossgap.study import Study

WEAK_SKILL = 0.02
NOTABLE_GAP = 0.01


def weak_model(study: Study, blocks: Sequence[MethodResult]) -> Iterator[DataWarning]:
    skills = {block.model.learner.name: block.model.skill for block in blocks}
    for learner, skill in skills.items():
        if skill is not None and skill < WEAK_SKILL:
            yield DataWarning(
                code="weak_model",
                message=f"The {learner} model predicts {quote(study.spec.target)} hardly better "
                f"than a constant (skill {skill:.3f}), so its importances say little. Try another "
                "learner, more rows or other columns.",
                columns=[study.spec.target],
            )


def distillation_gap(study: Study, blocks: Sequence[MethodResult]) -> Iterator[DataWarning]:
    for block in blocks:
        gap = block.importances[0].null_value
        if abs(gap) > NOTABLE_GAP * block.model.baseline_loss:
            yield DataWarning(
                code="distillation_gap",
                message=f"Under {block.method}, removing nothing already scores {gap:.3g}, as "
                "the second regression imitates the model imperfectly. Compare estimates with "
                "null_value rather than with zero; the p-values do.",
                columns=[study.spec.target],
            )


def missing_figures(study: Study, blocks: Sequence[MethodResult]) -> Iterator[DataWarning]:
    wants_interval = study.spec.interval.method != "none"
    for block in blocks:
        first = block.importances[0]
        wanted = [first.scaled.estimate]
        if wants_interval:
            wanted += [first.lower, first.scaled.lower]
        if None in wanted:
            yield DataWarning(
                code="undefined_figures",
                message=f"Some figures of {block.method} are null, because {study.loss_name} is "
                "undefined or zero on too many folds. Use fewer folds, or another loss.",
                columns=[study.spec.target],
            )
