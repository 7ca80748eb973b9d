"""The stages of an analysis, in order."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any

from lossgap.engine.stage import Stage
from lossgap.engine.stages.families import FamilyStage, RedundancyStage
from lossgap.engine.stages.features import AloneStage, ByCause, ResidualTestStage
from lossgap.engine.stages.fitted import FittedScoringStage
from lossgap.engine.stages.learners import LearnerStage, best_learner
from lossgap.engine.stages.predictions import PredictionStage
from lossgap.engine.stages.projections import Projections, ProjectionStage, pool_folds
from lossgap.engine.stages.samplers import SamplerStage
from lossgap.engine.stages.scoring import Scores, ScoringStage
from lossgap.inference.residual import ResidualTest
from lossgap.numerics.arrays import Columns
from lossgap.samplers.selection import SamplerChoice
from lossgap.study import Study


@dataclass(frozen=True)
class StageOutputs:
    """All that the result is made from."""

    study: Study
    """With its learner chosen and its families found."""
    samplers: dict[Columns, SamplerChoice]
    tests: dict[ByCause, ResidualTest]
    alone: dict[ByCause, float | None]
    projections: Projections
    scores: Scores


def workflow(study: Study) -> Generator[Stage[Any, Any], Any, StageOutputs]:
    """Yield each stage, and be sent its output. It is replayed often, so it does no work itself.

    A stage that the spec does not call for has no tasks.
    """
    losses = yield from LearnerStage(study).by_item()
    study = study.with_learner(best_learner(losses.values()))
    explained = yield from RedundancyStage(study).by_item()
    families = yield from FamilyStage(study, explained).by_item()
    study = replace(study, families=families.get("all", []))

    predicted = yield from PredictionStage(study).by_item()
    samplers = yield from SamplerStage(study).by_item()
    names = {columns: choice.sampler for columns, choice in samplers.items()}
    tests = yield from ResidualTestStage(study).by_item()
    alone = yield from AloneStage(study).by_item()
    projections = yield from ProjectionStage(study, names).by_item()
    if study.model:
        scores = yield from FittedScoringStage(study, names, predicted.get("loss")).request()
    else:
        scores = yield from ScoringStage(study, names).request()
    return StageOutputs(study, samplers, tests, alone, pool_folds(projections), scores)
