"""The importances as one table."""

from typing import Any

import polars as pl

from lossgap.questions.display.words import is_control
from lossgap.questions.importance.result import (
    Importance,
    ImportanceAnswers,
    MethodResult,
    Rows,
    ValueContrast,
    require_importances,
)

VALUES = ("contrast_from", "contrast_to")
TEXTS = (
    *("method", "cause", "feature", "columns", "verdict", "family", "direction", "loss", "segment"),
    *("label", "masked_by", "contrast_feature", "contrast_scale", *VALUES),
)
WHOLE_NUMBERS = ("rank", "rank_lower", "rank_upper", "rows_needed")
LAST = ("label", "masked_by", "rows_needed", "contrasts", "share")
"""These follow the block's fields, since spreadsheets find a column by its place."""
LEFT_OUT: dict[str, Any] = {"scaled": {"df", "scale"}} | dict.fromkeys(LAST, True)
SHARE = ("estimate", "lower", "upper")
FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"  # noqa: RUF001
NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?$"


def tidy_frame(result: ImportanceAnswers, which: Rows = "importances") -> pl.DataFrame:
    require_importances(result)
    rows = [_cells(row, block) for block in result.methods for row in getattr(block, which)]
    types = dict.fromkeys(TEXTS, pl.String()) | dict.fromkeys(WHOLE_NUMBERS, pl.Int64())
    return pl.DataFrame(rows, schema={name: types.get(name, pl.Float64()) for name in rows[0]})


def tidy_csv(result: ImportanceAnswers, which: Rows = "importances") -> str:
    frame = tidy_frame(result, which)
    numbers = [
        pl.when(frame[name].str.contains(NEGATIVE_NUMBER)).then(frame[name]).otherwise(name)
        for name in VALUES
    ]
    return frame.with_columns(as_plain_text(TEXTS)).with_columns(numbers).write_csv()


def as_plain_text(names: tuple[str, ...]) -> pl.Expr:
    """These columns for a CSV file. Control characters are spelt out, so that names stay distinct,
    and an apostrophe stands before text that a spreadsheet would run.
    """
    return pl.col(names).map_batches(plain_texts, pl.String)


def plain_texts(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace(FORMULA_START, "'${1}")
    unusual = texts.filter(texts.str.contains("[^ -~]")).unique()
    return texts.replace(unusual, pl.Series(list(map(_spelt_out, unusual)), dtype=pl.String))


def _cells(row: Importance, block: MethodResult) -> dict[str, object]:
    cells: dict[str, object] = {"method": block.method, "cause": block.cause}
    for name, value in row.model_dump(exclude=LEFT_OUT).items():
        parts = value.items() if isinstance(value, dict) else [("", value)]
        cells |= {f"{name}_{part}".rstrip("_"): number for part, number in parts}
    return cells | {
        "columns": "; ".join(row.columns),
        "loss": block.loss,
        "segment": block.segment,
        "label": row.label,
        "masked_by": "; ".join(row.masked_by) if row.masked_by else None,
        "rows_needed": row.rows_needed,
        **_contrast_cells(max(row.contrasts or [], key=lambda each: each.clarity, default=None)),
        **{f"share_{end}": row.share and getattr(row.share, end) for end in SHARE},
    }


def _contrast_cells(contrast: ValueContrast | None) -> dict[str, object]:
    """A row has room for one contrast. Its two values are text, since they may be levels."""
    names = ("feature", "from", "to", "estimate", "lower", "upper", "scale")
    cells = contrast.model_dump() if contrast else dict.fromkeys(names)
    cells |= {end: f"{cells[end]:.15g}" for end in ("from", "to") if isinstance(cells[end], float)}
    return {f"contrast_{name}": cells[name] for name in names}


def _spelt_out(text: str) -> str:
    return "".join(ascii(c)[1:-1] if is_control(c) else c for c in text)
