"""The study: a spec that has been checked against a table."""

from dataclasses import dataclass, replace
from functools import cached_property

from lossgap.analysis.study.losses import Losses
from lossgap.analysis.study.whole import WholeTable
from lossgap.answer import DataWarning
from lossgap.engine.crossfit import CrossFit
from lossgap.models.fitted.base import FittedModel, Wanted
from lossgap.models.fitted.readings import make_trial
from lossgap.models.fitted.readings.evidence import Trial
from lossgap.models.learners import NamedLearner
from lossgap.models.learners.model import Model
from lossgap.questions.base import Labels
from lossgap.questions.gaps.sets import Sets
from lossgap.questions.importance.features import Feature
from lossgap.questions.importance.scope import Scope
from lossgap.spec import Spec
from lossgap.tables.io.coding import Coding
from lossgap.tables.roles import Roles
from lossgap.tables.sample import Sample
from lossgap.tables.target import Target


@dataclass(frozen=True)
class Study:
    """Everything that decides a result."""

    spec: Spec
    """With every default filled in and every column under its exact name."""
    target: Target
    roles: Roles
    sample: Sample
    features: list[Feature]
    learners: dict[str, NamedLearner]
    """By method. Until a stage has chosen, `auto` stands for one."""
    losses: Losses
    segments: tuple[str, ...]
    """The labels that go with `sample.segment`."""
    sha256: str
    reading_warnings: tuple[DataWarning, ...]
    codings: list[Coding]
    model: FittedModel | None = None
    """The caller's own, which every learner then answers with."""
    notes: tuple[DataWarning, ...] = ()
    """On the sample, and on the copies of rows that are kept together."""
    sets: Sets | None = None
    """The rows to compare, if gaps are asked for."""
    joint: "Study | None" = None
    """The study of the sets' rows, if those are others. With a baseline it has both tables', and
    gives them one coding and model."""
    baseline_sha256: str | None = None
    whole: WholeTable | None = None
    """To explain every row, where the study has only some."""

    @property
    def names(self) -> list[str]:
        """The names of the sample's columns."""
        return [column.name for column in self.roles.model]

    @cached_property
    def crossfit(self) -> CrossFit:
        return CrossFit(self.sample, self.losses, self.spec)

    @cached_property
    def scope(self) -> Scope:
        """That of its importances, before the race and the search for families."""
        labels = Labels(self.roles.target.name, self.target, self.codings, self.segments)
        return Scope(self.crossfit, labels, self.spec, self.features, self.learners, self.model)

    @property
    def trial(self) -> Trial:
        """The caller's model on some of the rows, on which to try other readings of it."""
        assert self.model
        sets = self.sets if self.baseline_sha256 else None
        if self.joint and sets and sets.is_enough(sets.versus, need_outcome=True):
            # A fault in the table is what the job is to find, and must not pass for a misreading.
            rows = self.joint.sample.take(sets.rows(sets.versus, need_outcome=True))
            return replace(self.joint, sample=rows).trial
        return make_trial(self.model, self.codings, self.wanted, self.sample, self.target.unit)

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.target.labels, takes_labels=set(self.losses) == {"error_rate"})

    def fitted_model(self) -> Model:
        """The caller's model, as one that predicts the sample's rows."""
        return next(iter(self.learners.values())).learner.fit(self.sample, self.crossfit.seed())
