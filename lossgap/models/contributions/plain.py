"""A learner's model as plain numbers, which any later release can read and which run no code."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lossgap.models.learners.model import Link, Model, identity
from lossgap.models.learners.terms import Term, Terms
from lossgap.numerics.arrays import Floats
from lossgap.numerics.gaps import KIND_BITS, gap_of, kinds_of

POINTS = 1000  # of a curve: so many at quantiles, and as many at even steps
FAR = 1e6  # ranges beyond each end, where a curve is flat or straight

Plain = dict[str, Any]


def as_plain(model: Model, x: Floats, levels: list[int]) -> Plain | None:
    """Trees as they are, and each column's curve as a fine table over the range of these rows.
    None if the model has any other term.
    """
    terms = model.terms()
    if terms is None or any(len(it.columns) > 1 and not it.trees for it in terms.terms):
        return None
    found = []
    for term in terms.terms:
        own: Plain = {"columns": term.columns, "loadings": term.loadings}
        if term.trees:
            own |= {"trees": term.trees[0], "bins": list(map(vars, term.trees[1].columns))}
        else:
            count = levels[term.columns[0]]  # and one more, for those that it has not seen
            points = np.arange(count + 1.0) if count else _points(x[:, term.columns[0]])
            gaps = points[:1] if count else gap_of(range(KIND_BITS + 1))
            values, of_gaps = (term.function(each[:, None]) for each in (points, gaps))
            own |= {"points": points, "values": values, "of_gaps": of_gaps}
        found.append(own)
    return {"constant": terms.constant, "terms": found}


def from_plain(given: Plain, link: Link) -> Model:
    return _OfTerms(Terms(given["constant"], list(map(_term, given["terms"])), link))


@dataclass(frozen=True)
class _OfTerms(Model):
    own: Terms

    def predict(self, x: Floats) -> Floats:
        parts = (term.function(x[:, term.columns]) @ term.loadings for term in self.own.terms)
        return self.own.link(sum(parts, np.tile(self.own.constant, (len(x), 1))))

    def terms(self) -> Terms:
        return self.own


def _points(values: Floats) -> Floats:
    distinct = np.unique(values[~np.isnan(values)] if not np.isnan(values).all() else [0.0])
    low, high = distinct[0], distinct[-1]
    reach = (high - low or 1) * np.geomspace(1 / POINTS, FAR, 100)
    quantiles = distinct[np.linspace(0, len(distinct) - 1, POINTS).round().astype(np.int64)]
    return np.unique([*quantiles, *np.linspace(low, high, POINTS), *low - reach, *high + reach])


def _term(given: Plain) -> Term:
    from lossgap.models.learners.tree_model import TreeModel  # which is slow to load
    from lossgap.models.trees.binning import Binning, LevelBins, NumberBins
    from lossgap.models.trees.walking import Trees

    columns, loadings = tuple(given["columns"]), given["loadings"]
    if "trees" not in given:
        return Term(columns, partial(_looked_up, given), loadings)
    bins = [NumberBins(**each) if "edges" in each else LevelBins(**each) for each in given["bins"]]
    model = TreeModel(Trees(*given["trees"]), Binning(bins), len(loadings), identity)
    return replace(model.terms().terms[0], columns=columns, loadings=loadings)


def _looked_up(table: Plain, x: Floats) -> Floats:
    values = np.column_stack([np.interp(x[:, 0], table["points"], it) for it in table["values"].T])
    kinds = kinds_of(x[:, 0])
    return np.where(kinds[:, None] < 0, values, table["of_gaps"].take(kinds, axis=0, mode="clip"))
