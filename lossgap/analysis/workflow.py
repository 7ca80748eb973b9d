"""The workflow of a job: what is settled first, which questions are asked, and in which rounds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from lossgap.analysis.contributions import rows_asked
from lossgap.analysis.gaps import gaps_asked
from lossgap.analysis.predictions import PredictionStage, ReadingStage
from lossgap.analysis.study import Study
from lossgap.engine.plan import Plan
from lossgap.engine.race import RaceStage
from lossgap.engine.scoring import take
from lossgap.engine.stage import Steps
from lossgap.questions.base import Question
from lossgap.questions.contributions.question import ContributionQuestion
from lossgap.questions.effects.question import EffectQuestion
from lossgap.questions.gaps.question import GapQuestion
from lossgap.questions.importance.family_stages import find_families
from lossgap.questions.importance.question import ImportanceQuestion
from lossgap.questions.interactions.question import InteractionQuestion
from lossgap.questions.selection.question import SelectionQuestion


def questions_of(study: Study, importance: ImportanceQuestion) -> list[Question[Any]]:
    """The table of questions. Each is given what it needs, and may build on those before it."""
    scope, spec = importance.scope, study.spec
    learner = scope.learners[scope.methods[0]].learner
    questions: list[Question[Any]] = [
        importance,
        EffectQuestion(importance, spec.effects or 0),
        InteractionQuestion(importance, spec.interactions or 0),
        SelectionQuestion(scope.crossfit, learner, scope.labels.columns, spec.select),
        GapQuestion(gaps_asked(study, scope)),
        ContributionQuestion(importance, rows_asked(study), has_outcome=spec.target is not None),
    ]
    return [each for each in questions if spec.target is not None or not each.needs_outcome]


class Finished(NamedTuple):
    """A job whose stages have all ended."""

    study: Study
    importance: ImportanceQuestion
    questions: list[Question[Any]]


@dataclass(frozen=True)
class Analysis:
    """A study as a workflow for the engine."""

    study: Study

    def stages(self) -> Steps[Finished]:
        study, crossfit = self.study, self.study.crossfit
        is_open = any(learner.name == "auto" for learner in study.learners.values())
        race = RaceStage(crossfit.sample, crossfit.fitted_loss, crossfit.seed(), is_open)
        winner = yield from race.request()
        scope = yield from find_families(study.scope.with_winner(winner))
        yield from ReadingStage(study).by_item()
        predicted = yield from PredictionStage(study).by_item()

        importance = ImportanceQuestion(scope, predicted.get("loss", []))
        questions = questions_of(study, importance)
        for question in questions:
            yield from question.prepare()
        first = [each for question in questions for each in question.first_measurements()]
        if any(question.waits_for_first_round for question in questions):
            yield from take(first)
            first = []
        later = [each for question in questions for each in question.later_measurements()]
        yield from take([*first, *later])
        for question in questions:
            yield from question.finish()
        return Finished(study, importance, questions)

    @property
    def loading_seconds(self) -> float:
        """A rough time to read the table."""
        rows, columns = self.study.sample.x.shape
        return float(columns * (3e-4 + 3e-8 * rows))


JobPlan = Plan[Finished]
