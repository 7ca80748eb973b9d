"""The gaps as one table."""

import polars as pl

from lossgap.questions.gaps.result import GapAnswers
from lossgap.questions.importance.tidy import as_plain_text

TEXTS = ("of", "segment", "versus", "class", "kind", "feature", "verdict", "shift")
NUMBERS = ("estimate", "lower", "upper", "p_value", "p_adjusted")


def gaps_frame(result: GapAnswers) -> pl.DataFrame:
    """A row for each gap, for each of its parts and for what is unexplained, as `kind` tells."""
    rows = []
    for gap in result.model_dump(include={"gaps"})["gaps"]:
        rows.append(gap | {"kind": "gap"})
        rows += [gap | part | {"kind": "part"} for part in gap["parts"]]
        rows += [gap | rest | {"kind": "unexplained"} for rest in [gap["unexplained"]] if rest]
    schema = dict.fromkeys(TEXTS, pl.String()) | dict.fromkeys(NUMBERS, pl.Float64())
    return pl.DataFrame([[row.get(name) for name in schema] for row in rows], schema, orient="row")


def gaps_csv(result: GapAnswers) -> str:
    return gaps_frame(result).with_columns(as_plain_text(TEXTS)).write_csv()
