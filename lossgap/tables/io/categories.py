"""Columns of categories, and of true and false."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lossgap.numerics.arrays import Flags, Ints
from lossgap.tables.io.spellings import commonest_spellings
from lossgap.tables.io.table import Column
from lossgap.tables.io.text import MISSING_AMONG_NUMBERS, TextColumn

FLAGS = (
    ({"false", "f"}, {"true", "t"}),
    ({"no", "n"}, {"yes", "y"}),
    ({"false", "no", "0"}, {"true", "yes", "1"}),
    ({"falsch", "faux", "nein", "non"}, {"wahr", "vrai", "ja", "oui"}),
)


def categorical_column(text: TextColumn, missing_elsewhere: Collection[str]) -> Column:
    """Each spelling is a level, but for those of true and false."""
    absent = _absent(text, missing_elsewhere)
    levels = text.distinct.filter(pl.Series(~absent))
    positions = np.where(absent, np.nan, np.cumsum(~absent) - 1.0)
    words = text.words_for(absent)
    return _as_flag(
        Column(text.name, "categorical", positions[text.codes], tuple(levels), gap_words=words)
    )


def with_one_spelling(column: Column) -> tuple[Column, dict[str, str]]:
    """The column with each level in its commonest spelling, and that for each other spelling."""
    if column.is_flag:
        return column, {}
    levels = column.levels
    known = column.values[~np.isnan(column.values)].astype(np.int64)
    chosen = commonest_spellings(levels, np.bincount(known, minlength=len(levels)))
    changed = np.flatnonzero(chosen != np.arange(len(levels)))
    if not len(changed):
        return column, {}
    kept, positions = np.unique(chosen, return_inverse=True)
    merged = _recoded(column, positions, tuple(levels[at] for at in kept))
    return _as_flag(merged), {levels[at]: levels[chosen[at]] for at in changed}


def _as_flag(column: Column) -> Column:
    if (truths := truths_of(column.levels)) is None:
        return column
    labels = (column.levels[truths.index(False)], column.levels[truths.index(True)])
    flag = replace(_recoded(column, np.array(truths), labels), is_flag=True)
    # Other readers too take true and TRUE for one value, but yes and Yes for two.
    is_boolean = {level.lower() for level in column.levels} == {"true", "false"}
    return replace(flag, as_text=column.as_text) if len(truths) == 2 or is_boolean else flag


def _recoded(column: Column, positions: Ints, levels: tuple[str, ...]) -> Column:
    """The column with its levels at these new positions. A fitted model still gets the old ones."""
    values = np.append(positions, np.nan)[np.nan_to_num(column.values, nan=-1).astype(np.int64)]
    return replace(column, values=values, levels=levels, as_text=column.as_text or column)


def _absent(text: TextColumn, missing_elsewhere: Collection[str]) -> Flags:
    """Words such as None are levels, unless the file's numbers show that they mean missing."""
    if text.missing is not None:
        return text.absent
    lower = text.distinct.str.to_lowercase()
    could_be_level = lower.is_in(list(MISSING_AMONG_NUMBERS)).to_numpy() | text.fillers
    if not _na_is_a_code(text):
        could_be_level = could_be_level & ~text.among({"NA"})
    absent: Flags = text.absent & (~could_be_level | text.among(missing_elsewhere))
    return absent


def _na_is_a_code(text: TextColumn) -> bool:
    """NA among EU and APAC, or beside empty cells, is no missing value."""
    others = text.present.drop_nulls()
    are_codes = others.str.contains(r"^[A-Z]{2,5}$").all() and truths_of(others) is None
    return bool(text.among({""}).any() or (are_codes and (others.str.len_chars() == 2).any()))


def truths_of(levels: Sequence[str] | pl.Series) -> list[bool] | None:
    """Each level's truth, if the levels spell false and true."""
    if len(levels) > 12:
        return None
    words = [level.lower() for level in levels]
    for false, true in FLAGS:
        if set(words) <= false | true and set(words) & false and set(words) & true:
            return [word in true for word in words]
    return None
