"""Look up the spec's losses, and check that they suit the target and the segments."""

from typing import Any

from lossgap.errors import InputError, listing, quote
from lossgap.models.losses import LABELS, LOSSES, Loss, make_loss
from lossgap.numerics.arrays import Ints
from lossgap.questions.importance.methods import METHODS
from lossgap.spec import Spec
from lossgap.tables.io import Column
from lossgap.tables.outcomes import Classes, Numeric, Outcome
from lossgap.tables.roles import Roles
from lossgap.tables.target import Target
from lossgap.validation import one_of

Losses = dict[str, Loss[Any]]
"""By name, the job's own first."""


def choose_losses(spec: Spec, target: Target, roles: Roles) -> Losses:
    kind, losses = type(target.outcome), {}
    preferred = (METHODS[method].default_losses.get(kind) for method in spec.methods)
    own = next(filter(None, preferred), kind.default_loss) if spec.loss is None else spec.loss
    for field, name in [("loss", own), *(("losses", name) for name in spec.losses)]:
        if one_of(name, LABELS, field) not in LOSSES[kind]:
            raise InputError(
                "conflicting_fields",
                f"{field}: {name} does not suit {target.task}. Choose from "
                f"{listing(LOSSES[kind])}, or set task.",
            )
        losses[name] = make_loss(kind, name, spec.quantile)
        check_target(
            losses[name], f"{field}: {name}", roles.target.take(roles.rows), roles.row_numbers
        )
    if spec.quantile != 0.5 and "pinball" not in losses:
        raise InputError("conflicting_fields", "quantile: only the loss pinball has one. Set that.")
    for method in (
        each for each in spec.methods if METHODS[each].regresses_fitted_values and own == "pinball"
    ):
        raise InputError(
            "conflicting_fields",
            f"methods: {method} regresses a fitted mean, and pinball fits a quantile. Use loco.",
        )
    return losses


def prepared_outcome(target: Target, losses: Losses) -> Outcome:
    """The outcome as the learners fit it. The job's own loss decides what a number's fit is."""
    outcome = target.outcome
    if isinstance(outcome, Classes):
        return outcome
    for loss in list(losses.values())[: 1 if isinstance(outcome, Numeric) else None]:
        outcome = loss.prepare(outcome)
    return outcome


def check_by(name: str, roles: Roles, losses: Losses) -> None:
    is_outcome = name in (
        roles.target.name,
        *([roles.special["event"].name] if "event" in roles.special else []),
    )
    for loss in (loss for loss, each in losses.items() if is_outcome and not each.is_mean):
        raise InputError(
            "conflicting_fields",
            f"by: {loss} compares rows with different outcomes, so it cannot be split by "
            f"{quote(name)}. Use another column, or for classes log_loss or brier.",
        )


def check_target(loss: Loss[Any], field: str, target: Column, row_numbers: Ints) -> None:
    y = target.values
    if loss.refuses and (refused := loss.refuses(y)).any():
        at = int(refused.argmax())
        raise InputError(
            "invalid_target",
            f"{field} cannot take {y[at]:g}, which {quote(target.name)} is in data row "
            f"{row_numbers[at] + 1}. Mend the {refused.sum()} such rows, or choose another loss.",
        )
