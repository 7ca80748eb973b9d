"""Mix the scores of removed sets into those of the features, for a method that blends."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lossgap.crossfit import GAP, ROUNDING
from lossgap.summary.tally import Record


def blend(records: Sequence[Record], features: int) -> Iterator[Record]:
    """One record for each fit, from those of its pieces."""
    pieces = defaultdict(list)
    for record in records:
        pieces[record["replicate"], record["fit"]].append(record)
    return (_blend_fit(of_fit, features) for of_fit in pieces.values())


def _blend_fit(records: list[Record], features: int) -> Record:
    terms = [each for record in records for each in record["terms"]]
    weights = np.zeros((features, len(terms)))
    for removed, each in enumerate(terms):
        for feature, weight in each:
            weights[feature, removed] = weight
    record, score = records[0].copy(), records[0]["score"].copy()
    gaps = np.array([gap for each in records for gap in each["score"]["gaps"]])
    weights[np.abs(weights @ gaps) <= ROUNDING * score["baseline"]] = 0
    score["gaps"] = (weights @ gaps).tolist()
    if score["moments"]:
        parts = np.array([totals for each in records for totals in each["score"]["moments"]])
        totals = np.tile(parts[0], (features, 1, 1))
        totals[:, GAP] = weights @ parts[:, GAP]
        score["moments"] = (totals @ totals.swapaxes(1, 2)).tolist()
    record["score"] = score
    return record
