"""A job that names its learner gives the numbers of the release."""

import json

import pytest

from tests.compatibility import cases
from tests.helpers import differences

RELEASED = json.loads(cases.SAVED.read_text())
# The release took their donors wrongly. test_shuffles.py has the right values.
CORRECTED = ["clusters, shuffled", "clusters, forest", "time, shuffled", "weights, shuffled"]


def without_messages(result):
    return result | {"warnings": [each | {"message": ""} for each in result["warnings"]]}


@pytest.mark.parametrize("case", [case for case in cases.CASES if case not in CORRECTED])
def test_the_numbers_are_the_released_ones(case):
    now = cases.run(case, test="interval", families=False)
    assert list(differences(without_messages(now), without_messages(RELEASED[case]))) == []


@pytest.mark.parametrize("case", CORRECTED)
def test_corrected_shuffles_score_the_released_models(case):
    for now, then in zip(cases.run(case)["methods"], RELEASED[case]["methods"], strict=True):
        assert list(differences(now["model"], then["model"])) == []


@pytest.mark.parametrize("case", ["linear", "boosting", "cox", "groups"])
def test_the_new_defaults_change_only_the_p_values(case):
    changes = differences(cases.run(case)["methods"], RELEASED[case]["methods"])
    assert [each for each in changes if "/p_" not in each] == []
