"""The explainer, which takes each term of a model the quickest exact way, if there is one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from lossgap.models.contributions.sampling import SampledShapley
from lossgap.models.contributions.scales import Contributions
from lossgap.models.learners.model import Link, Model, exponential, identity, probabilities_from
from lossgap.models.learners.terms import Function, Term, Terms
from lossgap.models.losses import Loss
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.outcomes import Outcome
from lossgap.tables.sample import Sample

# Limits of time where values are sampled: the background rows for each row, and in all.
DRAWS, MOST_BACKGROUND = 32, 10_000
SMALLEST = 1e-300  # keeps a logarithm finite

OpaqueScale = Literal["prediction", "log_odds", "log"]


class Explainer:
    """The contributions of any rows to one model's scores, against one background."""

    def __init__(
        self,
        model: Model,
        players: Sequence[Columns],
        background: Floats,
        weight: Floats | None = None,
        seed: Seed = Seed(()),  # noqa: B008, since it is frozen
        opaque_scale: OpaqueScale = "log_odds",
        draws: int = DRAWS,
        samples_trees: bool = False,
    ) -> None:
        """Every column is in one of the `players`. A model that shows no terms is explained on
        `opaque_scale` if its predictions have such a scale, and else as it predicts.
        """
        player_of = np.full(background.shape[1], -1)
        for number, columns in enumerate(players):
            player_of[list(columns)] = number
        assert sum(map(len, players)) == len(player_of) == (player_of >= 0).sum()
        self._n_players, self._seed = len(players), seed
        self._background = background, np.ones(len(background)) if weight is None else weight
        self._terms = model.terms() or _opaque(model, self._some_of_background()[0], opaque_scale)
        self._ways = [
            _way(term, player_of[list(term.columns)], len(players), draws, seed)
            for term in (
                replace(it, trees=None) if samples_trees else it for it in self._terms.terms
            )
        ]
        self.is_exact = not any(isinstance(way, SampledShapley) for way in self._ways)
        self.link: Link = self._terms.link
        self.n_scores = len(self._terms.constant)

    @cached_property
    def base(self) -> Floats:
        """The background's mean scores: shape (n_scores,)."""
        x, weight = self._background if self.is_exact else self._some_of_background()
        x, weight, base = self._recoded(x), weight / weight.sum(), self._terms.constant
        for term, way in zip(self._terms.terms, self._ways, strict=True):
            base = base + way.fit(_columns(x, term), weight) @ term.loadings
        return base

    def explain(self, x: Floats) -> Contributions:
        """On the scale of the scores, which lack any offset."""
        base, x = np.tile(self.base, (len(x), 1)), self._recoded(x)
        values = np.zeros((len(x), self._n_players, self.n_scores))
        for term, way in zip(self._terms.terms, self._ways, strict=True):
            players = [way.player] if isinstance(way, _OnePlayer) else slice(None)
            values[:, players] += np.dot(way.values(_columns(x, term)), term.loadings)
        return Contributions(values, base, base + values.sum(axis=1))

    def on_predictions(self, found: Contributions, outcome: Outcome | None) -> Contributions:
        """Carried to the predictions, with the offset of these rows' outcome if it has one."""
        plus_offset = outcome.plus_offset if outcome else identity
        return found.through(lambda scores: plus_offset(self.link(scores)))

    def on_loss(self, found: Contributions, loss: Loss[Any], rows: Sample) -> Contributions:
        """Carried to each row's loss, which must be one that is a mean over rows."""

        def losses(scores: Floats) -> Floats:
            predictions = rows.outcome.plus_offset(self.link(scores))
            return loss.score(rows.outcome, rows.weight, predictions[None]).T

        return found.through(losses)

    def _some_of_background(self) -> tuple[Floats, Floats]:
        x, weight = self._background
        if len(x) <= MOST_BACKGROUND:
            return x, weight
        rows = self._seed.at("background").rng().choice(len(x), MOST_BACKGROUND, replace=False)
        return x[rows], weight[rows]

    def _recoded(self, x: Floats) -> Floats:
        for recoding in self._terms.recodings:
            x = recoding(x)
        return x


class _Way(Protocol):
    def fit(self, background: Floats, weight: Floats) -> Floats:
        """Take in the background, whose weights add up to one, and return its mean outputs."""

    def values(self, x: Floats) -> Floats:
        """Shape (n_rows, n_players, n_outputs)."""


class _OnePlayer:
    """A term that only one player has a say in gives it the term less its mean."""

    def __init__(self, function: Function, player: int) -> None:
        self._function, self.player = function, player

    def fit(self, background: Floats, weight: Floats) -> Floats:
        self._mean: Floats = weight @ self._function(background)
        return self._mean

    def values(self, x: Floats) -> Floats:
        return (self._function(x) - self._mean)[:, None]


def _way(term: Term, player_of: Ints, n_players: int, draws: int, seed: Seed) -> _Way:
    if player_of.min() == player_of.max():
        return _OnePlayer(term.function, int(player_of[0]))
    if term.trees:
        from lossgap.models.contributions.trees import TreeShapley  # which is slow to load

        trees = TreeShapley(*term.trees, len(term.loadings), player_of, n_players)
        if trees.is_possible:
            return trees
    return SampledShapley(term.function, player_of, n_players, draws, seed)


def _columns(x: Floats, term: Term) -> Floats:
    return x if term.columns == tuple(range(x.shape[1])) else x[:, term.columns]


def _opaque(model: Model, background: Floats, scale: OpaqueScale) -> Terms:
    """The whole model as one term. One that predicts a zero, as forests do, has no logarithm."""
    predictions = model.predict(background)
    n_outputs, is_positive = predictions.shape[1], predictions.min() > 0
    to_scores, link = np.eye(n_outputs), identity
    if is_positive and scale == "log_odds" and n_outputs > 1:
        to_scores = np.array([[-1.0], [1.0]]) if n_outputs == 2 else to_scores - 1 / n_outputs
        link = probabilities_from
    elif is_positive and scale == "log":
        link = exponential
    least = max(predictions.min() / 1000, SMALLEST)

    def logarithms(x: Floats) -> Floats:
        found = model.predict(x)
        return np.log(np.where(found > 0, found, least))

    function = model.predict if link is identity else logarithms
    term = Term(tuple(range(background.shape[1])), function, to_scores)
    return Terms(np.zeros(to_scores.shape[1]), [term], link)
