"""A job's contributions as the object that shap's plots take."""

from typing import Any

import numpy as np
import polars as pl

from lossgap.questions.contributions.files import PREFIX, RowFiles


def as_explanation(files: RowFiles) -> Any:
    """Its `data` has numbers, a category's places in sorted order, and NaN for a family."""
    try:
        import shap
    except ImportError as error:
        raise ImportError("to_shap needs shap. Install it with `pip install shap`.") from error

    layout, lines, cells = (
        files.layout,
        pl.concat(files.pieces()),
        pl.concat(files.pieces("values")),
    )
    names, shape = list(layout.players), (len(cells), len(layout.classes))
    values = np.stack([lines[PREFIX + name].to_numpy().reshape(shape) for name in names], axis=1)
    data, shown = np.full(values.shape[:2], np.nan), np.empty(values.shape[:2], object)
    for at, columns in enumerate(layout.players.values()):
        first, *others = own = [cells.to_series(each) for each in columns]
        if others:
            texts = [each.cast(pl.String).fill_null("missing") for each in own]
            shown[:, at] = pl.select(pl.concat_str(texts, separator=", ")).to_series().to_list()
        elif first.dtype == pl.String:
            data[:, at] = (first.rank("dense") - 1).cast(pl.Float64).to_numpy()
            shown[:, at] = first.fill_null("missing").to_list()
        else:
            data[:, at] = shown[:, at] = first.to_numpy()
    base, output = lines["base"].to_numpy().reshape(shape), slice(None) if shape[1] > 1 else 0
    return shap.Explanation(
        values[..., output],
        base_values=base[:, output],
        data=data,
        display_data=shown,
        feature_names=names,
        output_names=layout.classes if shape[1] > 1 else None,
    )
