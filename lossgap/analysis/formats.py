"""Results that earlier releases wrote, brought up to date as plain JSON.

A result does not name its format, and users keep results in files. So every step runs on every
result, and leaves one of a later format as it is. A field that is merely new needs no step if its
default is what older results should read as: null for a figure, false for a warning's `handled`.
"""

from typing import Any

Json = dict[str, Any]
HALF_SAMPLING_DF = 10  # for its default of ten pairs; some learners' intervals had twice as many
NORMAL_DF = 1e6  # beyond which Student's t is taken to be normal


def upgrade_result(result: Json) -> Json:
    for step in STEPS:
        result = step(result)
    return result


def _from_1_to_2(result: Json) -> Json:
    """Format 1 had no families, and took its p-values from the interval."""

    def upgraded(block: Any) -> Any:
        if isinstance(block, dict) and "drivers" not in block:
            return {"test": "interval", "drivers": block.get("importances")} | block
        return block

    blocks = result.get("methods")
    return result | {"methods": list(map(upgraded, blocks))} if isinstance(blocks, list) else result


def _from_4_to_5(result: Json) -> Json:
    """Jobs used all rows. Scaled importances gained the degrees of freedom to compare jobs by."""
    try:
        result = {"rows_used": result["n_rows"]} | result
        interval, blocks = result["interval"], result["methods"]
        return result | {"methods": [_block_with_df(block, interval) for block in blocks]}
    except (AttributeError, KeyError, TypeError):
        return result  # it is no result, and its validation will say why


def _block_with_df(block: Json, interval: Json) -> Json:
    if all("df" in row["scaled"] for row in block["importances"]):
        return block

    def df(row: Json) -> float | None:
        if not row["scaled"]["std_error"]:
            return None
        if block["model"]["learner"]["name"] == "fitted":  # whose limits were exactly Student's
            return _implied_df(row["scaled"], interval["level"])
        return half_sampling_df if interval["method"] == "half_sampling" else None

    # Fewer pairs or few clusters gave every row fewer degrees. Only rows near zero show how few,
    # since the others' lower limits were moved up.
    implied = [_implied_df(row["scaled"], interval["level"]) for row in block["importances"]]
    half_sampling_df = min([HALF_SAMPLING_DF, *filter(None, implied)])
    return block | {
        name: [row | {"scaled": row["scaled"] | {"df": df(row)}} for row in block[name]]
        for name in ("importances", "drivers")
    }


def _implied_df(estimate: Json, level: float) -> float | None:
    """The degrees of freedom of the t that leads to this lower limit. None for the normal."""
    from scipy import special  # slow to import, and only older results need it

    if not estimate["std_error"]:
        return None
    t, share = (estimate["estimate"] - estimate["lower"]) / estimate["std_error"], (1 + level) / 2
    return float(special.stdtridf(share, t)) if t > special.stdtrit(NORMAL_DF, share) else None


STEPS = (_from_1_to_2, _from_4_to_5)
"""In order. Formats 3 and 4 only added fields."""
