"""A method is one file and one line."""

import shutil
from pathlib import Path

import pytest

import lossgap
from tests.harness import Stack
from tests.helpers import TINY_JOB, csv_of, linear_table

FILE = """
from lossgap.engine.folds.fold import Draws
from lossgap.questions.importance.methods.base import Method

def restrict(fold, columns):
    yield Draws(fold.predict_with(columns, -fold.test.x[None, :, columns]))

METHOD = Method(restrict, "What if its sign flips?", size="flipping it raises the error by {size}")
"""
LINE = 'from lossgap.questions.importance.methods import flip; METHODS["flip"] = flip.METHOD\n'


@pytest.mark.slow
def test_a_toy_method_is_in_capabilities_a_job_the_table_and_the_report(tmp_path):
    methods = tmp_path / "first" / "lossgap" / "questions" / "importance" / "methods"
    shutil.copytree(Path(lossgap.__file__).parent, methods.parents[2])
    (methods / "flip.py").write_text(FILE)
    with (methods / "__init__.py").open("a") as table:
        table.write(LINE)

    with Stack(tmp_path, workers=1) as stack:
        listed = stack.up().http.get("/v1/capabilities").json()["methods"]
        assert listed[-1]["question"] == "What if its sign flips?"
        job = stack.run(csv_of(linear_table(2000)), **TINY_JOB | {"methods": "flip"})
        first = job["result"]["methods"][0]["importances"][0]
        assert (first["feature"], first["estimate"]) == ("a", pytest.approx(16, rel=0.1))
        assert first["lower"] < first["estimate"] < first["upper"]
        assert "flip,,a," in stack.http.get(f"/v1/jobs/{job['id']}/result.csv").text
        assert "flipping it raises the error" in stack.http.get(f"/v1/jobs/{job['id']}/report").text
