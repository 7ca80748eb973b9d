import inspect
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

from lossgap import InputError, Result, importance
from lossgap.spec import Spec
from tests.helpers import (
    csv_of,
    linear_table,
    messy_table,
    quick,
)


def test_every_kind_of_source_gives_the_same_numbers(tmp_path):
    table = messy_table(classes=2)
    (tmp_path / "t.csv").write_bytes(csv_of(table))
    frame = pd.DataFrame(table)
    sources = [
        tmp_path / "t.csv",
        str(tmp_path / "t.csv"),
        pl.DataFrame(table),
        frame,
        frame.astype({"town": "category"}),
    ]
    assert [quick(source).methods for source in sources] == [quick(table).methods] * 5


def test_the_seed_matters():
    assert quick(linear_table(), seed=1).methods != quick(linear_table()).methods


def test_the_keywords_are_the_fields_of_the_spec():
    assert set(inspect.signature(importance).parameters) == {"data", "workers", *Spec.model_fields}
    with pytest.raises(InputError, match="Did you mean 'folds'"):
        quick(linear_table(), fold=3)
    with pytest.raises(InputError, match="workers"):
        quick(linear_table(), workers=0)


@pytest.mark.slow
def test_a_script_without_a_guard_may_use_several_processes(tmp_path):
    script = """
import sys, lossgap, psutil
from lossgap.engine import runner
from lossgap.examples import hooker_mentch
from sklearn.linear_model import Ridge

class Spy(Ridge):
    def fit(self, x, y):
        open(f"{psutil.Process().pid}.pid", "w")
        return super().fit(x, y)

runner.WORTH_PROCESSES = 0
spec = {"learner": Spy(), "features": ["x1", "x3"], "interval": {"subsamples": 4}, "effects": 1}
results = [lossgap.importance(hooker_mentch(200), "y", workers=n, **spec) for n in (2, 1)]
assert results[0] == results[1] and results[0].compare("x1", "x3") == results[1].compare("x1", "x3")
"""
    (tmp_path / "script.py").write_text(script)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("*.pid"))) > 1


def test_a_result_from_json_says_where_to_compare():
    result = quick(linear_table(), interval={"subsamples": 2})
    with pytest.raises(InputError, match=r"Client\.compare"):
        Result.model_validate_json(result.model_dump_json()).compare("a", "b")
