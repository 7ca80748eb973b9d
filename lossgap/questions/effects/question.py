"""The question of effects: which columns get a curve, on which models, and the directions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lossgap.engine.folds.schemes import HeldOut, NoFit
from lossgap.engine.measurement import Fits
from lossgap.engine.stage import Steps
from lossgap.questions.base import Question
from lossgap.questions.effects.curves import Curves
from lossgap.questions.effects.misses import Misses, can_miss
from lossgap.questions.effects.result import Effect
from lossgap.questions.effects.stages import GridStage, LocalEffects
from lossgap.questions.importance.question import ImportanceQuestion
from lossgap.questions.importance.result import Importance, ImportanceAnswers, MethodResult
from lossgap.questions.importance.scope import Scope

MOST_FITTED_ROWS, FITTED_GROUPS = 5000, 50
NEXT_IN_FAMILY = 0.1  # a member's claim to a curve, over that of the member before it


class EffectQuestion(Question[ImportanceAnswers]):
    """Every scored column gets a direction, and the leading ones a curve with a band.

    They are those of the models that the first method scores.
    """

    def __init__(self, importance: ImportanceQuestion, n_curves: int) -> None:
        self._importance, self._n_curves = importance, n_curves
        self._crossfit = importance.scope.crossfit
        features = self._scope.features if n_curves else []
        self._columns = sorted({column for each in features for column in each.columns})
        # In a wide table, only the leading columns are worth their bands' cost.
        self.waits_for_first_round = len(self._columns) > 2 * n_curves

    @property
    def _scope(self) -> Scope:
        """Its families change while importance prepares."""
        return self._importance.scope

    def prepare(self) -> Steps[None]:
        is_held_out = isinstance(self._fits(0).scheme, HeldOut)
        grids = yield from GridStage(self._crossfit, self._columns, is_held_out).by_item()
        self._grids = {column: grid for column, grid in grids.items() if grid}

    def first_measurements(self) -> Sequence[LocalEffects]:
        by_group = bool(self._scope.model) and not self.waits_for_first_round
        self._on_table = [
            LocalEffects(self._fits(cause), self._columns, self._grids, by_group)
            for cause in self._crossfit.causes
        ]
        return self._on_table

    def later_measurements(self) -> Sequence[LocalEffects | Misses]:
        """Bands come from a learner's subsamples, and from the groups of a fitted model's rows."""
        is_fitted = bool(self._scope.model)
        self._misses: dict[int, Misses] = {}
        if is_fitted and not self.waits_for_first_round:
            self._for_bands = self._on_table
            return []
        self._for_bands = [
            LocalEffects(
                self._fits(cause, on_subsamples=not is_fitted),
                self._banded(cause),
                self._grids,
                by_group=is_fitted,
            )
            for cause in self._crossfit.causes
        ]
        for cause, fits in enumerate(each.fits for each in self._for_bands):
            if self._columns and can_miss(fits):
                by_gap = self._by_gap(cause)
                self._misses[cause] = Misses(fits, self._banded(cause), self._grids, by_gap)
        return [*self._for_bands, *self._misses.values()]

    def answer(self, result: ImportanceAnswers) -> Mapping[str, object]:
        scope, effects, methods = self._scope, list[Effect](), result.methods
        family_of = {at: each.name for each in scope.family_features for at in each.columns}
        for cause, label in enumerate(scope.labels.causes):
            measured = self._on_table[cause], self._for_bands[cause], self._misses.get(cause)
            curves = Curves(*measured, scope.labels)
            for column in self._leading(cause):
                effects += curves.effects(column, family_of.get(column))
            directions = {scope.labels.columns[at]: curves.direction(at) for at in self._grids}
            methods = [
                _with_directions(block, directions)
                if (block.cause, block.segment) == (label, None)
                else block
                for block in methods
            ]
        return {"effects": effects, "methods": methods}

    def _fits(self, cause: int, on_subsamples: bool = False) -> Fits:
        fits = self._importance.fits(self._scope.methods[0], cause, on_subsamples)
        if not (model := self._scope.model):
            return fits
        scheme = NoFit(1, most_groups=FITTED_GROUPS, seconds_per_row=model.seconds_per_row)
        return replace(fits, scheme=scheme, most_rows=MOST_FITTED_ROWS)

    def _banded(self, cause: int) -> list[int]:
        return self._leading(cause) if self.waits_for_first_round else self._columns

    def _by_gap(self, cause: int) -> list[int]:
        """All columns, from the most important on, as far as that is known yet."""
        gaps = self._importance.gaps(cause)
        return sorted(range(self._crossfit.sample.n_columns), key=lambda at: -gaps.get((at,), 0))

    def _leading(self, cause: int) -> list[int]:
        """The columns that get a curve, in the order of their drivers."""
        gaps, claims = self._importance.gaps(cause), dict[int, float]()
        for columns in sorted(gaps, key=lambda each: -gaps[each]):
            members = sorted(columns, key=lambda at: -gaps.get((at,), 0))
            for place, at in enumerate(members):
                claim = max(gaps[columns], 0) * NEXT_IN_FAMILY**place
                claims[at] = max(claim, claims.get(at, 0))
        usable = set(self._grids or self._columns)  # a forecast has no grids yet
        strongest = sorted(usable & claims.keys(), key=lambda at: (-claims[at], at))
        return [at for at in claims if at in strongest[: self._n_curves]]


def _with_directions(block: MethodResult, directions: Mapping[str, object]) -> MethodResult:
    def directed(row: Importance) -> Importance:
        direction = directions.get(row.columns[0]) if len(row.columns) == 1 else None
        return row.model_copy(update={"direction": direction})

    lists = {name: list(map(directed, getattr(block, name))) for name in ("importances", "drivers")}
    return block.model_copy(update=lists)
