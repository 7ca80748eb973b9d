"""The library's one function."""

from typing import Any

from lossgap.learners.estimator import OwnEstimator
from lossgap.plan import Output, Plan
from lossgap.result import Result
from lossgap.spec import Spec
from lossgap.strict import parse
from lossgap.study import make_study
from lossgap.table import read_table


def importance(data: object, target: str, **spec: Any) -> Result:
    """Which columns of `data` matter for `target`, and how sure that is.

    `data` is a path, a pandas or polars frame, or a mapping of columns. The other arguments are
    the fields of a job's spec, and `learner` may also be a scikit-learn estimator. The numbers
    equal the service's. Bad input raises `InputError`.
    """
    own_learner = None
    if hasattr(estimator := spec.get("learner"), "fit"):
        own_learner, spec["learner"] = OwnEstimator(estimator=estimator), type(estimator).__name__
    asked = parse(Spec, {"target": target, **spec})
    plan = Plan(make_study(read_table(data, asked.read), asked, own_learner))
    outputs: list[Output] = []
    for unit in range(plan.units):
        outputs.append(plan.run(unit, outputs))
    return Result.model_validate(outputs[-1]["result"])
