"""The fields of a spec that depend on whether the user has brought a fitted model."""

from lossgap.errors import InputError, listing
from lossgap.models.options import LearnerSpec, ModelOptions
from lossgap.questions.importance.methods import METHODS
from lossgap.spec import Spec
from lossgap.validation import one_of

LEARNER_METHODS = ["sobol"]
MODEL_METHODS = ["permutation", "sobol"]
"""First what the model relies on, and then what no other column could replace."""


def checked_spec(spec: Spec, has_model: bool, has_own_learner: bool) -> Spec:
    """The spec with its default methods. Refuse what needs a model, or cannot have one."""
    default = MODEL_METHODS if has_model else LEARNER_METHODS
    spec = spec.model_copy(update={"methods": spec.methods or default})
    if has_model:
        _refuse_fitting(spec, has_own_learner)
    elif spec.model_options != ModelOptions():
        raise InputError(
            "missing_field",
            "model: model_options describes a fitted model, but there is none. Send it.",
        )
    return spec


def check_target(spec: Spec, has_model: bool, has_baseline: bool) -> None:
    """Only what a fitted model's predictions alone can answer needs none."""
    is_asked = spec.explain or has_baseline or spec.between or spec.series
    if spec.target is None and not (has_model and is_asked):
        advice = " Without one, a model takes explain, baseline, between or series." * has_model
        raise InputError("missing_field", f"The field 'target' is required.{advice}")


def _refuse_fitting(spec: Spec, has_own_learner: bool) -> None:
    if has_own_learner or spec.learner != LearnerSpec():
        raise InputError(
            "conflicting_fields", "learner: a fitted model needs none. Leave out one of the two."
        )
    if spec.event is not None:
        raise InputError(
            "conflicting_fields", "event: a fitted model is scored on a number or on classes only."
        )
    if spec.select:
        raise InputError(
            "conflicting_fields",
            "select: it refits the model on fewer columns, and a fitted model is never refitted.",
        )
    for name in spec.methods:
        if METHODS[one_of(name, METHODS, "methods")].averages is None:
            learner = METHODS[name].learner
            need = f"looks inside our own {learner} learner" if learner else "refits the model"
            usable = [each for each, method in METHODS.items() if method.averages]
            raise InputError(
                "conflicting_fields",
                f"methods: {name} {need}, and a fitted model is never refitted. Choose from "
                f"{listing(usable)}; sobol estimates what loco does.",
            )
