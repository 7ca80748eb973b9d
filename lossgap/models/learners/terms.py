"""A model as a link of a sum of terms, which is the form in which its rows are explained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lossgap.numerics.arrays import Columns, Floats

if TYPE_CHECKING:
    from lossgap.models.trees.binning import Binning
    from lossgap.models.trees.walking import Trees

Function = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Term:
    """A function of some columns, which is added to a model's scores."""

    columns: Columns
    function: Function
    """From their values, of shape (n_rows, n_columns), to shape (n_rows, n_outputs)."""
    loadings: Floats
    """Shape (n_outputs, n_scores): what one of each output adds to each score."""
    trees: "tuple[Trees, Binning] | None" = None
    """If the function is a sum of trees."""


@dataclass(frozen=True)
class Terms:
    """A model's predictions are link(constant + the sum of the terms)."""

    constant: Floats
    terms: Sequence[Term]
    link: Function
    recodings: tuple[Function, ...] = ()
    """What is done to the rows before the terms see them. Each keeps the columns apart."""

    @classmethod
    def under(cls, link: Function, constant: Floats, terms: Sequence[Term]) -> "Terms":
        """With scores on the scale that people know, whichever one they were fitted on."""
        plain = cls(constant, terms, link)
        if not isinstance(link, Rescaled):
            return plain
        return plain.mapped(link.scale * np.eye(len(constant)), link.shift, link.link)

    def mapped(self, matrix: Floats, shift: Floats | float, link: Function) -> "Terms":
        """With shift + scores @ matrix as the scores."""
        terms = [replace(each, loadings=each.loadings @ matrix) for each in self.terms]
        return replace(self, constant=shift + self.constant @ matrix, terms=terms, link=link)

    def after(self, recoding: Function) -> "Terms":
        return replace(self, recodings=(recoding, *self.recodings))


@dataclass(frozen=True)
class Rescaled:
    """A link that first takes a fit's own scores to the target's units, or to their logarithm."""

    shift: Floats | float
    scale: float
    link: Function
    bound: float | None = None
    """On the size of the fit's own scores."""

    def __call__(self, scores: Floats) -> Floats:
        scores = scores.clip(-self.bound, self.bound) if self.bound else scores
        return self.link(self.shift + self.scale * scores)
