"""Read the spec's offset, and settle the scale on which it is added."""

import re
from dataclasses import replace

import numpy as np
from scipy import special

from lossgap.errors import InputError, quote
from lossgap.models.fitted.base import FittedModel
from lossgap.models.fitted.targets import later_class
from lossgap.numerics.arrays import Floats
from lossgap.tables.offsets import Offset, OffsetLink
from lossgap.tables.outcomes import Classes, Numeric, Outcome, Positive
from lossgap.tables.roles import Roles
from lossgap.tables.target import Target

LARGEST_LOGARITHM = 100
SAYS_LOG = re.compile(r"(?i)log|offset|(?<![a-z])ln")


def with_offset(
    outcome: Outcome, roles: Roles, target: Target, model: FittedModel | None, names_loss: bool
) -> Outcome:
    """For two classes it adds to the log odds of the later one, whichever is positive."""
    if (column := roles.special.get("offset")) is None:
        return outcome
    values, name = column.values[roles.rows], quote(column.name)
    link, unit = _link(outcome, model), target.unit
    if link is None:
        if not names_loss and _may_be_logarithms(values, outcome.y * unit):
            raise _refusal(
                f"set loss to poisson or gamma if {name} is the logarithm of an exposure, or to "
                "squared_error if it is in the target's own units."
            )
        link = "identity"
    if link == "identity":
        return replace(outcome, offset=Offset(values * offset_factor(link, target), link))
    if np.abs(values).max() > LARGEST_LOGARITHM or (
        link == "log" and not SAYS_LOG.search(column.name) and _is_exposure(values, outcome.y)
    ):
        raise _refusal(
            f"it is added on the {link} scale, but {name} looks like an exposure itself. Give its "
            "logarithm, in a column whose name has 'log' in it."
        )
    return replace(outcome, offset=Offset(values * offset_factor(link, target), link))


def offset_factor(link: OffsetLink, target: Target) -> float:
    """From the column's values to what is added to the sample's scores."""
    if link == "identity":
        return 1 / target.unit
    return -1 if isinstance(target.outcome, Classes) and later_class(target.labels) == 0 else 1


def _link(outcome: Outcome, model: FittedModel | None) -> OffsetLink | None:
    """That of the fitted model, or else that of the loss. None if neither tells."""
    if isinstance(outcome, Classes) and outcome.n_classes == 2:
        return "logit"
    if not isinstance(outcome, Numeric):
        raise _refusal("it takes a numeric target or two classes. Leave it out.")
    match model and model.link_name:
        case "identity" | "log" | "logit" as stated:
            return stated
        case str():
            raise _refusal("the model's link is none of identity, log and logit. Leave it out.")
    if model and model.output_range():  # trees that state no link give their scores as they are
        return "identity"
    return "log" if isinstance(outcome, Positive) else None


def _may_be_logarithms(offset: Floats, y: Floats) -> bool:
    """Whether the target holds counts, or amounts of another size than the offset."""
    are_counts, is_other_size = (y == y.round()).all(), abs(np.mean(y - offset)) > y.mean() / 2
    return bool(y.min() >= 0 and (are_counts or is_other_size))


def _is_exposure(offset: Floats, y: Floats) -> bool:
    """Whether the target is nearer to being in proportion to the offset than to its exponential."""
    if offset.min() <= 0 or y.min() < 0:
        return False
    as_exposure, as_logarithm = (
        special.kl_div(y, size * y.sum() / size.sum()).sum() for size in (offset, np.exp(offset))
    )
    return bool(as_exposure < as_logarithm)


def _refusal(reason: str) -> InputError:
    return InputError("conflicting_fields", f"offset: {reason}")
