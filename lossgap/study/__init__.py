"""Check a spec against a table, and fill in its defaults. Bad input is refused here."""

from dataclasses import dataclass

from lossgap.learners import Learner
from lossgap.losses import LOSSES, Loss
from lossgap.sample import Sample
from lossgap.seeds import Seed
from lossgap.spec import Spec, Task
from lossgap.study.features import FeatureSet, feature_sets
from lossgap.study.roles import Roles, assign_roles
from lossgap.study.rows import build_sample, decide_task
from lossgap.study.settings import (
    NamedLearner,
    check_folds,
    choose_interval,
    choose_learners,
    choose_loss,
    echo_learner,
)
from lossgap.table import Table


@dataclass(frozen=True)
class Study:
    spec: Spec
    """With every default filled in and every column under its exact name."""
    task: Task
    roles: Roles
    sample: Sample
    classes: tuple[str, ...]
    sets: list[FeatureSet]
    learners: dict[str, NamedLearner]
    """By method."""
    loss_name: str
    sha256: str

    @property
    def loss(self) -> Loss:
        return LOSSES[self.task][self.loss_name]

    @property
    def names(self) -> list[str]:
        """Of the sample's columns."""
        return [column.name for column in self.roles.model]

    def seed(self, replicate: int = 0) -> Seed:
        """Replicate 0 is the whole table; the others are its subsamples."""
        return Seed((self.spec.seed, replicate))


def make_study(table: Table, spec: Spec, own_learner: Learner | None = None) -> Study:
    """`own_learner` is a library caller's estimator, which no spec can name."""
    learners = choose_learners(spec, own_learner)
    roles = assign_roles(table, spec)
    task = decide_task(roles, spec)
    sample, classes = build_sample(roles, task)
    sets = feature_sets(table, roles, spec)
    for _, learner in learners.values():
        learner.check(sample)
    loss = choose_loss(spec, task)
    resolved = spec.model_copy(
        update={
            **roles.as_spec_fields(),
            "task": task,
            "methods": list(learners),
            "learner": echo_learner(spec, learners),
            "loss": loss,
            "features": [each.name for each in sets if not each.is_group],
            "groups": {each.name: each.members for each in sets if each.is_group},
            "interval": choose_interval(spec, sample, LOSSES[task][loss]),
        }
    )
    study = Study(resolved, task, roles, sample, classes, sets, learners, loss, table.sha256)
    check_folds(resolved, sample, study.loss, study.seed())
    return study


__all__ = ["FeatureSet", "Study", "make_study"]
