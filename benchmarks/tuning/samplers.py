"""Set the constants of the samplers, of the choice between them, and of the warning.

python -m benchmarks.tuning.samplers FOLDER
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from benchmarks.tuning.cases import (
    Case,
    data_folder,
    standardised_numbers,
    usual_cases,
    widened,
    with_columns,
)
from benchmarks.tuning.rule import tune
from lossgap.models.samplers import DonorPool, fit_sampler, flexible, locations, matching, selection
from lossgap.numerics.arrays import Floats
from lossgap.numerics.ranks import ranks

FALSE_WARNING = 3  # costs as much as so many missed ones


def energy_score(name: str, case: Case) -> float:
    """For the last column and a random one, as a share of the score of shuffled values."""
    pool, shares = DonorPool(case.train, case.test.x[:400], case.seed), []
    selector = selection.SamplerSelector(case.train, case.seed) if name == "auto" else None
    last = case.train.n_columns - 1
    for columns in (last,), (int(case.seed.at("column").rng().integers(last)),):
        sampler = selector.choose(columns, name).sampler if selector else name
        draws = fit_sampler(pool, columns, sampler, case.seed).draw(16)
        drawn = pool.encoder.transform(draws, columns)
        real = pool.encoder.transform(pool.receivers[:, columns], columns)
        score = _distance(drawn, real) - _distance(drawn, np.roll(drawn, 1, axis=0)) / 2
        shares.append(score / (_distance(real, np.roll(real, 1, axis=0)) / 2))
    return float(np.mean(shares))


def _distance(first: Floats, second: Floats) -> float:
    return float(np.linalg.norm(first - second, axis=-1).mean())


def importance_error(name: str, case: Case) -> float:
    """|log(estimate / truth)| of the conditional importance, E(draw - x)², of a planted number and
    a planted flag, each for a model that is just that column.

    The energy score cannot set the matching. It counts the noise in each row's few donors, which an
    importance averages away, and hardly counts a bias that all rows share.
    """
    rng, rows = case.seed.at("planted").rng(), len(case.train)
    sample = replace(case.train, x=np.vstack([case.train.x, case.test.x[:400]]))
    first, second = rng.choice(standardised_numbers(sample, fewest_values=2), 2)
    mean = first + (np.abs(second) if name == "flexible" else second / 2)
    spread = 10 ** rng.uniform(-0.7, 0.3)
    share = special.ndtr((mean - np.median(mean)) / spread)
    laws = [
        (mean + spread * rng.normal(size=len(mean)), mean, spread**2),
        (1.0 * (rng.random(len(mean)) < share), share, share * (1 - share)),
    ]
    errors = []
    for x, expected, variance in laws:
        train, receivers = with_columns(case.train, x[:rows, None]), np.c_[sample.x, x][rows:]
        pool = DonorPool(train, receivers, case.seed)
        draws = fit_sampler(pool, (sample.n_columns,), name, case.seed).draw(16)[..., 0]
        truth = ((x - expected) ** 2 + variance)[rows:].mean()
        errors.append(abs(np.log(np.mean((draws - x[rows:]) ** 2) / truth)))
    return float(np.mean(errors))


def coarsened(case: Case) -> Case:
    """With one number alone, cut into up to five values, so that many rows are alike."""
    both = replace(case.train, x=np.vstack([case.train.x, case.test.x]))
    x = ranks(standardised_numbers(both)[0]).round()[:, None]
    train, test = np.split(x, [len(case.train)])
    return case._replace(
        train=replace(case.train, x=train, levels=(0,)),
        test=replace(case.test, x=test, levels=(0,)),
    )


def warning_errors(case: Case) -> float:
    """For a column that is linear in another, and one that is 20% to 80% a curve of it."""
    rng, numbers = case.seed.at("planted").rng(), standardised_numbers(case.train)
    source, noise = rng.choice(numbers), rng.normal(size=len(case.train))
    curve, share = ranks(np.abs(ranks(source))), rng.uniform(0.2, 0.8)

    def warns(column: Floats) -> bool:
        selector = selection.SamplerSelector(with_columns(case.train, column[:, None]), case.seed)
        return selector.choose((case.train.n_columns,), "linear").is_poor

    straight = source + 10 ** rng.uniform(-1.5, 0.5) * noise
    curved = np.sqrt(share) * curve + np.sqrt(1 - share) * noise
    return FALSE_WARNING * warns(straight) + (not warns(curved))


def main() -> None:
    cases = usual_cases(data_folder(__doc__))
    of_matching = {
        (locations, "JITTER"): [0, 0.25, 1],
        (matching, "MOST_NEAREST"): [5, 20],
        (matching, "ROWS_PER_NEAREST"): [7, 30],
    }
    mixed = [*cases[::2], *map(coarsened, cases[1::2])]
    tune(partial(importance_error, "linear"), mixed, of_matching, negligible=0.01)
    of_matching[flexible, "LEAST_ERROR"] = [0, 0.4]
    tune(partial(importance_error, "flexible"), mixed, of_matching, negligible=0.01)
    of_forests = {(flexible, "LEAF_DIVISOR"): [3, 12], (flexible, "SPREAD_SMOOTHING"): [1.5, 6]}
    tune(partial(energy_score, "flexible"), cases, of_forests)
    of_choice = {(selection, "LEAST_RELATIVE_GAIN"): [0, 0.1], (selection, "LEAST_GAIN"): [0, 0.01]}
    tune(partial(energy_score, "auto"), cases[::2], of_choice)
    of_warning = {
        (selection, "POOR_SHARE"): [0.025, 0.1, 0.2],
        (selection, "LEAST_BIAS"): [0, 0.05],
        (selection, "BINS"): [4, 10],
    }
    tune(warning_errors, [*cases, *map(widened, cases[::3])], of_warning)


if __name__ == "__main__":
    main()
