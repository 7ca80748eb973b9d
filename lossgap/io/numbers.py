"""Numbers as people write them."""

import re

import polars as pl

CURRENCY = r"(?:US|[ACR])?[$€£¥₹₩₽]|\b(?:USD|EUR|GBP|CHF)\b"
EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
OTHER_MARK = {".": ",", ",": "."}
INFINITY = r"(?i)^[-+]?(inf|infinity|∞)$"


def strip_signs(text: pl.Series) -> pl.Series:
    """Drop currency and percent signs, and spell every minus alike."""
    return (
        text.str.replace(rf"\s*(?:{CURRENCY})\s*", "")
        .str.replace(r"\s*%$", "")
        .str.replace("\u2212", "-", literal=True)
        .str.replace(r"^\((\d[^()]*)\)$", "-${1}")
    )


def parse_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Each cell's number with this decimal mark, or null if it is none."""
    mark = re.escape(decimal)
    between = rf"[{OTHER_MARK[decimal]} '\u2019]"
    # Groups of two are the Indian lakh and crore.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{between}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    number = rf"^[-+]?(?:{whole}(?:{mark}\d*)?|{mark}\d+){EXPONENT}$"
    bare = pl.col("bare")
    digits = bare.str.replace_all(between, "").str.replace(mark, ".")
    # Moving the point in the text gives exactly the number that 0.07 would; dividing does not.
    digits = pl.when(pl.col("text").str.ends_with("%")).then(digits + "e-2").otherwise(digits)
    return (
        pl.DataFrame({"text": text, "bare": strip_signs(text)})
        .select(
            pl.when(bare.str.contains(number))
            .then(digits.cast(pl.Float64, strict=False))
            .when(bare.str.contains(INFINITY))
            .then(float("inf"))
        )
        .to_series()
    )


def units(text: pl.Series) -> list[str]:
    """The different currency and percent signs among the cells."""
    signs = text.str.extract(rf"({CURRENCY}|%$)").drop_nulls()
    return signs.unique(maintain_order=True).to_list()
