"""The library's one function."""

from collections.abc import Callable
from typing import Any

from lossgap.learners.estimator import OwnEstimator
from lossgap.plan import Output, Plan, plan_for
from lossgap.result import Result
from lossgap.spec import Spec
from lossgap.strict import parse


def importance(data: object, target: str, **spec: Any) -> Result:
    """Which columns of `data` matter for `target`, and how sure that is.

    `data` is a path, a pandas or polars frame, or a mapping of columns. The other arguments are
    the fields of a job's spec, and `learner` may also be a scikit-learn estimator. The numbers
    equal the service's. Bad input raises `InputError`.
    """
    own_learner = None
    if hasattr(estimator := spec.get("learner"), "fit"):
        own_learner, spec["learner"] = OwnEstimator(estimator=estimator), type(estimator).__name__
    plan = plan_for(data, parse(Spec, {"target": target, **spec}), own_learner)
    return Result.model_validate(run_in_turn(plan)["result"])


def run_in_turn(plan: Plan, show: Callable[[int, int], None] = lambda done, total: None) -> Output:
    """Run every unit in this process, and return the last one's output."""
    outputs: list[Output] = []
    for unit in range(plan.units):
        outputs.append(plan.run(unit, outputs))
        show(len(outputs), plan.units)
    return outputs[-1]
