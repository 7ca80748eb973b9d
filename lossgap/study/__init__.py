"""A spec, checked against a table and with its defaults filled in. Bad input is refused here."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from lossgap.data.sample import Sample
from lossgap.data.seeds import Seed
from lossgap.families import Family
from lossgap.fitted.base import AlreadyFitted, FittedModel, Wanted
from lossgap.io import Table
from lossgap.io.coding import Coding
from lossgap.learners.model import Model
from lossgap.learners.own_estimator import OwnEstimator
from lossgap.losses import LOSSES, Loss
from lossgap.methods import METHODS
from lossgap.numerics.arrays import Columns
from lossgap.spec import Spec, Test
from lossgap.study import fitted, settings
from lossgap.study.features import Feature, choose_features, family_features
from lossgap.study.outcome import Target, read_target
from lossgap.study.roles import Roles, assign_roles
from lossgap.study.rows import build_sample


@dataclass(frozen=True)
class Study:
    """Everything that decides a result."""

    spec: Spec
    """With every default filled in and every column under its exact name."""
    target: Target
    roles: Roles
    sample: Sample
    features: list[Feature]
    learners: dict[str, settings.NamedLearner]
    """By method. Until a stage has chosen, `auto` stands for one."""
    loss_name: str
    sha256: str
    codings: list[Coding]
    model: FittedModel | None = None
    """The caller's own, which every learner then answers with."""
    families: list[Family] = field(default_factory=list)
    """Empty until a stage has found them."""

    @property
    def loss(self) -> Loss[Any]:
        return LOSSES[type(self.sample.outcome)][self.loss_name]

    @property
    def names(self) -> list[str]:
        """The names of the sample's columns."""
        return [column.name for column in self.roles.model]

    @cached_property
    def family_features(self) -> list[Feature]:
        return family_features(self.families, self.features, self.names)

    def scored(self, method: str) -> list[Feature]:
        """The features, and then the families. A contrast that shares out credit needs none."""
        families = self.family_features if METHODS[method].contrast.is_identity else []
        return [*self.features, *(each for each in families if each not in self.features)]

    def column_sets(self, methods: Iterable[str]) -> list[Columns]:
        """The distinct sets of columns that any of these methods scores."""
        return list(dict.fromkeys(each.columns for m in methods for each in self.scored(m)))

    def test(self, method: str) -> Test:
        if self.spec.test != "auto":
            return self.spec.test
        if not self.has_interval:
            return "none"
        return "residual" if METHODS[method].is_conditional and not self.model else "interval"

    @property
    def has_interval(self) -> bool:
        return self.spec.interval.method != "none"

    def fitted_model(self) -> Model:
        """The caller's model, as one that predicts the sample's rows."""
        return self.learners[self.spec.methods[0]].learner.fit(self.sample, self.seed())

    def with_learner(self, chosen: settings.NamedLearner) -> "Study":
        """The study with this learner in place of `auto`."""
        learners = {m: chosen if each.name == "auto" else each for m, each in self.learners.items()}
        return replace(self, learners=learners)

    @property
    def causes(self) -> tuple[str | None, ...]:
        """The labels that go with `outcome.by_cause()`. Only competing risks have any."""
        return self.target.labels if self.target.task == "competing_risks" else (None,)

    def sample_for(self, cause_index: int) -> Sample:
        """The sample whose outcome is the cause at this position."""
        return self.sample.with_outcome(self.sample.outcome.by_cause()[cause_index])

    def seed(self, replicate: int = 0) -> Seed:
        """Replicate 0 is the whole table; the others are its subsamples."""
        return Seed((self.spec.seed, replicate))


def make_study(
    table: Table,
    spec: Spec,
    own_learner: OwnEstimator | None = None,
    model: FittedModel | None = None,
) -> Study:
    """Check the spec against the table, and against the estimator or model that the caller gave."""
    if model:
        fitted.check_spec(spec, own_learner is not None)
    learners = {} if model else settings.choose_learners(spec, own_learner)
    roles = assign_roles(
        table, spec, model, any(it.picks_columns for it in (model, own_learner) if it)
    )
    target = (
        fitted.read_target_for(model.signature, roles, spec) if model else read_target(roles, spec)
    )
    loss_name = settings.choose_loss(spec, target)
    loss = LOSSES[type(target.outcome)][loss_name]
    sample, codings = build_sample(roles, loss.prepare(target.outcome), spec)
    features = choose_features(table, roles, spec)
    for method in spec.methods:
        METHODS[method].contrast({f.name: f.columns for f in features}, sample.n_columns).check()
    for _, learner in learners.values():
        learner.check(sample.outcome)
    if model:
        bound = model.bind(codings, Wanted(target.labels, takes_labels=loss_name == "error_rate"))
        named = settings.NamedLearner("fitted", AlreadyFitted(format=model.format, model=bound))
        learners = dict.fromkeys(spec.methods, named)
    elif own_learner:
        y = replace(roles.target, values=roles.target.values[roles.rows])
        named = settings.NamedLearner(spec.learner.name, own_learner.for_sample(sample, codings, y))
        learners = dict.fromkeys(spec.methods, named)
    interval = (
        settings.fitted_interval(spec) if model else settings.choose_interval(spec, sample, loss)
    )
    resolved = spec.model_copy(
        update={
            **roles.as_spec_fields(),
            "task": target.task,
            "event_values": target.event_values,
            "methods": list(learners),
            "learner": spec.learner if model else settings.echo_learner(spec, learners),
            "loss": loss_name,
            "features": [each.name for each in features if not each.is_group],
            "groups": {each.name: each.members for each in features if each.is_group},
            "families": spec.interval.method != "none" if spec.families is None else spec.families,
            "interval": interval,
        }
    )
    study = Study(
        resolved, target, roles, sample, features, learners, loss_name, table.sha256, codings, model
    )
    if model:
        settings.check_size(resolved, sample, holds_out=False)
    else:
        settings.check_folds(resolved, sample, loss, study.seed())
    return study


__all__ = ["Feature", "Study", "make_study"]
