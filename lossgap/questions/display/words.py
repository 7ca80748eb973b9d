"""Numbers and names in plain words, shared by the report and the terminal."""

import re
import unicodedata
from collections.abc import Sequence

INVISIBLE = 5e-5  # of the baseline's loss
LARGE = {1e12: "T", 1e9: "B", 1e6: "M"}


class Aside(str):
    """A sentence that tells how to read the others. A page sets it apart from them."""

    is_aside = True


def figure(value: float | None) -> str:
    """Three significant digits, without an exponent at everyday sizes."""
    if value is None:
        return "-"
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.3g}"
    for size, suffix in LARGE.items():
        if abs(value) >= size:
            return figure(value / size) + suffix
    exponent = int(f"{value:.2e}".partition("e")[2])  # after rounding, which may carry a digit
    return f"{value:,.{max(2 - exponent, 0)}f}"


def round_figure(value: float) -> str:
    """A figure for an axis, without the zeros that end a fraction."""
    return re.sub(r"(?:\.0*|(\.\d*[1-9])0+)(?=[MBT]?$)", r"\1", figure(value))


def value(cell: float | str | None) -> str:
    """A number, date or level of a column. Years get no separator."""
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e4 else round_figure(cell)
    return "missing" if cell is None else cell


def two_values(one: float | str | None, other: float | str | None) -> tuple[str, str]:
    """In full, if they differ only in later digits."""
    return (str(one), str(other)) if value(one) == value(other) else (value(one), value(other))


def rough(size: float) -> str:
    """Two significant digits."""
    return round_figure(float(f"{size:.2g}"))


def percent(share: float | None) -> str:
    """A share with two significant digits, and no digits that mean nothing."""
    if share is None:
        return "-"
    decimals = 0 if abs(share) >= 0.0995 else 1 if abs(share) >= 0.00995 else 2
    return "0%" if abs(share) < INVISIBLE else f"{share:,.{decimals}%}"


def capital(phrase: str, name: str | None) -> str:
    """For the start of a sentence, unless it starts with this name of the user's."""
    return phrase if name and phrase[:20].startswith(name[:20]) else phrase[:1].upper() + phrase[1:]


def p_value(value: float | None) -> str:
    return "-" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def series(names: Sequence[str], most: int = 8, last: str = "and") -> str:
    """The names as "a, b and c"."""
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


TURNING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(name: str, longest: int | None = None) -> str:
    """The name without control characters, cut in the middle, as long names often end unlike."""
    shown = name if name.isprintable() else "".join(" " if is_control(c) else c for c in name)
    if longest is None or len(shown) <= longest:
        return shown
    return shown[: longest * 2 // 3 - 1] + "…" + shown[longest * 2 // 3 - longest :]


def is_control(character: str) -> bool:
    """Among them are the marks that would turn the text after a name around."""
    is_turning = unicodedata.bidirectional(character) in TURNING
    return is_turning or unicodedata.category(character) in ("Cc", "Cs", "Cn", "Zl", "Zp")
