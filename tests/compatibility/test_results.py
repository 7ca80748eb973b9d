"""A job that names its learner gives the numbers of the release."""

import json

import pytest

from tests.compatibility import cases
from tests.helpers import differences

RELEASED = json.loads(cases.SAVED.read_text())


@pytest.mark.parametrize("case", cases.CASES)
def test_the_numbers_are_the_released_ones(case):
    assert list(differences(cases.run(case), RELEASED[case])) == []
