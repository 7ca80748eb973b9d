"""Check a spec against a table, and fill in its defaults. Bad input is refused here."""

from dataclasses import dataclass, replace

from lossgap.learners import Learner
from lossgap.losses import LOSSES, Loss
from lossgap.sample import Columns, Sample
from lossgap.seeds import Seed
from lossgap.spec import Spec, Task
from lossgap.study.features import FeatureSet, feature_sets, shapley_players
from lossgap.study.outcome import read_outcome
from lossgap.study.roles import Roles, assign_roles
from lossgap.study.rows import build_sample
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
    labels: tuple[str, ...]
    """Of the classes, or of the values that are events."""
    sets: list[FeatureSet]
    players: list[Columns]
    """Empty unless the method shapley is asked for."""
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

    @property
    def causes(self) -> dict[int, str | None]:
        """Each has a table of its own. Other tasks than competing risks have one, unnamed."""
        return dict(enumerate(self.labels if self.task == "competing_risks" else [None], 1))

    def seed(self, replicate: int = 0) -> Seed:
        """Replicate 0 is the whole table; the others are its subsamples."""
        return Seed((self.spec.seed, replicate))


def make_study(table: Table, spec: Spec, own_learner: Learner | None = None) -> Study:
    """`own_learner` is a library caller's estimator, which no spec can name."""
    learners = choose_learners(spec, own_learner)
    roles = assign_roles(table, spec)
    outcome = read_outcome(roles, spec)
    task, loss = outcome.task, choose_loss(spec, outcome.task)
    sample = build_sample(roles, outcome, spec)
    sample = replace(sample, horizons=LOSSES[task][loss].horizons(sample))
    sets = feature_sets(table, roles, spec)
    players = shapley_players(sets, sample.n_columns) if "shapley" in learners else []
    for _, learner in learners.values():
        learner.check(sample)
    resolved = spec.model_copy(
        update={
            **roles.as_spec_fields(),
            "task": task,
            "event_values": outcome.event_values,
            "methods": list(learners),
            "learner": echo_learner(spec, learners),
            "loss": loss,
            "features": [each.name for each in sets if not each.is_group],
            "groups": {each.name: each.members for each in sets if each.is_group},
            "interval": choose_interval(spec, sample, LOSSES[task][loss]),
        }
    )
    study = Study(
        resolved, task, roles, sample, outcome.labels, sets, players, learners, loss, table.sha256
    )
    check_folds(resolved, sample, study.loss, study.seed())
    return study


__all__ = ["FeatureSet", "Study", "make_study"]
