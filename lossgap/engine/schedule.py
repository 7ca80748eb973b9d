"""The division of measurements into tasks, which does not depend on the number of workers."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lossgap.engine import stage
from lossgap.engine.measurement import Measurement


class Piece(NamedTuple):
    """One fit, and a share of the items to measure on it."""

    replicate: int
    fit: int
    items: slice


class Batch:
    """Measurements on the same fits, as pieces in tasks of about equal time."""

    def __init__(self, measurements: dict[int, Measurement[Any]]) -> None:
        self.measurements = measurements
        """By their position in the stage."""
        self.fits = fits = next(iter(measurements.values())).fits
        works = [each.work for each in measurements.values()]
        measuring = sum(work.seconds for work in works)
        # A piece may have to repeat the fit, so its items should be worth more.
        worthwhile = math.floor(measuring / max(2 * fits.seconds, 1e-9))
        wanted = min(math.ceil(measuring / stage.LONGEST_TASK), worthwhile)
        self.pieces_per_fit = max(min(wanted, max(work.n_items for work in works)), 1)
        n_fits = len(fits.replicates) * fits.scheme.n_fits
        self._n_pieces = n_fits * self.pieces_per_fit
        per_piece = fits.seconds + measuring / self.pieces_per_fit
        self.cost = stage.Cost.of_items(self._n_pieces, per_piece)._replace(
            seconds=n_fits * (fits.seconds + measuring),
            fits=n_fits * fits.scheme.n_models * (1 + sum(work.refits for work in works)),
            predictions=fits.n_rows * (self.pieces_per_fit + sum(work.draws for work in works)),
        )

    def pieces(self, task: int) -> Iterator[Piece]:
        for piece in range(self._n_pieces)[self.cost.items(task, self._n_pieces)]:
            rest, first_item = divmod(piece, self.pieces_per_fit)
            place, fit = divmod(rest, self.fits.scheme.n_fits)
            items = slice(first_item, None, self.pieces_per_fit)
            yield Piece(self.fits.replicates[place], fit, items)


def schedule(measurements: Sequence[Measurement[Any]]) -> list[Batch]:
    """The whole table's batches come first, since their tasks are the longest."""
    alike: dict[object, dict[int, Measurement[Any]]] = defaultdict(dict)
    for at, each in enumerate(measurements):
        if each.work.n_items and each.fits.replicates:
            alike[each.fits.identity][at] = each
    return sorted(map(Batch, alike.values()), key=lambda batch: batch.fits.on_subsamples)
