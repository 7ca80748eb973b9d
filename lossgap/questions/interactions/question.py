"""The question of pairs: the stage that searches for them, and their verdicts."""

from collections.abc import Mapping
from dataclasses import replace

from lossgap.answer import Estimate
from lossgap.engine.stage import ItemStage, Steps, Values
from lossgap.inference.mixed.contrasts import contrast_scale
from lossgap.inference.mixed.pairs import PairOutcome, PairSearch
from lossgap.inference.mixed.pairs_model import Additive
from lossgap.inference.mixed.pairs_shape import shapes
from lossgap.numerics.records import Record
from lossgap.numerics.timings import rough_seconds
from lossgap.questions.base import Question
from lossgap.questions.importance.block import LEAST_SKILL
from lossgap.questions.importance.question import ImportanceQuestion
from lossgap.questions.importance.result import ImportanceAnswers
from lossgap.questions.importance.scope import Scope
from lossgap.questions.importance.significance import rows_for_tests
from lossgap.questions.interactions.joint import joint_effect
from lossgap.questions.interactions.own_score import OwnScore, most_predictions
from lossgap.questions.interactions.result import Interaction, JointEffect
from lossgap.tables.design.screening import design_cells
from lossgap.tables.splits import at_most

MOST_ROWS, MOST_ROWS_TO_PREDICT = 20_000, 2500  # limits of time; a score has no noise


class Found(Record):
    outcome: PairOutcome
    joint: JointEffect | None
    """Only a pair that matters has one."""


class PairStage(ItemStage[int, list[Found]]):
    """For each cause, the pairs that matter and then the likeliest others."""

    name, part_type = "pairs", Values[list[Found]]

    def __init__(self, scope: Scope, count: int) -> None:
        self._scope, self._count, sample = scope, count, scope.crossfit.sample
        most_rows = MOST_ROWS_TO_PREDICT if scope.model else MOST_ROWS
        self._n_rows = min(rows_for_tests(sample), most_rows)
        causes = scope.crossfit.causes if count and sample.n_columns > 1 else []
        cells = design_cells(sample, self._n_rows) * sample.outcome.n_free_outputs
        seconds = rough_seconds("pairs", cells, sample.n_columns)
        predictions = 0
        if scope.model and causes:
            predictions = most_predictions(self._n_rows, sample.n_columns, count)
            seconds += predictions * scope.model.seconds_per_row
        super().__init__(causes, seconds)
        self.cost = self.cost._replace(predictions=predictions)

    def compute(self, item: int) -> list[Found]:
        scope, crossfit = self._scope, self._scope.crossfit
        seed, families = crossfit.seed().at("pairs"), [each.columns for each in scope.families]
        rows = at_most(crossfit.rows(item).net_of_offset(), self._n_rows, seed)
        if scope.model:
            own = OwnScore(scope, rows, self._count, seed.at("probes"))
            additive, scale = Additive(own.sample, None), own.scale
        else:
            additive = Additive(rows, crossfit.loss.quantile)
            scale = contrast_scale(additive.likelihood)
        search = PairSearch(additive, families, scope.level, scope.options.relevance, seed)
        search = replace(search, confirmed=own.confirmed) if scope.model else search
        pairs = search.best(self._count)
        mattering = [each.columns for each in pairs if search.matters(each)]
        joints = {
            pair: joint_effect(shape, scale, rows, scope.labels)
            for pair, shape in zip(mattering, shapes(additive, mattering, families), strict=True)
        }
        return [Found(outcome=each, joint=joints.get(each.columns)) for each in pairs]


class InteractionQuestion(Question[ImportanceAnswers]):
    """All columns are searched, and a pair is reported if either of its columns is scored."""

    def __init__(self, importance: ImportanceQuestion, count: int) -> None:
        self._importance, self._count = importance, count

    def prepare(self) -> Steps[None]:
        scope = self._importance.scope
        self._found = yield from PairStage(scope, self._count).by_item()
        if not scope.model:  # whose pairs tell of the model, and not of the outcome
            self._importance.pairs = {
                cause: [each.outcome for each in found if each.joint]
                for cause, found in self._found.items()
            }

    def answer(self, result: ImportanceAnswers) -> Mapping[str, object]:
        scope, pairs = self._importance.scope, list[Interaction]()
        scored = {column for each in scope.features for column in each.columns}
        for cause, found in self._found.items():
            label = scope.labels.causes[cause]
            skill = next(it.model.skill for it in result.main_blocks if it.cause == label)
            is_bounded = bool(scope.model) or (skill or 0) >= LEAST_SKILL
            shown = [each for each in found if not scored.isdisjoint(each.outcome.columns)]
            pairs += [self._interaction(each, label, is_bounded) for each in shown[: self._count]]
        return {"interactions": pairs}

    def _interaction(self, found: Found, cause: str | None, is_bounded: bool) -> Interaction:
        """As for a column, a model with no skill calls nothing negligible."""
        scope, pair = self._importance.scope, found.outcome
        upper = pair.upper if is_bounded else max(pair.upper, scope.options.relevance)
        is_small = upper < scope.options.relevance
        return Interaction(
            features=[scope.labels.columns[at] for at in pair.columns],
            cause=cause,
            scaled=Estimate(estimate=pair.size, lower=pair.lower, upper=upper, scale="root"),
            p_value=pair.p_value,
            p_adjusted=pair.p_adjusted,
            verdict="matters" if found.joint else "negligible" if is_small else "unclear",
            joint=found.joint,
        )
