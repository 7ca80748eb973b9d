"""Numbers and results in plain words, shared by the report and the terminal."""

import math
import re
import unicodedata

from lossgap.losses import LABELS
from lossgap.methods import METHODS, Method
from lossgap.result import Importance, MethodResult, ResultData

LARGE = {1e12: "T", 1e9: "B", 1e6: "M"}


def figure(value: float | None) -> str:
    """Three significant digits, without an exponent at everyday sizes."""
    if value is None:
        return "-"
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.3g}"
    for size, suffix in LARGE.items():
        if abs(value) >= size:
            return figure(value / size) + suffix
    return f"{value:,.{max(2 - math.floor(math.log10(abs(value))), 0)}f}"


def round_figure(value: float) -> str:
    """A figure for an axis, without the zeros that end a fraction."""
    return re.sub(r"(?:\.0*|(\.\d*[1-9])0+)(?=[MBT]?$)", r"\1", figure(value))


def percent(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 3) + 0.0:.1%}"


def p_value(value: float | None) -> str:
    return "-" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def interval(row: Importance) -> str:
    return "-" if row.lower is None else f"{figure(row.lower)} to {figure(row.upper)}"


def rank_range(row: Importance) -> str:
    if row.rank_lower == row.rank_upper:
        return str(row.rank_lower or "-")
    return f"{row.rank_lower}-{row.rank_upper}"


def printable(name: str, longest: int | None = None) -> str:
    """The name without control characters, cut in the middle, as long names often end unlike."""
    shown = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in name)
    if longest is None or len(shown) <= longest:
        return shown
    return shown[: longest * 2 // 3 - 1] + "…" + shown[longest * 2 // 3 - longest :]


def title(block: MethodResult) -> str:
    return (
        block.method if block.cause is None else f"{block.method}, cause {printable(block.cause)}"
    )


def loss(result: ResultData) -> str:
    return LABELS.get(result.loss, result.loss)


def is_clear(row: Importance, result: ResultData) -> bool:
    return row.p_adjusted is not None and row.p_adjusted < 1 - result.interval.level


def headline(block: MethodResult, result: ResultData) -> str:
    """The table in a sentence or two."""
    top = block.importances[0]
    # A later server may know methods that this client does not.
    size = METHODS.get(block.method, Method).size.format(
        loss=loss(result), size=figure(top.estimate)
    )
    if top.estimate <= top.null_value:
        return "The model gains nothing from any one of the features scored."
    if top.lower is None:
        return (
            f"{top.feature} scores highest: {size}. There is no interval to say how sure that is."
        )
    size += f" ({100 * result.interval.level:g}% interval {interval(top)})"
    clear = [row.feature for row in block.importances if is_clear(row, result)]
    if not clear:
        return (
            f"{top.feature} scores highest: {size}. Allowing for the number of features tested, "
            "none clearly matters by itself."
        )
    names = clear if len(clear) <= 5 else [*clear[:4], f"{len(clear) - 4} more"]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    leads = "matters most" if top.rank_upper == 1 else "scores highest"
    verb = "matter" if len(clear) > 1 else "matters"
    return f"{listed} clearly {verb}. {top.feature} {leads}: {size}."
