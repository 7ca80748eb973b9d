"""The question of importance: its stages, its measurements, and the blocks that they make."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, product

from lossgap.engine.measurement import Fits
from lossgap.engine.samplers import SamplerStage
from lossgap.engine.scoring import take
from lossgap.engine.stage import Steps
from lossgap.inference.mixed import TestOutcome
from lossgap.inference.mixed.pairs import PairOutcome
from lossgap.models.losses import undefined_loss
from lossgap.numerics.arrays import Columns
from lossgap.questions.base import Question
from lossgap.questions.importance import warnings
from lossgap.questions.importance.alone import AloneStage
from lossgap.questions.importance.block import Block
from lossgap.questions.importance.comparisons import Comparer
from lossgap.questions.importance.contrasts import shown_contrasts
from lossgap.questions.importance.findings import Findings, suits_draws
from lossgap.questions.importance.labels import labelled
from lossgap.questions.importance.measurement import Importances
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.importance.projections import Projections, projected_methods
from lossgap.questions.importance.rest import RestMeasurement, has_rest
from lossgap.questions.importance.result import Rest
from lossgap.questions.importance.rivalry import Rivalry
from lossgap.questions.importance.scope import Scope
from lossgap.questions.importance.significance import SearchStage, TestStage
from lossgap.questions.importance.sizes import Sizes
from lossgap.questions.result import JobFacts

MethodAndCause = tuple[str, int]


class ImportanceQuestion(Question[JobFacts]):
    def __init__(self, scope: Scope, model_losses: Sequence[float | None] = ()) -> None:
        """`model_losses` has the loss of the caller's model on all rows at once, for each view."""
        self.scope, self._model_losses = scope, model_losses
        self.pairs: Mapping[int, Sequence[PairOutcome]] = {}
        """By cause, the pairs of columns that matter. Their question sets it."""

    def prepare(self) -> Steps[None]:
        self._tests = yield from TestStage.of_features(self.scope).by_item()
        yield from self._join_masked_columns()
        scope = self.scope
        drawing = [method for method in scope.methods if METHODS[method].uses_sampler]
        sets = scope.column_sets([*drawing, *projected_methods(scope)])
        self._samplers = yield from SamplerStage(scope.crossfit, sets).by_item()
        self._alone = yield from AloneStage(scope).by_item()

    def first_measurements(self) -> list[Importances | Projections]:
        return [*self._on_table.values(), *self._projections.values()]

    def later_measurements(self) -> list[Importances]:
        of_rivals = (each for rivalry in self._rivalries.values() for each in rivalry.measurements)
        return [*self._on_subsamples.values(), *of_rivals]

    def finish(self) -> Steps[None]:
        """The rest of each main block, which the verdicts define."""
        scope, measurements = self.scope, [*self._on_table.values(), *self._on_subsamples.values()]
        self._rests: dict[Block, RestMeasurement] = {}
        methods = [name for name in scope.methods if has_rest(scope, name)]
        if not all(each.is_taken for each in measurements):  # so its cost can only be forecast
            yield from take(
                [self._rest_of(*each, (0,)) for each in self._on_table if each[0] in methods]
            )
            return
        for block in self._blocks:
            if (
                block.name in methods
                and block.view == scope.crossfit.views[0]
                and block.rest_columns
            ):
                self._rests[block] = self._rest_of(block.name, block.cause, block.rest_columns)
        yield from take(list(self._rests.values()))
        tested = [(b.cause, it.columns) for b, it in self._rests.items() if b.test == "residual"]
        yield from self._test(tested)

    def answer(self, result: JobFacts) -> Mapping[str, object]:
        blocks = [block.result(self._rest(block)) for block in self._blocks]
        poor = {columns for block in self._blocks for columns in block.poorly_drawn}
        missed = [each for block in self._blocks for each in block.missed]
        found = warnings.after_fitting(self.scope, blocks, poor, missed)
        return {"methods": labelled(blocks), "warnings": [*result.warnings, *found]}

    @property
    def comparers(self) -> list[Comparer]:
        """For each block, what its comparisons are made from."""
        return [block.comparer for block in self._blocks]

    def fits(self, method: str, cause: int, on_subsamples: bool = False) -> Fits:
        """The models that a method scores, for other questions to share."""
        scope, scheme = self.scope, self.scope.scheme(method, on_subsamples)
        learner = scope.learners[method]
        return Fits(scope.crossfit, scheme, learner, cause, self._sampler_names, on_subsamples)

    def gaps(self, cause: int) -> dict[Columns, float]:
        """The first method's importances, up to a factor. All are zero until they are measured."""
        method = self.scope.methods[0]
        totals, scored = self._on_table[method, cause].totals_in(0), self.scope.scored(method)
        gaps = totals.gap.sum(axis=0).tolist() if totals else [0.0] * len(scored)
        return {each.columns: gap for each, gap in zip(scored, gaps, strict=True)}

    def _join_masked_columns(self) -> Steps[None]:
        """Make families of the columns that hide each other. Of two causes' groups that overlap,
        the first stands.
        """
        searches = yield from SearchStage(self.scope, self._tests).by_item()
        groups: dict[Columns, float] = {}
        for cause, search in searches.items():
            for columns, outcome, multiplicity in search.groups:
                if all(set(columns).isdisjoint(other) for other in groups):
                    groups[columns], self._tests[cause, columns] = multiplicity, outcome
        if any(search.has_related_columns for search in searches.values()):
            self.scope = self.scope.with_groups(groups)
        yield from self._test(list(product(self.scope.crossfit.causes, groups)))

    def _test(self, items: Sequence[tuple[int, Columns]]) -> Steps[None]:
        untested = [each for each in dict.fromkeys(items) if each not in self._tests]
        self._tests |= yield from TestStage(self.scope, untested).by_item()

    def _rest_of(self, method: str, cause: int, columns: Columns) -> RestMeasurement:
        return RestMeasurement(self.scope, self.fits(method, cause), method, columns)

    def _rest(self, block: Block) -> Rest | None:
        if (measurement := self._rests.get(block)) is None:
            return None
        test = self._tests[block.cause, measurement.columns] if block.test == "residual" else None
        return measurement.rest(block.agreement, test, self.scope.labels.columns)

    @cached_property
    def _sampler_names(self) -> dict[Columns, str]:
        return {columns: choice.sampler for columns, choice in self._samplers.items()}

    @cached_property
    def _on_table(self) -> dict[MethodAndCause, Importances]:
        return self._importances(on_subsamples=False)

    @cached_property
    def _on_subsamples(self) -> dict[MethodAndCause, Importances]:
        return self._importances(on_subsamples=True) if self.scope.crossfit.n_subsamples else {}

    @cached_property
    def _rivalries(self) -> dict[MethodAndCause, Rivalry]:
        return {
            (name, cause): Rivalry(self.scope, name, self.fits(name, cause))
            for name, cause in product(self.scope.rivals, self.scope.crossfit.causes)
        }

    def _importances(self, on_subsamples: bool) -> dict[MethodAndCause, Importances]:
        scope = self.scope
        return {
            (name, cause): Importances(
                self.fits(name, cause, on_subsamples), METHODS[name], scope.scored(name)
            )
            for name, cause in product(scope.methods, scope.crossfit.causes)
        }

    @cached_property
    def _projections(self) -> dict[str, Projections]:
        """By the learner's name."""
        methods = projected_methods(self.scope)
        sets, learners = self.scope.column_sets(methods), self.scope.learners
        return {learners[name].name: Projections(self.fits(name, 0), sets) for name in methods}

    @cached_property
    def _blocks(self) -> list[Block]:
        """A segment on which the loss is undefined has none."""
        crossfit, blocks = self.scope.crossfit, []
        for (at, view), (name, cause) in product(enumerate(crossfit.views), self._on_table):
            if (table := self._on_table[name, cause].totals_in(at)) is None:
                if view.segment is None:
                    raise undefined_loss(view.loss)
                continue
            reruns = self._on_subsamples.get((name, cause))
            subsamples = reruns.totals_in(at) if reruns else None
            rivalry = self._rivalries.get((name, cause))
            shifts = rivalry.shifts(at) if rivalry else None
            sizes = Sizes(crossfit, METHODS[name], view, table, subsamples, shifts)
            known = self._model_losses[at] if self._model_losses else None
            loss = table.model_loss if known is None else known
            findings = list(self._findings(name, cause))
            blocks.append(Block(self.scope, name, cause, view, sizes, loss, findings))
        return blocks

    def _findings(self, method: str, cause: int) -> Iterator[Findings]:
        scope, sample = self.scope, self.scope.crossfit.sample
        projections = self._projections.get(scope.learners[method].name)

        def outcome(*columns: int) -> TestOutcome:
            return self._tests.get((cause, columns)) or TestOutcome()

        for columns in (each.columns for each in scope.scored(method)):
            contrasts = (
                shown_contrasts(outcome(at), at, scope.labels, sample.outcome, scope.level)
                for at in columns
            )
            findings = Findings(
                outcome=outcome(*columns),
                sampler=self._samplers.get(columns),
                projection=projections.sums(columns) if projections else None,
                alone=self._alone.get((cause, columns)),
                rows_suit_draws=self._rows_suit_draws,
                stand_ins=tuple(each for at in columns for each in scope.stand_ins.get(at, ())),
                contrasts=list(chain.from_iterable(contrasts)),
            )
            yield findings.with_pairs(columns, self.pairs.get(cause, ()), scope)

    @cached_property
    def _rows_suit_draws(self) -> bool:
        return suits_draws(self.scope.crossfit.sample)
