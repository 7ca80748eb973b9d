"""Draw a random sample of a large table's rows, in a few passes over a few of its columns.

This is priority sampling (Duffield, Lund and Thorup 2007). A row has a uniform number u, and a
boost b that is 1 unless its class is rare. Rows are taken in order of u / b until there are enough.
If the first that is left has the priority t, a row had the chance min(1, b t), and weighs one over
that.

A cluster is taken whole, by the priority of its first row with the highest boost. Nothing depends
on how cells are spelt or stored, so a table gives the same rows in any format.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from lossgap.numerics.arrays import Flags, Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.io.source import Source
from lossgap.tables.io.table import Drawn
from lossgap.tables.target import MOST_CLASSES

LEAST_BOOST = 2  # a smaller one is not worth unequal weights
SLACK = 2  # so many times the rows that are wanted are candidates
KNOWN_PART, NONZERO_PART = 0.5, 0.1  # of a sample, which the rows with such outcomes may claim


class Design(NamedTuple):
    """All that decides which rows are drawn. Columns go by their exact names."""

    size: int
    """How many independent rows of equal weight, with a balanced outcome, would be enough."""
    most_rows: int
    fewest_clusters: int
    """A cluster so large that fewer would fit is sampled by its rows."""
    seed: Seed
    needed: tuple[str, ...] = ()
    """A row with a gap in one of these is of no use."""
    weight: str | None = None
    held_out: str | None = None
    """Only the rows in which it is true are of use."""
    cluster: str | None = None
    classes: str | None = None
    """The outcome's classes, or the statuses of a censored one."""
    is_censored: bool = False
    strata: tuple[tuple[str, float], ...] = ()
    """Columns, each with the part of `size` that is set aside for its levels, in equal shares."""
    target: str | None = None
    """The rows that have a value of it may be rare, and so may the amounts that are not zero."""


class Claim(NamedTuple):
    """A part of the sample that is set aside for some rows, which a column's keys tell."""

    column: str
    is_claimant: Callable[[Floats], Flags]
    part: float


class Rows(NamedTuple):
    """Usable rows, each with its uniform number, boost and cluster. NaN is no cluster."""

    number: Ints
    uniform: Floats
    boost: Floats
    cluster: Floats

    def take(self, chosen: Flags | Ints) -> "Rows":
        return Rows(*(each[chosen] for each in self))  # type: ignore[arg-type]


def draw(source: Source, design: Design) -> Drawn | None:
    """None if no row is of use."""
    census = Census(source, design)
    if not census.n_usable:
        return None
    units = round(design.size * census.growth)
    most = design.most_rows if design.cluster else min(units, design.most_rows)
    rate = most / census.n_usable
    candidates = _joined(
        rows.take(rows.uniform < SLACK * rate * rows.boost) for rows in census.rows(rate)
    )
    if rate >= 1:
        return census.drawn(candidates.number, np.ones(census.n_usable))

    firsts, sizes = _units(census, candidates, rate, most // design.fewest_clusters)
    boost = _within_half(firsts, sizes, rate, most)
    priority = firsts.uniform / boost
    order = np.argsort(priority, kind="stable")
    order = order[priority[order] < SLACK * rate]
    count = min(int(np.searchsorted(np.cumsum(sizes[order]), most, side="right")), units)
    threshold = priority[order[count]] if count < len(order) else SLACK * rate
    chosen = firsts._replace(boost=boost).take(order[:count])
    if design.cluster:
        chosen = _with_their_clusters(census, chosen, rate)
    chosen = chosen.take(np.argsort(chosen.number))
    return census.drawn(chosen.number, 1 / np.minimum(chosen.boost * threshold, 1))


class Census:
    """The counts that a draw starts from, and the passes over the usable rows."""

    def __init__(self, source: Source, design: Design) -> None:
        self._source, self._design = source, design
        self._counts = {name: Counter[float]() for name, _ in design.strata}
        self._dropped, self.n_usable, self._weight_sums = Counter[str](), 0, np.zeros(2)
        self._claims = list(_claims(design))
        self._claimants = [0] * len(self._claims)
        has_weights = design.weight and not source.holds_labels(design.weight)
        for keys, usable in self._blocks(self._dropped):
            self.n_usable += int(usable.sum())
            if has_weights:
                weight = np.nan_to_num(keys[str(design.weight)][usable], posinf=0, neginf=0)
                self._weight_sums += weight.sum(), weight @ weight
            for at, (name, is_claimant, _) in enumerate(self._claims):
                self._claimants[at] += int(is_claimant(keys[name][usable]).sum())
            for name, counts in list(self._counts.items()):
                levels, sizes = np.unique(_levels(keys[name][usable]), return_counts=True)
                counts.update(dict(zip(levels[: MOST_CLASSES + 1], sizes, strict=False)))
                if len(counts) > MOST_CLASSES:  # which the study will refuse
                    del self._counts[name]

    @property
    def growth(self) -> float:
        """How many rows are worth one of `Design.size`.

        Uneven weights cost rows by Kish's formula. A scaled importance is a share of the constant's
        loss, whose deviance for classes is twice their entropy a row. Censored rows add little.
        """
        total, squares = self._weight_sums
        growth = self.n_usable * squares / total**2 if 0 < squares < np.inf and total else 1
        if counts := self._counts.get(self._design.classes or ""):
            shares = np.array(list(counts.values())) / self.n_usable
            # Which status is censored is not known here, so the commonest is taken to be.
            worth = 1 - shares.max() if self._design.is_censored else 2 * special.entr(shares).sum()
            growth /= np.clip(worth, 1 / self.n_usable, 1)
        return float(growth)

    def rows(self, rate: float) -> Iterator[Rows]:
        """Block by block, for a sample of this share of the rows."""
        design, start = self._design, 0
        rng, boosts = design.seed.rng(), list(self._boosts(rate))
        for keys, usable in self._blocks(Counter()):
            boost = np.ones(len(usable))
            for (name, is_claimant, _), own in boosts:
                boost[is_claimant(keys[name]) & (boost < own)] = own
            cluster = keys[design.cluster] if design.cluster else np.full(len(usable), np.nan)
            rows = Rows(start + np.arange(len(usable)), rng.random(len(usable)), boost, cluster)
            yield rows if usable.all() else rows.take(usable)
            start += len(usable)

    def drawn(self, rows: Ints, weight: Floats) -> Drawn:
        """Rows with and without an outcome each weigh as many as there are, so counts are exact."""
        if (target := self._design.target) and (n_known := self._claimants[0]) < self.n_usable:
            is_known = np.isfinite(self._keys_at(target, rows))
            totals = np.where(is_known, weight[is_known].sum(), weight[~is_known].sum())
            weight = weight / totals * np.where(is_known, n_known, self.n_usable - n_known)
        return Drawn(rows, weight / weight.mean(), self.n_usable, dict(+self._dropped))

    def _keys_at(self, name: str, rows: Ints) -> Floats:
        found, start = [], 0
        for (keys,) in self._source.scan([name]):
            found.append(keys[rows[(rows >= start) & (rows < start + len(keys))] - start])
            start += len(keys)
        return np.concatenate(found)

    def _boosts(self, rate: float) -> Iterator[tuple[Claim, float]]:
        """Each claim that would get too few rows, with its boost."""
        claims = list(zip(self._claims, self._claimants, strict=True))
        for name, part in self._design.strata:
            counts = self._counts.get(name, Counter())
            for level, count in counts.items():
                claims.append((Claim(name, partial(_is_level, level), part / len(counts)), count))
        for claim, count in claims:
            # Boosted rows crowd the sample, so 1 / rate would not be enough to be sure of a place.
            boost = claim.part * self._design.size / count / rate if count else 1
            if boost >= LEAST_BOOST:
                yield claim, boost

    def _blocks(self, dropped: Counter[str]) -> Iterator[tuple[dict[str, Floats], Flags]]:
        """Some rows' keys by column, and which of the rows are of use. The others are counted."""
        design, source = self._design, self._source
        names = [*design.needed, *self._counts, design.cluster, design.held_out, design.target]
        used = list(dict.fromkeys(filter(None, names))) or source.names[:1]
        for block in source.scan(used):
            keys, usable = dict(zip(used, block, strict=True)), np.ones(len(block[0]), dtype=bool)
            for name in design.needed:
                lacking = np.isnan(keys[name]) | ((keys[name] == 0) & (name == design.weight))
                dropped[name] += int((usable & lacking).sum())
                usable &= ~lacking
            yield keys, usable & (keys[design.held_out] == 1) if design.held_out else usable


def _claims(design: Design) -> Iterator[Claim]:
    """Those beyond the levels of the strata. The first is that of the rows with an outcome."""
    if design.target:
        yield Claim(design.target, np.isfinite, KNOWN_PART)
    if design.target and not design.classes:
        yield Claim(design.target, lambda keys: np.abs(keys) > 0, NONZERO_PART)


def _units(census: Census, candidates: Rows, rate: float, largest: int) -> tuple[Rows, Ints]:
    """The row that stands for each candidate cluster, and its size.

    A row is a unit by itself, and has no cluster, if that has more than `largest` rows.
    """
    clusters = np.unique(candidates.cluster[~np.isnan(candidates.cluster)])
    sizes = np.zeros(len(clusters), dtype=np.int64)
    firsts = Rows(sizes.copy(), np.zeros(len(sizes)), np.zeros(len(sizes)), clusters)
    for rows in _rows_of(census, clusters, rate):
        rows = rows.take(np.argsort(-rows.boost, kind="stable"))
        at, first, counts = np.unique(
            np.searchsorted(clusters, rows.cluster), return_index=True, return_counts=True
        )
        sizes[at] += counts
        is_higher = rows.boost[first] > firsts.boost[at]
        for kept, found in zip(firsts, rows.take(first[is_higher]), strict=True):
            kept[at[is_higher]] = found
    is_whole = sizes <= largest
    single = candidates.take(~np.isin(candidates.cluster, clusters[is_whole]))
    single = single._replace(cluster=np.full(len(single.number), np.nan))
    ones = np.ones(len(single.number), dtype=np.int64)
    return _joined([firsts.take(is_whole), single]), np.append(sizes[is_whole], ones)


def _within_half(units: Rows, sizes: Ints, rate: float, most: int) -> Floats:
    """The boosts, lowered if the clusters around rare rows would fill over half of the sample."""
    boosted = sizes[(units.boost > 1) & (units.uniform < rate * units.boost)].sum()
    if boosted <= most / 2:
        return units.boost
    return np.maximum(np.minimum(units.boost, 1 / rate) * (most / 2 / int(boosted)), 1)


def _with_their_clusters(census: Census, chosen: Rows, rate: float) -> Rows:
    """All rows of the chosen units, each with its unit's boost."""
    is_single = np.isnan(chosen.cluster)
    whole = chosen.take(~is_single)
    whole = whole.take(np.argsort(whole.cluster))
    members = (
        rows._replace(boost=whole.boost[np.searchsorted(whole.cluster, rows.cluster)])
        for rows in _rows_of(census, whole.cluster, rate)
    )
    return _joined([chosen.take(is_single), *members])


def _rows_of(census: Census, clusters: Floats, rate: float) -> Iterator[Rows]:
    wanted = pl.Series(clusters).implode()
    for rows in census.rows(rate) if len(clusters) else ():
        yield rows.take(pl.Series(rows.cluster).is_in(wanted).to_numpy())


def _levels(keys: Floats) -> Floats:
    """A gap is a level like any other."""
    return np.where(np.isnan(keys), np.inf, keys)


def _is_level(level: float, keys: Floats) -> Flags:
    return np.asarray(_levels(keys) == level)


def _joined(parts: Iterator[Rows] | list[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))
