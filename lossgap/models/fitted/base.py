"""The interface of a caller's model."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from lossgap.errors import InputError, quote
from lossgap.models.fitted.gaps import WithGaps, missing_by_column, with_gaps
from lossgap.models.learners import Learner
from lossgap.models.learners.model import Model
from lossgap.models.options import LinkName, ModelOptions
from lossgap.numerics.arrays import Floats
from lossgap.numerics.seeds import Seed
from lossgap.tables.io import Column
from lossgap.tables.io.coding import Coding, as_numbers
from lossgap.tables.sample import Sample

ModelTask = Literal["regression", "classification"]
Label = bool | int | float | str


@dataclass(frozen=True)
class Signature:
    """What a model says about itself. None means that it does not say."""

    task: ModelTask | None = None
    columns: list[str] | None = None
    n_columns: int | None = None
    classes: list[Label] | None = None
    n_classes: int | None = None
    input_name: str | None = None
    """The name of its only input, which may or may not be a column's."""

    @property
    def goes_by_position(self) -> bool:
        """Whether only their order tells its columns apart."""
        return self.columns is None and (self.n_columns or 0) > 1


@dataclass(frozen=True)
class Wanted:
    """The predictions that a job needs."""

    classes: Sequence[str] = ()
    """In the order of the model's outputs; none for regression."""
    takes_labels: bool = False
    """Whether the loss can do with a class in place of probabilities."""
    order_is_given: bool = False
    """Whether the user has stated the order of the classes."""
    link: LinkName | None = None
    """The scale of the model's output, if only the user has said it."""


class FittedModel(ABC):
    """The user's model, before it is matched with a table."""

    format: str
    signature: Signature
    sha256: str | None = None
    seconds_per_row: float = 3e-6
    """A rough time to predict one row with a replaced column."""
    picks_columns: bool = False
    """Whether it is given the whole frame, identifiers too, and picks its columns from that."""
    is_remote: bool = False
    options: ModelOptions = ModelOptions()
    """What the user has said about it."""
    link_name: str | None = None
    """Its link, if that is stated. A plain regression states none: its target may be a log."""
    knows_missing: bool = False
    """Whether the value that it takes for a gap is stated."""

    def with_source(self, frame: object) -> "FittedModel":
        """The same model, for rows that come from another frame of the caller's."""
        return self

    def adapt(self, columns: list[Column]) -> list[Column]:
        """Its columns, typed as it takes them. Refuse those that it cannot take."""
        return columns

    @abstractmethod
    def bind(self, codings: Sequence[Coding], wanted: Wanted) -> Model:
        """The model as one that predicts a sample's rows. This must be quick."""

    def bind_with_gaps(self, codings: Sequence[Coding], wanted: Wanted, missing: float) -> Model:
        """The same, with a gap wherever a column holds `missing`."""
        # A model that declares no inputs gets yes and no as words, and not as 1 and 0.
        are_words = [it.column.is_flag and not self.signature.n_columns for it in codings]
        pairs = zip(codings, are_words, strict=True)
        blanked = [coding if is_word else with_gaps(coding, missing) for coding, is_word in pairs]
        self.adapt([coding.column for coding in blanked])  # an input of integers holds no gap
        by_column = np.where(are_words, np.nan, missing_by_column(codings, missing))
        return WithGaps(self.bind(blanked, wanted), by_column)

    def thresholds(self) -> list[Floats] | None:
        """For trees, the numbers at which each column is split."""
        return None

    def learnt_gaps(self) -> set[int]:
        """For XGBoost, the columns whose gaps go left at some splits and right at others."""
        return set()

    def ranges_in_training(self) -> Floats | None:
        """Each column's least and greatest value, or NaN: shape (n_columns, 2)."""
        return None

    def output_range(self) -> tuple[float, float] | None:
        """Bounds on its raw output that hold for any input, if it has some."""
        return None

    def advice(self, **changes: object) -> str:
        """The end of a sentence that tells how to set these options beside those given."""
        value = self.options.model_dump(exclude_none=True) | changes
        names = " and ".join(f"model_options.{name}" for name in changes)
        return f"set {names}: model_options={json.dumps(value, ensure_ascii=False)}"

    def unseen_levels(self, columns: Sequence[Column]) -> dict[str, list[str]]:
        """By column, the levels that it was not trained on, where it can tell."""
        return {}


class AlreadyFitted(Learner):
    """A learner whose fit is always the same model."""

    format: str
    model: object = Field(exclude=True)

    def fit(self, train: Sample, seed: Seed) -> Model:
        return self._fit(train, seed)

    def _fit(self, train: Sample, seed: Seed) -> Model:
        assert isinstance(self.model, Model)
        return self.model

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        return 1e-3


def unreadable_model(reason: str) -> InputError:
    return InputError("unreadable_model", f"model: {reason}")


def model_mismatch(reason: str) -> InputError:
    return InputError("model_mismatch", f"model: {reason}")


def model_failed(reason: str) -> InputError:
    return InputError("model_failed", f"model: {reason}")


def with_known_gaps(column: Column, labels: Collection[str]) -> Column:
    """The category with its gaps as a level, if they were spelt as a model's label, such as NA."""
    known = [word for word in column.gap_words if word in labels]
    if known and len(column.gap_words) > 1:
        raise model_mismatch(
            f"it knows {quote(known[0])} as a level of {quote(column.name)}, but that was read as "
            "a gap among others. List only the true gaps' spellings in read.missing."
        )
    if not known:
        return column
    values = np.nan_to_num(column.values, nan=len(column.levels))
    return replace(column, values=values, levels=(*column.levels, *known), gap_words=())


def require_numbers(column: Column) -> None:
    if column.error is None and as_numbers(column) is None:
        holds = "dates" if column.type == "date" else f"text such as {quote(column.levels[0])}"
        raise model_mismatch(
            f"it takes {quote(column.name)} as a number, and stores no labels for it, but the "
            f"column holds {holds}. Send the numbers or codes that it was trained on."
        )
