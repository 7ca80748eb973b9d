"""Leave one covariate out: a refit without the columns."""

from collections.abc import Iterator

from lossgap.engine.folds.fold import Draws, Fold
from lossgap.numerics.arrays import Columns
from lossgap.questions.importance.methods.base import Method


def restrict(fold: Fold, columns: Columns) -> Iterator[Draws]:
    if fold.refit_blocks:
        yield fold.one_draw(fold.refit_blocks(columns).predict(fold.test.without(columns).x))
        return
    train = fold.train.without(columns)
    # A learner's settings follow the effective size, which for clusters depends on the columns.
    is_alike = train.n_columns and train.effective_size == fold.train.effective_size
    if is_alike and (model := fold.model.refit_without(columns)):
        yield fold.one_draw(model.predict(fold.test.x))
    else:
        yield fold.one_draw(fold.refit(train).predict(fold.test.without(columns).x))


METHOD = Method(
    restrict,
    "How much worse does a model predict that was fitted without this feature?",
    size="a model fitted without it has an error that is higher by {size}",
    refits=True,
)
