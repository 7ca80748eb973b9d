"""A result without what could show a single row of the table, for readers who may not see that."""

from lossgap.answer import DataWarning
from lossgap.questions.contributions.profiles import FEWEST_ROWS
from lossgap.questions.display import words
from lossgap.questions.effects.result import Effect
from lossgap.result import ResultData

WITHOUT_CELLS = {
    "encoded": "The estimator refused a frame, and got a matrix of {}.",
    "marked_numbers": "Some numbers in {} had marks, which were read.",
    "missing_code": "Some values of {} were taken for codes for gaps.",
    "mixed_units": "The values of {} came in several units.",
    "rare_class": "Some values of {} have few rows, so intervals may be too narrow.",
    "rows_skipped": "Some lines of the file are no rows of the table, and were skipped.",
    "similar_levels": "Some levels of {} differ only in spelling.",
    "small_levels": "Some levels of {} have too few rows to get a gap.",
    "small_segment": "Some levels of {} have too few rows for intervals, or for any figures.",
    "unparsed_values": "The values of {} could not be read as numbers, and count as categories.",
    "unseen_levels": "The model was not trained on some levels of {}, and takes them as missing.",
    "unusable": "The values of {} cannot be used.",
}
"""For the warnings whose messages quote cells, what they say without them."""


def without_single_rows(result: ResultData) -> ResultData:
    """No warning quotes a cell, and every segment and point of a curve rests on several rows."""
    curves = [curve for each in result.effects or [] if len((curve := _thinned(each)).on_curve) > 1]
    warnings = list(map(_without_cells, result.warnings))
    blocks = [it for it in result.methods if it.segment is None or (it.n_rows or 0) >= FEWEST_ROWS]
    return result.model_copy(update={"methods": blocks, "effects": curves, "warnings": warnings})


def _thinned(curve: Effect) -> Effect:
    return curve.model_copy(update={"points": [p for p in curve.points if p.rows >= FEWEST_ROWS]})


def _without_cells(warning: DataWarning) -> DataWarning:
    if warning.code not in WITHOUT_CELLS:
        return warning
    message = WITHOUT_CELLS[warning.code].format(words.series(warning.columns or ["some columns"]))
    return warning.model_copy(update={"message": message})
