"""What LightGBM's and XGBoost's files have in common: trees, a link, and category codes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossgap.errors import listing, quote
from lossgap.models.fitted.base import (
    FittedModel,
    Signature,
    Wanted,
    model_mismatch,
    require_numbers,
    with_known_gaps,
)
from lossgap.models.fitted.ensemble import LEAF, Ensemble
from lossgap.models.fitted.links import INVERSES, sigmoid
from lossgap.models.learners.model import Link, Model, exponential, identity, probabilities_from
from lossgap.numerics.arrays import Floats
from lossgap.tables.io import Column
from lossgap.tables.io.coding import Coding, as_category, as_numbers, by_level, canonical

LARGEST_THRESHOLD = 1e30  # a split beyond it only parts gaps from numbers


@dataclass
class TreeFile(FittedModel):
    """Boosted trees from a file. We parse it, so a damaged one cannot crash a native library."""

    signature: Signature
    ensemble: Ensemble
    base: Floats
    """The scores before any tree: shape (n_outputs,)."""
    link: Link

    def __post_init__(self) -> None:
        self.seconds_per_row = 5e-8 + 3e-10 * len(self.ensemble.roots)
        of_classes = "logit" if len(self.base) == 1 else "softmax"
        names: dict[Link, str] = {
            exponential: "log",
            sigmoid: "logit",
            probabilities_from: of_classes,
        }
        self.link_name = None if self.link is identity else names.get(self.link, "other")

    @property
    def has_whole_labels(self) -> bool:
        """Whether it stores every label of its categories in full."""
        return True

    @abstractmethod
    def labels(self, columns: Sequence[Column]) -> dict[int, list[str]]:
        """For the position of each column that has labels, those labels in order of code."""

    def adapt(self, columns: list[Column]) -> list[Column]:
        labels, adapted = self.labels(columns), []
        for at, column in enumerate(columns):
            if at not in labels:
                require_numbers(column)
            column = as_category(column) if at in labels or at in self.coded else column
            adapted.append(with_known_gaps(column, labels.get(at, ())))
        for at, known in labels.items():
            levels = adapted[at].levels
            if levels and np.isnan(codes_of(levels, known)).all():
                raise model_mismatch(
                    f"it knows {quote(columns[at].name)} as {listing(known)}, but the table has "
                    f"only {listing(levels)}."
                )
        return adapted

    def unseen_levels(self, columns: Sequence[Column]) -> dict[str, list[str]]:
        found = {}
        for at, labels in self.labels(columns).items():
            codes = zip(columns[at].levels, codes_of(columns[at].levels, labels), strict=True)
            found[columns[at].name] = [level for level, code in codes if np.isnan(code)]
        return {name: levels for name, levels in found.items() if levels}

    def bind(self, codings: Sequence[Coding], wanted: Wanted) -> Model:
        from lossgap.models.fitted.binned import BinnedEnsemble

        labels = self.labels([coding.column for coding in codings])
        levels = [_values(coding, labels.get(at)) for at, coding in enumerate(codings)]
        return BinnedEnsemble(self.ensemble, levels, self.base, self._link_for(wanted))

    def _link_for(self, wanted: Wanted) -> Link:
        if not wanted.classes:
            return INVERSES[wanted.link] if wanted.link else self.link
        if self.link_name and self.signature.task == "classification":
            return self.link
        link = "logit" if len(self.base) == 1 else "softmax"
        if (self.link_name or wanted.link) not in ("logit", "softmax"):
            raise model_mismatch(
                "its objective is a custom one, so it does not say how its scores become "
                f"probabilities. If that is by a {link} link, {self.advice(link=link)}"
            )
        if len(wanted.classes) != max(len(self.base), 2):
            raise model_mismatch(
                f"it tells {max(len(self.base), 2)} classes apart, but the target has "
                f"{listing(wanted.classes)}."
            )
        return probabilities_from

    def thresholds(self) -> list[Floats]:
        nodes = self.ensemble.nodes
        is_number = np.array([codes is None for codes in nodes.codes])
        is_number &= np.abs(nodes.threshold) < LARGEST_THRESHOLD
        return [
            np.unique(nodes.threshold[is_number & (nodes.feature == at)])
            for at in range(self.signature.n_columns or 0)
        ]

    def output_range(self) -> tuple[float, float]:
        """The sums of each tree's least and greatest leaf."""
        nodes, roots = self.ensemble.nodes, self.ensemble.roots
        leaves = np.where(nodes.feature == LEAF, nodes.value, np.nan)
        least, greatest = (each.reduceat(leaves, roots).sum() for each in (np.fmin, np.fmax))
        return float(self.base[0] + least), float(self.base[0] + greatest)

    @cached_property
    def coded(self) -> set[int]:
        """The columns that some split takes as categories."""
        nodes = self.ensemble.nodes
        return set(nodes.feature[[codes is not None for codes in nodes.codes]].tolist())


def codes_of(levels: Sequence[str], labels: Sequence[str]) -> list[float]:
    """Each level's position among a model's labels, or NaN."""
    alike = {canonical(label): float(code) for code, label in enumerate(labels)}
    exact = {label: float(code) for code, label in enumerate(labels)}
    return [exact.get(level, alike.get(canonical(level), np.nan)) for level in levels]


def _values(coding: Coding, labels: list[str] | None) -> Floats | None:
    if coding.by_code is None:
        return None
    column = coding.decode(np.arange(len(coding.by_code), dtype=float))
    if labels is None:
        return as_numbers(column)
    return by_level(column, codes_of(column.levels, labels), np.nan).astype(float)
