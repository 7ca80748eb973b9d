"""The quick ranking of all pairs, from which the likeliest go on to a test."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from lossgap.inference.mixed.model import MixedModel
from lossgap.inference.mixed.pairs_terms import Factor, Pair, leading_products
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.least_squares import side_by_side
from lossgap.numerics.scores import wilson_hilferty

# Limits of time and memory: the terms of all columns, those up to which bends are screened too,
# the products that get a closer look, and the classes.
MOST_TERMS, MOST_TERMS_WITH_BENDS, MOST_PRODUCTS, MOST_OUTPUTS = 2000, 300, 250, 4


class PairScreen:
    """Ranks the pairs of some columns, by what their products explain of a model's residuals."""

    def __init__(
        self, columns: Sequence[int], factor: Callable[[int], Factor], families: Sequence[Columns]
    ) -> None:
        """Too wide a table loses its last columns. Two members of a family are no pair, since
        their product is all but a bend of either.
        """
        self._factors, width = dict[int, Factor](), 0
        for column in columns:
            if width < MOST_TERMS and (own := factor(column).main.leading.shape[1]):
                self._factors[column], width = factor(column), width + own
        family_of = {at: family[0] for family in families for at in family}
        drivers = np.array([family_of.get(at, at) for at in self._factors])
        self._first, self._second = np.nonzero(np.triu(drivers[:, None] != drivers))
        self.n_pairs = len(self._first)

    def likeliest(self, model: MixedModel, known: Collection[Pair], count: int) -> list[Pair]:
        """The product of related columns is largely a bend of each, which the model has taken.
        The rough ranking ignores that and so puts them too low, which a closer look mends.
        """
        root, residuals = model.response.root, model.residuals(model.response.values)
        residuals = residuals[:, -MOST_OUTPUTS:]  # the last have the largest variance
        residuals = residuals / (np.sqrt(np.mean(residuals**2)) or 1)
        clarity, products, width = dict[Pair, float](), dict[Pair, Floats](), 0
        for pair, rough in self._roughly_ranked(root, residuals):
            if width >= MOST_PRODUCTS and len(clarity) >= count:
                break
            if pair not in known:
                clarity[pair] = rough
            if pair not in known and width < MOST_PRODUCTS:
                products[pair] = root * leading_products(*(self._factors[at] for at in pair))
                width += products[pair].shape[1]
        for pair, closer in zip(
            products, _closer(model, products.values(), residuals), strict=True
        ):
            clarity[pair] = max(clarity[pair], closer)
        return sorted(clarity, key=lambda pair: -clarity[pair])[:count]

    def _roughly_ranked(self, root: Floats, residuals: Floats) -> Iterator[tuple[Pair, float]]:
        """For terms f and g and residuals r, (Σ r f g)² over its variance, summed for each pair.

        That takes two matrix products for all pairs at once.
        """
        factors, columns = [it.main for it in self._factors.values()], list(self._factors)
        has_bends = sum(it.width for it in factors) <= MOST_TERMS_WITH_BENDS
        blocks = [it.terms if has_bends else it.leading for it in factors]
        terms, scores = (it.astype(np.float32) for it in (side_by_side(blocks), root * residuals))
        # Half of the variance is the rows' own, so that a few odd ones do not fill the list.
        noise = (root[:, 0] ** 2 + np.mean(scores**2, axis=1)) / 2
        squares = terms**2 * np.sqrt(noise, dtype=np.float32)[:, None]
        gains = np.sum([((terms.T * each) @ terms) ** 2 for each in scores.T], axis=0)
        gains /= np.maximum(squares.T @ squares, 1e-12)
        widths = np.array([each.shape[1] for each in blocks])

        def by_pair(counts: Ints) -> Floats:
            """From so many terms of each column."""
            firsts = zip(np.cumsum(widths) - widths, counts, strict=True)
            kept = np.concatenate([first + np.arange(count) for first, count in firsts])
            starts, df = np.cumsum(counts) - counts, np.outer(counts, counts) * scores.shape[1]
            sums = np.add.reduceat(np.add.reduceat(gains[np.ix_(kept, kept)], starts), starts, 1)
            return wilson_hilferty(sums[self._first, self._second], df[self._first, self._second])

        leading = by_pair(np.array([it.leading.shape[1] for it in factors]))
        clarity = np.maximum(leading, by_pair(widths) - 0.5)  # the test, too, asks more of bends
        for at in np.argsort(-clarity, kind="stable"):
            a, b = sorted((columns[self._first[at]], columns[self._second[at]]))
            yield (a, b), float(clarity[at])


def _closer(model: MixedModel, products: Collection[Floats], residuals: Floats) -> Iterator[float]:
    """The score statistic of each set of products, with the variance that the model leaves them."""
    left, start = model.residuals(side_by_side([residuals[:, :0], *products])), 0
    for own in products:
        information, axes = np.linalg.eigh(own.T @ left[:, start : start + own.shape[1]])
        kept, start = information > 1e-4 * np.mean(own**2) * len(own), start + own.shape[1]
        squares = (axes[:, kept].T @ (own.T @ residuals)) ** 2 / information[kept, None]
        yield float(wilson_hilferty(squares.sum(), np.array(max(squares.size, 1))))
