"""Compare our predictions with the model's own, which the user has put in a column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lossgap.errors import InputError, quote
from lossgap.models.fitted.targets import later_class
from lossgap.numerics.arrays import Flags, Floats
from lossgap.tables.io import Column
from lossgap.tables.io.coding import as_category, as_numbers, by_level, canonical
from lossgap.tables.roles import Roles
from lossgap.tables.target import Target

# Two predictions agree within these shares of their standard deviation and of their own size.
SHARE_OF_SPREAD, SHARE_OF_SIZE = 1e-3, 1e-5


def check_predictions(ways: Sequence[Floats], roles: Roles, target: Target) -> None:
    """Refuse unless one way of predicting, in shape (n_rows, n_outputs), is the caller's own."""
    column = roles.special["prediction"]
    column = replace(column, values=column.values[roles.rows])
    compared = (_compare(ours, column, target.labels) for ours in ways)
    predicted, differs = min(compared, key=lambda pair: pair[1].sum())
    if differs.any():
        at = int(differs.argmax())
        raise InputError(
            "prediction_mismatch",
            f"prediction: ours differ from {quote(column.name)} in {differs.sum()} of "
            f"{len(differs)} rows. Data row {roles.row_numbers[at] + 1} has "
            f"{column.label(column.values[at])}, and we get {predicted[at]}. Check that it is the "
            "same model, and that its columns, categories and gaps reach it as they do in "
            "production.",
        )


def _compare(ours: Floats, column: Column, labels: Sequence[str]) -> tuple[Sequence[object], Flags]:
    """What we predict for each row, in the column's terms, and whether it differs."""
    levels = {canonical(level) for level in as_category(column).levels[:200]}
    are_classes = bool(labels) and levels <= {canonical(label) for label in labels}
    if labels and (are_classes or len(labels) > 2 or as_numbers(column) is None):
        predicted, differs = _compare_classes(ours, column, labels)
    else:
        later = later_class(labels) if labels else 0
        predicted, differs = ours[:, later].tolist(), _differs(ours[:, later], column)
    return predicted, differs & ~np.isnan(column.values)


def _compare_classes(
    ours: Floats, column: Column, labels: Sequence[str]
) -> tuple[list[str], Flags]:
    predicted, column = [labels[at] for at in ours.argmax(axis=1)], as_category(column)
    by_output = np.array([canonical(label) for label in labels], object)
    theirs = by_level(column, [canonical(level) for level in column.levels], None)
    return predicted, theirs != by_output[ours.argmax(axis=1)]


def _differs(ours: Floats, column: Column) -> Flags:
    if (theirs := as_numbers(column)) is None:
        return np.ones(len(ours), dtype=bool)
    known = theirs[~np.isnan(theirs)]
    steps = (10.0**-digits for digits in range(12) if (known == known.round(digits)).all())
    # Rounding is allowed for, unless it is so coarse that it would hide another model.
    rounding = min(next(steps, 0) / 2, 0.05 * known.std())
    tolerance = rounding + SHARE_OF_SPREAD * known.std() + SHARE_OF_SIZE * np.abs(theirs)
    return np.asarray(np.abs(ours - theirs) > tolerance)
