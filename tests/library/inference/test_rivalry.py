"""The default's interval allows for which learner wins the race."""

from itertools import chain

import numpy as np
import pytest

import lossgap
from lossgap.engine import race
from lossgap.engine.race import HeldOutLosses, RaceStage, Winner
from lossgap.engine.stage import Values
from lossgap.models.learners import CANDIDATES
from tests.helpers import SEED, linear_table, normals, rows_of, study_of

ADDITIVE, TREES, BOTH = CANDIDATES


@pytest.mark.parametrize(
    ("lead", "expected"),
    [(-2, (ADDITIVE, None)), (0.5, (ADDITIVE, TREES)), (2, (TREES, ADDITIVE)), (4, (TREES, None))],
)
def test_a_close_race_has_a_runner_up(lead, expected):
    """`lead` is that of the trees over the additive model, in standard errors."""
    crossfit = study_of(linear_table(500)).crossfit
    stage = RaceStage(crossfit.sample, crossfit.fitted_loss, SEED, is_open=True)
    gaps = np.tile([1.0, -1.0], 50) - lead / np.sqrt(500)
    behind = {ADDITIVE: 0, TREES: gaps, BOTH: 9}
    runners = [HeldOutLosses(by_fold=[np.ones(100) + behind[it]] * 5) for it in chain(*race.HEATS)]
    winner = stage.combine([Values[HeldOutLosses](values=runners)])
    assert (winner.name, winner.runner_up) == expected


def test_the_interval_reaches_the_size_under_the_runner_up(monkeypatch):
    a, b, c, noise = normals(4, 600)
    table = {"a": a, "b": b, "c": c, "y": a + 0.3 * b + a * b + c + noise}
    spec = {"effects": 0, "interactions": 0, "interval": {"subsamples": 8}, "test": "none"}

    def rows(winner):
        monkeypatch.setattr(race.RaceStage, "combine", lambda *_: winner)
        return rows_of(lossgap.importance(table, "y", workers=1, **spec))

    alone, close = rows(Winner(name=ADDITIVE)), rows(Winner(name=ADDITIVE, runner_up=BOTH))
    under_trees = rows_of(lossgap.importance(table, "y", learner=BOTH, interval="none"))
    assert alone["b"].upper < under_trees["b"].estimate < close["b"].upper
    assert close["b"].estimate == alone["b"].estimate
    assert close["c"].std_error == alone["c"].std_error
