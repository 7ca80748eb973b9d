"""A model that the caller holds in Python: an estimator, a pipeline, a booster or a function."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from lossgap.errors import InputError
from lossgap.models.fitted.base import FittedModel, Label, Signature, Wanted, model_failed
from lossgap.models.fitted.lightgbm_text import read_lightgbm
from lossgap.models.fitted.opaque import Opaque
from lossgap.models.fitted.tree_file import TreeFile
from lossgap.models.fitted.xgboost_json import read_xgboost
from lossgap.models.learners.model import Model
from lossgap.models.learners.nesting import is_fitted, is_frozen
from lossgap.tables.io import Column
from lossgap.tables.io.coding import Coding
from lossgap.tables.io.rebuilding import FrameBuilder, without_merged_cells

ROWS_AT_ONCE = 100_000
NAMES = ("feature_names_in_", "feature_names_", "feature_names")


class PythonModel(FittedModel):
    """An object that is called with frames like the caller's own."""

    format = "python"

    def __init__(self, model: Any, source: object) -> None:
        self._model, self._source = model, source
        self.signature = _signature(model)
        self.picks_columns = self.signature.n_columns is None
        self.knows_missing = _is_from(model, "xgboost", "XGBModel") and not np.isnan(model.missing)

    def with_source(self, frame: object) -> FittedModel:
        return PythonModel(self._model, frame)

    def adapt(self, columns: list[Column]) -> list[Column]:
        return without_merged_cells(self._source, columns)

    def bind(self, codings: Sequence[Coding], wanted: Wanted) -> Model:
        return self.bind_with_gaps(codings, wanted, None)

    def bind_with_gaps(
        self, codings: Sequence[Coding], wanted: Wanted, missing: float | None
    ) -> Model:
        frames = FrameBuilder(self._source, [coding.column for coding in codings])
        if self.signature.n_columns and self.signature.columns is None:  # fitted on an array
            others = [at for at, coding in enumerate(codings) if not _is_number(coding.column)]
            build = partial(_array, frames, others, missing)
        else:
            build = partial(_frame, frames, missing)
        return Opaque(partial(self._answer, build, wanted), codings, wanted, ROWS_AT_ONCE)

    def _answer(
        self, build: Callable[[list[Column]], Any], wanted: Wanted, columns: list[Column]
    ) -> Any:
        model, rows = self._model, build(columns)
        try:
            if _is_from(model, "xgboost", "Booster"):
                rows = sys.modules["xgboost"].DMatrix(rows, enable_categorical=True)
            if wanted.classes and hasattr(model, "predict_proba"):
                return model.predict_proba(rows)
            if wanted.classes and wanted.link and hasattr(model, "decision_function"):
                return model.decision_function(rows)
            return model.predict(rows) if hasattr(model, "predict") else model(rows)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise model_failed(f"it raised {type(error).__name__}: {error}") from error


def _is_number(column: Column) -> bool:
    if column.is_flag:
        return column.levels[1].lower() == "true"
    return column.type == "numeric" and not column.as_text


def _array(
    frames: FrameBuilder, others: list[int], missing: float | None, columns: list[Column]
) -> Any:
    """Numbers as they are, so that they can be tried in any order, and the frame's other cells."""
    rows = np.column_stack([column.values for column in columns])
    if missing is not None:
        rows[rows == missing] = np.nan
    if others:
        rows = rows.astype(object)
        rows[:, others] = frames.build([columns[at] for at in others], others).to_numpy()
    return rows


def _frame(frames: FrameBuilder, missing: float | None, columns: list[Column]) -> Any:
    """A frame like the caller's, with a gap for `missing` in its columns of numbers."""
    frame = frames.build(columns)
    if missing is None:
        return frame
    if isinstance(frame, pl.DataFrame):
        names = [name for name, kind in frame.schema.items() if kind.is_numeric()]
        return frame.with_columns(pl.when(pl.col(it) != missing).then(pl.col(it)) for it in names)
    for name in frame.select_dtypes("number", exclude="timedelta"):
        frame[name] = frame[name].mask(frame[name].isin([missing]))
    return frame


def from_object(model: Any, source: object) -> FittedModel:
    model = model.estimator if is_frozen(model) else model
    if not (callable(model) or hasattr(model, "predict")) or isinstance(model, type):
        raise InputError(
            "invalid_value",
            f"model: pass a fitted estimator, a function of a frame or a file's path; got "
            f"{type(model).__name__}.",
        )
    if hasattr(model, "get_params") and not is_fitted(model):
        raise model_failed("it is not fitted. Fit it first, or pass it as learner.")
    return _as_trees(model) or PythonModel(model, source)


def _as_trees(model: Any) -> TreeFile | None:
    """A booster as trees, which we predict faster; None if its file would not describe it fully."""
    trees: TreeFile
    try:
        if _is_from(model, "lightgbm", "LGBMModel", "Booster"):
            trees = read_lightgbm(getattr(model, "booster_", model).model_to_string().encode())
        elif _is_from(model, "xgboost", "Booster"):
            trees = read_xgboost(bytes(model.save_raw()), stops_early=False)  # as its predict does
        elif _is_from(model, "xgboost", "XGBModel") and np.isnan(model.missing):
            trees = read_xgboost(bytes(model.get_booster().save_raw()))
        else:
            return None
    except InputError:
        return None
    own = _signature(model)
    if own.classes and _is_from(model, "lightgbm", "LGBMModel"):
        if trees.link_name is None:  # with a custom objective, only the wrapper knows its task
            trees.signature = replace(trees.signature, task=own.task, n_classes=own.n_classes)
        trees.signature = replace(trees.signature, classes=own.classes)
    has_same_task = own.task in (None, trees.signature.task)
    return trees if has_same_task and trees.has_whole_labels else None


def _signature(model: Any) -> Signature:
    steps = [step for _, step in getattr(model, "steps", []) if step not in (None, "passthrough")]
    first = steps[0] if steps else model
    given = (getattr(first, name, None) for name in NAMES)
    names = next(
        (list(map(str, each)) for each in given if isinstance(each, list | np.ndarray)), []
    )
    if _is_from(model, "lightgbm", "Booster"):
        names = model.feature_name()
    are_default = any(names == [f"{it}{at}" for at in range(len(names))] for it in ("Column_", ""))
    classes: list[Label] = np.asarray(getattr(model, "classes_", [])).tolist()
    is_encoded = _is_from(model, "xgboost", "XGBModel")  # it takes only the classes' positions
    return Signature(
        task="classification" if classes else "regression" if hasattr(model, "fit") else None,
        columns=None if are_default else names,
        n_columns=len(names) or getattr(first, "n_features_in_", 0) or None,
        classes=None if is_encoded else classes or None,
        n_classes=len(classes) or None,
    )


def _is_from(value: object, package: str, *kinds: str) -> bool:
    """`isinstance` for an optional package, which is already imported if the value is from it."""
    module = sys.modules.get(package)
    return module is not None and isinstance(value, tuple(getattr(module, k) for k in kinds))
