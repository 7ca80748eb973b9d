import pytest
from pytest import approx

from lossgap.analysis.forecast import extreme_forecasts, likely_forecast, straight_skill
from lossgap.analysis.workflow import Analysis
from lossgap.engine.plan import Plan
from tests.helpers import linear_table, study_of


def likely(study):
    return likely_forecast(Plan(Analysis(study)), study.sample)


@pytest.mark.parametrize("noise", [0.5, 2, 20])
def test_the_straight_skill_is_the_true_one_of_a_linear_table(noise):
    sample = study_of(linear_table(3000, noise=noise)).sample
    assert straight_skill(sample) == approx(5 / (5 + noise**2), abs=0.03)


def test_a_precise_outcome_is_forecast_to_take_boostings_time_and_a_noisy_one_less():
    precise, noisy = (study_of(linear_table(3000, noise=noise)) for noise in (0.5, 20))
    quick, slow = extreme_forecasts(Plan(Analysis(precise)))
    assert likely(noisy).seconds < quick.seconds < slow.seconds
    assert likely(precise).seconds > slow.seconds


def test_a_named_learner_keeps_its_plans_forecast():
    study = study_of(linear_table(), learner="linear")
    assert likely(study) == Plan(Analysis(study)).forecast
