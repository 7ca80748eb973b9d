"""The question of contributions: shares and profiles in any job, and every row's if asked."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

from lossgap.answer import DataWarning, Estimate
from lossgap.engine.folds.schemes import NoFit, OutOfBag
from lossgap.engine.measurement import Fits, Measurement
from lossgap.engine.stage import Steps
from lossgap.questions.base import Question
from lossgap.questions.contributions.players import players_of
from lossgap.questions.contributions.result import DriverContribution, Explanation, Profile
from lossgap.questions.contributions.shares import FEWEST_ROWS, Shares, rows_to_explain
from lossgap.questions.contributions.stage import Asked, RowStage
from lossgap.questions.importance.question import ImportanceQuestion
from lossgap.questions.importance.result import Importance, ImportanceAnswers, MethodResult
from lossgap.questions.importance.scope import Scope

MOST_PROFILES, FITTED_GROUPS = 6, 50

MethodAndCause = tuple[str, int]


class ContributionQuestion(Question[ImportanceAnswers]):
    """Shares are measured on each method's own fits. Without a target there are only profiles."""

    needs_outcome = False

    def __init__(
        self, importance: ImportanceQuestion, asked: Asked | None, has_outcome: bool
    ) -> None:
        self._importance, self._asked, self._has_outcome = importance, asked, has_outcome

    @property
    def _scope(self) -> Scope:
        """Its families change while importance prepares."""
        return self._importance.scope

    def first_measurements(self) -> list[Measurement[Any]]:
        self._on_table = self._measurements(on_subsamples=False)
        return list(dict.fromkeys(self._on_table.values()))

    def later_measurements(self) -> list[Measurement[Any]]:
        has_any = self._scope.crossfit.n_subsamples
        self._on_subsamples = self._measurements(on_subsamples=True) if has_any else {}
        return list(dict.fromkeys(self._on_subsamples.values()))

    def finish(self) -> Steps[None]:
        if self._asked:
            self._stage = RowStage(self._scope, self._asked)
            self._written = yield from self._stage.request()

    def answer(self, result: ImportanceAnswers) -> Mapping[str, object]:
        main = result.main_blocks
        methods = [self._with_shares(it) if it in main else it for it in result.methods]
        profiles = list(islice(self._profiles(methods[0] if methods else None), MOST_PROFILES))
        found: dict[str, object] = {"methods": methods, "profiles": profiles}
        if self._asked:
            found["explanation"] = self._explanation()
        if self._asked and not self._written.is_exact:
            note = DataWarning(
                code="sampled_contributions",
                message="The model is neither additive nor made of trees that we can read, so "
                "contributions are sampled. They add up, but their split has some error.",
                handled=True,
            )
            found["warnings"] = [*result.warnings, note]
        return found

    def _measurements(self, on_subsamples: bool) -> dict[MethodAndCause, Shares]:
        """Methods with the same fits and players share one. Trees out of bag are no one model."""
        scope, found, alike = self._scope, {}, dict[object, Shares]()
        is_wanted = scope.crossfit.has_interval or self._asked
        for method, cause in product(scope.methods if is_wanted else [], scope.crossfit.causes):
            fits = self._fits(method, cause, on_subsamples)
            if not isinstance(fits.scheme, OutOfBag):
                key = (fits.identity, *players_of(scope, method))
                found[method, cause] = alike.setdefault(
                    key, Shares(fits, scope, method, self._has_outcome)
                )
        return found

    def _fits(self, method: str, cause: int, on_subsamples: bool) -> Fits:
        scope = self._scope
        if not scope.model:
            return self._importance.fits(method, cause, on_subsamples)
        scheme = NoFit(1, most_groups=FITTED_GROUPS, seconds_per_row=scope.model.seconds_per_row)
        fits = Fits(scope.crossfit, scheme, scope.learners[method], cause)
        return replace(
            fits, most_rows=rows_to_explain(scope, method) if self._has_outcome else FEWEST_ROWS
        )

    def _with_shares(self, block: MethodResult) -> MethodResult:
        key = block.method, self._scope.labels.causes.index(block.cause)
        measured, skill = self._on_table.get(key), block.model.skill
        if measured is None or skill is None or not measured.totals:
            return block
        records = measured.estimates(self._on_subsamples.get(key), skill).records(self._scope.level)
        shares: dict[str, Estimate] = dict(zip(measured.players, records, strict=True))

        def shared(rows: list[Importance]) -> list[Importance]:
            return [row.model_copy(update={"share": shares.get(row.feature)}) for row in rows]

        lists = {name: shared(getattr(block, name)) for name in ("importances", "drivers")}
        return block.model_copy(update=lists)

    def _profiles(self, block: MethodResult | None) -> Iterator[Profile]:
        """In order of share, and only of drivers whose share is no mere chance."""
        measured = self._on_table.get((self._scope.methods[0], 0))
        if measured is None or not measured.totals:
            return
        sizes = measured.profiler.spreads(measured.totals)
        if block:
            sizes = {
                row.feature: row.share.estimate or 0
                for row in block.drivers
                if row.share and (row.verdict in ("matters", None) or (row.share.lower or 0) > 0)
            }
        for name in sorted(sizes, key=lambda each: -sizes[each]):
            if profile := measured.profiler.profile(measured.totals, name):
                yield profile

    def _explanation(self) -> Explanation:
        stage, written, names = self._stage, self._written, self._scope.labels.columns
        drivers = [
            DriverContribution(
                feature=name, columns=[names[at] for at in columns], mean_absolute=size
            )
            for (name, columns), size in zip(
                stage.players.items(), written.sizes[1:] / written.sizes[0], strict=True
            )
        ]
        assert written.scale
        return Explanation(
            method="exact" if written.is_exact else "sampled",
            scale=written.scale,
            n_rows=stage.n_rows,
            background_rows=stage.n_background,
            drivers=sorted(drivers, key=lambda each: -each.mean_absolute),
        )
