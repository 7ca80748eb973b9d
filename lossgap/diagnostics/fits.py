"""Warnings that need the fitted models."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from lossgap.data.splits import at_most
from lossgap.diagnostics.correlation import STRONG
from lossgap.errors import listing, quote
from lossgap.methods import METHODS
from lossgap.numerics.arrays import Columns
from lossgap.numerics.ranks import bin_indicators, ranks
from lossgap.result import DataWarning, MethodResult
from lossgap.study import Study

WEAK_SKILL = 0.02
NOTABLE_GAP = 0.01
SMALL = 0.15  # of the model's whole gain


def weak_model(study: Study, blocks: Sequence[MethodResult]) -> Iterator[DataWarning]:
    skills = {(block.model.learner.name, block.cause): block.model.skill for block in blocks}
    for (learner, cause), skill in skills.items():
        if skill is not None and skill < WEAK_SKILL:
            what = quote(study.spec.target) if cause is None else f"the cause {quote(cause)}"
            yield DataWarning(
                code="weak_model",
                message=f"The {learner} model predicts {what} hardly better "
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


def stand_ins(study: Study, blocks: Sequence[MethodResult]) -> Iterator[DataWarning]:
    """Columns whose small gain may only be help for the learner in fitting another column."""
    small = dict.fromkeys(
        row.columns[0]
        for block in blocks
        for row in block.importances
        if METHODS[block.method].is_conditional
        and len(row.columns) == 1
        and row.p_value is not None
        and row.p_value < 0.05
        and 0
        < row.estimate - row.null_value
        < SMALL * (block.model.baseline_loss - block.model.loss)
    )
    sample = at_most(study.sample, 2000, study.seed().at("stand_ins"))
    bins = bin_indicators(sample.x, sample.levels, count=12) if small else np.empty(0)
    for name in small:
        at = study.names.index(name)
        shares = ((bins @ ranks(sample.x[:, at])) ** 2).sum(axis=1) / len(sample)
        shares[at] = 0
        agreement = np.mean(ranks(sample.x[:, at]) * ranks(sample.x[:, shares.argmax()]))
        # A column that plainly rises or falls with the other draws `correlated` instead.
        if not sample.levels[at] and shares.max() > 0.5 and abs(agreement) <= STRONG:
            other = study.names[int(shares.argmax())]
            yield DataWarning(
                code="stand_in",
                message=f"{quote(name)} largely follows {quote(other)}, and adds a small but "
                "significant amount. That may only be help for the learner in fitting "
                f"{quote(other)}, and no information of its own. Try another learner, or score "
                "the two as a group.",
                columns=[name, other],
            )


def poor_sampler(
    study: Study, poorly_sampled: Collection[Columns], blocks: Sequence[MethodResult]
) -> Iterator[DataWarning]:
    """Features with poor draws. Those only inflate, so one that scores nothing is left out."""
    notable = {
        importance.feature
        for block in blocks
        for importance in block.importances
        if METHODS[block.method].samples
        and not METHODS[block.method].refits
        and importance.estimate > NOTABLE_GAP * block.model.baseline_loss
    }
    poor = [
        each for each in study.features if each.name in notable and each.columns in poorly_sampled
    ]
    if poor:
        other = "Set sampler to auto, or use" if study.spec.sampler == "linear" else "Use"
        yield DataWarning(
            code="poor_sampler",
            message=f"The draws of {listing(each.name for each in poor)} miss some dependence on "
            f"the other columns, so their conditional importance may be inflated. {other} loco, "
            "which draws nothing.",
            columns=list(dict.fromkeys(name for each in poor for name in each.members)),
        )
