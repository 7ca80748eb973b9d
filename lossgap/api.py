"""The library's public function and its result.

They import what they need when called, so that reading a result from JSON loads no learner.
"""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_args

from pydantic import model_validator

from lossgap.analysis.formats import upgrade_result
from lossgap.answer import Comparison
from lossgap.errors import InputError, quote
from lossgap.questions.contributions.result import Reasons
from lossgap.questions.importance.result import Drift, Rows, require_importances
from lossgap.result import ResultData
from lossgap.spec import Spec
from lossgap.validation import parse

if TYPE_CHECKING:
    import polars as pl

    from lossgap.analysis.study import Study
    from lossgap.engine.pieces import Pieces
    from lossgap.engine.stage import FilePiece
    from lossgap.questions.contributions.files import RowFiles
    from lossgap.questions.display.svg import Plot
    from lossgap.questions.importance.comparisons import Comparer


class Result(ResultData):
    """The importances of a table's columns, with the warnings that go with them."""

    _comparers: "list[Comparer]" = []
    _spec: Spec | None = None
    _pieces: "Pieces | None" = None

    @model_validator(mode="before")
    @classmethod
    def _from_any_format(cls, given: Any) -> Any:
        return upgrade_result(given) if isinstance(given, dict) else given

    def to_frame(self, rows: Rows = "importances") -> "pl.DataFrame":
        """A polars frame with one row for each block and feature, or else driver."""
        from lossgap.questions.importance.tidy import tidy_frame

        if rows not in get_args(Rows):
            raise InputError("unknown_value", "rows: use 'importances' or 'drivers'.")
        return tidy_frame(self, rows)

    def plot(self) -> "Plot":
        """A forest plot of the drivers, with the text in `.svg` and a method `.save(path)`."""
        from lossgap.questions.importance.picture import forest_plot

        return forest_plot(self)

    def plot_effects(self) -> "Plot":
        """The effect curves of the leading columns, with their bands."""
        from lossgap.questions.effects.picture import effects_plot

        return effects_plot(self)

    def plot_interactions(self) -> "Plot":
        """For each pair of columns that matters, the effect of one at some values of the other."""
        from lossgap.questions.interactions.picture import interactions_plot

        return interactions_plot(self)

    def plot_gaps(self) -> "Plot":
        """A waterfall from one mean to the other, for each of the leading gaps."""
        from lossgap.questions.gaps.picture import waterfall

        return waterfall(self)

    def log_to_mlflow(self, run_id: str | None = None) -> str:
        """Log figures, tables and the report to an MLflow run, and return its id.

        By default that is the active run, or else a new one.
        """
        from lossgap.report.tracking import log_to_mlflow

        return log_to_mlflow(self, self._spec, run_id)

    def plot_profiles(self) -> "Plot":
        """The leading drivers' contributions against their values."""
        from lossgap.questions.contributions.picture import profiles_plot

        return profiles_plot(self)

    @property
    def contributions(self) -> "pl.DataFrame | None":
        """A polars frame with each row's base, score and contributions. None without `explain`."""
        import polars as pl

        return pl.concat(self.row_files().pieces()) if self.explanation else None

    def reasons(
        self, row: int | None = None, *, id: object = None, class_: str | None = None
    ) -> Reasons:
        """The largest contributions of one row, by its number from 0 or by its id."""
        return self.row_files().reasons(row, None if id is None else str(id), class_)

    def plot_reasons(
        self, row: int | None = None, *, id: object = None, class_: str | None = None
    ) -> "Plot":
        """The same as a waterfall."""
        from lossgap.questions.contributions.picture import reasons_plot

        return reasons_plot(self.reasons(row, id=id, class_=class_), self.target)

    def to_shap(self) -> Any:
        """The contributions as a `shap.Explanation`, for shap's own plots."""
        from lossgap.questions.contributions.to_shap import as_explanation

        return as_explanation(self.row_files())

    def row_files(self) -> "RowFiles":
        """What the rows' contributions are read and written from."""
        from lossgap.questions.contributions.files import RowFiles

        if not self.explanation:
            raise InputError("not_explained", "The job explained no rows. Run it with explain.")
        if not self._pieces:
            raise InputError(
                "not_explained",
                "This result came from JSON, which holds no rows. Use Client.contributions.",
            )
        return RowFiles(self._pieces.read)

    def compare(
        self,
        a: str,
        b: str | None = None,
        method: str | None = None,
        cause: str | None = None,
        *,
        loss: str | None = None,
        segment: str | None = None,
        versus: str | None = None,
    ) -> Comparison:
        """The importance of `a` minus that of `b`, by default in the first block.

        With `versus` in place of `b`: that of `a` in `segment`, minus that in the segment `versus`.
        """
        from lossgap.questions.importance.comparisons import Pair, compare_pair

        require_importances(self)
        if not self._comparers:
            raise InputError(
                "not_comparable",
                "This result came from JSON, which holds no subsamples. Use Client.compare.",
            )
        block = {"method": method, "cause": cause, "loss": loss, "segment": segment}
        return compare_pair(
            self._comparers, parse(Pair, {"a": a, "b": b, "versus": versus, **block})
        )

    def compare_with(
        self, other: "Result", method: str | None = None, cause: str | None = None
    ) -> Drift:
        """Each scaled importance minus that in a result on other rows."""
        from lossgap.questions.importance.drift import compare_results

        return compare_results(self, other, method, cause)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and dict(self) == dict(other)

    def _repr_html_(self) -> str:
        from lossgap.report.page import notebook_html

        return notebook_html(self)


def importance(data: object, target: str | None = None, *, workers: int = 1, **spec: Any) -> Result:
    """Find which columns of a table matter for predicting `target`, and how sure that is.

    `data` is a path, a pandas or polars frame, or a mapping of columns. `workers` is the number of
    processes to use, and changes no number. The other keywords are the fields of a job's spec;
    `learner` may also be a scikit-learn estimator, and `model` a fitted one, a booster, a function
    of a frame, a model file's path or a model logged with MLflow. `baseline` is a table like
    `data`. Bad input raises `InputError`.

    >>> import lossgap
    >>> from lossgap.examples import diabetes
    >>> result = lossgap.importance(diabetes(), "progression")
    >>> {row.feature: row.verdict for row in result.methods[0].drivers}["bmi"]
    'matters'
    >>> result.compare("bmi", "age").lower > 0
    True
    """
    from lossgap.analysis.study import Baseline, make_study
    from lossgap.models.learners.nesting import is_frozen
    from lossgap.models.learners.own_estimator import OwnEstimator
    from lossgap.tables.io.opening import open_table
    from lossgap.tables.io.rebuilding import stacked_frames
    from lossgap.tables.io.stacking import read_baseline

    if not isinstance(workers, int) or workers < 1:
        raise InputError("invalid_value", f"workers: it must be 1 or more; got {quote(workers)}.")
    own_learner, model, given = None, None, spec.pop("model", None)
    if given is None and is_frozen(spec.get("learner")):
        given = spec.pop("learner")
    if hasattr(estimator := spec.get("learner"), "fit"):
        # Read options change the cells, so then the frame's own would not do.
        own_learner = OwnEstimator(estimator=estimator, source=None if spec.get("read") else data)
        spec["learner"] = type(estimator).__name__
    other, baseline = spec.pop("baseline", None), None
    asked = parse(Spec, {"target": target, **spec})
    if given is not None:
        from lossgap.models.fitted.opening import open_model

        model = open_model(given, data)
    table = open_table(data, asked.read)
    if other is not None:
        frame = stacked_frames(data, other) if model or own_learner else None
        baseline = Baseline(read_baseline(lambda: open_table(other, asked.read)), frame)
    study = make_study(table, asked, own_learner, model, baseline=baseline)
    del table, baseline  # of which the study may need only a sample
    return run_study(study, workers)


def _with_spec_keywords(signature: inspect.Signature) -> inspect.Signature:
    """The signature with a keyword for each field of the spec in place of `**spec`."""
    *own, _ = signature.parameters.values()
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for name, field in Spec.model_fields.items()
        if name not in signature.parameters
    ]
    return signature.replace(parameters=own + keywords)


# For `help`, and for completion in notebooks.
importance.__signature__ = _with_spec_keywords(inspect.signature(importance))  # type: ignore[attr-defined]


def run_study(
    study: "Study", workers: int, on_progress: Callable[[int, int], None] | None = None
) -> Result:
    """Run a study on this machine, for the library and the command line alike."""
    from lossgap.analysis.summary import summarise
    from lossgap.analysis.workflow import Analysis
    from lossgap.engine.pieces import Pieces
    from lossgap.engine.runner import run_locally

    if study.spec.series:
        raise InputError(
            "conflicting_fields",
            "series: only a service keeps one. Send the job to one, or leave it out.",
        )
    pieces = Pieces()

    def keep(piece: "FilePiece") -> None:
        if piece.name != "explainer":  # only the service is asked about new rows
            pieces.write(piece)

    data, comparers = summarise(run_locally(Analysis(study), workers, on_progress, keep))
    result = Result(**dict(data))
    result._comparers, result._spec, result._pieces = comparers, study.spec, pieces
    return result
