"""A column's effect in the outcome's own terms, from the mixed model that tested it."""

import numpy as np

from lossgap.inference.mixed.model import MixedModel
from lossgap.inference.mixed.outcome import ColumnContrast, ContrastScale
from lossgap.inference.mixed.score import Directions, ScoreTests, directions
from lossgap.models.learners.glm import fit_glm
from lossgap.models.learners.likelihoods import Cox, Likelihood, LogLinear, Multinomial, Normal
from lossgap.numerics.arrays import Columns, Floats
from lossgap.tables.design.components import Levels
from lossgap.tables.design.screening import Screen

FEWEST_IN_LEVEL, MOST_LEVELS = 5, 20
SCALES: dict[type[Likelihood], ContrastScale] = {
    Multinomial: "odds_ratio",
    LogLinear: "rate_ratio",
    Cox: "hazard_ratio",
}


def contrast_scale(likelihood: Likelihood) -> ContrastScale:
    return SCALES.get(type(likelihood), "difference")


def column_contrasts(
    screen: Screen, columns: Columns, model: MixedModel, tests: ScoreTests, is_bent: bool
) -> list[ColumnContrast]:
    """Those of a single column, under a single score. A clear bend counts beside the line."""
    response = model.response
    if len(columns) > 1 or response.scores.shape[1] > 1:
        return []
    components = [screen.components[at] for at in screen.of(columns, curved=False)]
    curves = [screen.components[at] for at in screen.of(columns, curved=True) if is_bent]

    def basis(values: Floats) -> Floats:
        return np.hstack(
            [*(it(values) for it in components), *(it(values)[:, :2] for it in curves)]
        )

    values = screen.sample.x[:, columns[0]]
    own, pairs = basis(values), _pairs(values, screen.sample.weight, components[0])
    tested = directions(model, own)
    if not (tested.width and pairs):
        return []
    # The directions as functions of the column's value.
    to_tested = np.linalg.lstsq(response.root * own, tested.x, rcond=1e-9)[0]
    slopes, covariance, df = _slopes(model, tests, tested)
    unit = _unit_of_scores(response.likelihood)
    is_aliased = tested.width < np.linalg.matrix_rank(own.T @ own, rtol=1e-9)
    seen = tested.d.T @ (response.root * own)
    found = []
    for start, end in pairs:
        (step,) = np.diff(basis(np.array([start, end])), axis=0)
        weights = step @ to_tested
        if is_aliased and not np.allclose(weights @ seen, step, atol=1e-3):
            continue  # other columns tell these two values apart just as well
        std_error = float(np.sqrt(weights @ covariance @ weights))
        found.append(ColumnContrast(start, end, unit * weights @ slopes, unit * std_error, df))
    return found


def _pairs(values: Floats, weight: Floats, component: object) -> list[tuple[float, float]]:
    """From the commonest level to each other; from a number's lower quartile to its upper."""
    if isinstance(component, Levels):
        counts = np.bincount(values.astype(np.int64))
        first, *others = component.levels[: MOST_LEVELS + 1].tolist()
        return [(first, level) for level in others if counts[level] >= FEWEST_IN_LEVEL]
    present = ~np.isnan(values)
    values, weight = values[present], weight[present]
    if not len(values) or values.min() == values.max():
        return []
    order = np.argsort(values)
    below = np.cumsum(weight[order])
    low, high = values[order[np.searchsorted(below, np.array([0.25, 0.75]) * below[-1])]].tolist()
    if low == high:  # most rows have one value, so the other is typical of the rest
        other = float(np.quantile(values[values != low], 0.5, method="inverted_cdf"))
        low, high = sorted((low, other))
    return [(low, high)]


def _slopes(
    model: MixedModel, tests: ScoreTests, tested: Directions
) -> tuple[Floats, Floats, float]:
    """The directions' coefficients, their covariance, and its degrees of freedom."""
    response, variance = model.response, tests.variance(tested)
    likelihood, slopes = response.likelihood, (tested.d.T @ response.values)[:, 0]
    if likelihood.is_quadratic:
        return slopes, variance.whole, variance.df
    # Those are one Newton step from no effect, which falls short of a large one. The fit goes on
    # along the same directions, and may stretch the other columns' part, as log odds need.
    along = tested.d @ np.linalg.inv(tested.d.T @ tested.d) / response.root
    others = (response.values - model.residuals(response.values)) / response.root
    design = np.column_stack([along, np.ones(len(along)), others - others.mean()])
    penalty, start = np.full(design.shape[1], 1e-4), np.zeros((design.shape[1], 1))
    fitted = fit_glm(likelihood, design, penalty, start, others, tolerance=0.01)
    curvature = likelihood.derivatives(others + design @ fitted)[1]
    then = design[:, : tested.width].T @ (response.root**2 * along)
    now = design.T @ (likelihood.weight[:, None] * curvature * design) + np.diag(penalty)
    # The error grows as the information falls, from no effect to the fitted one.
    growth = np.linalg.cholesky(np.linalg.inv(now)[: tested.width, : tested.width])
    growth = growth @ np.linalg.inv(np.linalg.cholesky(np.linalg.inv(then)))
    return fitted[: tested.width, 0], growth @ variance.whole @ growth.T, variance.df


def _unit_of_scores(likelihood: Likelihood) -> float:
    """Least squares has standardised scores; the others have logarithms."""
    if not isinstance(likelihood, Normal):
        return 1.0
    return float(np.diff(likelihood.link(np.zeros((1, 1)))(np.array([0.0, 1.0])))[0])
