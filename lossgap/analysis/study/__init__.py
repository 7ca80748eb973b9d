"""A spec, checked against a table and with its defaults filled in. Bad input is refused here."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from lossgap.analysis.study import comparison, detection, explaining, fitted, settings
from lossgap.analysis.study.checked import Study
from lossgap.analysis.study.comparison import Baseline
from lossgap.analysis.study.every_row import with_every_row
from lossgap.analysis.study.losses import check_by, choose_losses, prepared_outcome
from lossgap.analysis.study.offset import with_offset
from lossgap.analysis.study.positive import with_positive
from lossgap.analysis.study.sampling import SETTLED, Sampler, note_on_sample
from lossgap.analysis.study.whole import WholeTable
from lossgap.errors import InputError
from lossgap.models.fitted.base import AlreadyFitted, FittedModel
from lossgap.models.fitted.configured import with_options
from lossgap.models.fitted.matching import inputs_of
from lossgap.models.fitted.readings import check_readings
from lossgap.models.fitted.targets import read_target_for, stand_in_target
from lossgap.models.fitted.with_codes import with_codes
from lossgap.models.learners import NamedLearner, plugins
from lossgap.models.learners.model import InUnit
from lossgap.models.learners.own_estimator import OwnEstimator
from lossgap.numerics.seeds import Seed
from lossgap.questions.importance.features import choose_features
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.selection.question import choose_selection
from lossgap.spec import Spec
from lossgap.tables.checks.target import holds_codes
from lossgap.tables.io import Table
from lossgap.tables.io.source import HeldTable, Source
from lossgap.tables.io.stacking import read_baseline, stacked, typed_like
from lossgap.tables.prepared import Prepared
from lossgap.tables.roles import assign_roles
from lossgap.tables.rows import build_sample
from lossgap.tables.segments import read_segments
from lossgap.tables.target import read_target

DEFAULT_EFFECTS = DEFAULT_PAIRS = 10


def make_study(
    data: Table | Source,
    spec: Spec,
    own_learner: OwnEstimator | None = None,
    model: FittedModel | None = None,
    checks_readings: bool = True,
    baseline: Baseline | None = None,
) -> Study:
    """Check the spec against the table, and against the estimator or model that the caller gave.

    `checks_readings` tries other readings of a model, which takes predictions. A worker leaves
    that out, since the job has passed it. An endpoint is sent no row before its job runs.
    """
    comparison.check_fields(spec, baseline is not None)
    fitted.check_target(spec, model is not None, baseline is not None)
    samplers = [Sampler(data, model is not None, baseline is not None)]
    if baseline:
        samplers.append(Sampler(baseline.table, model is not None, True, is_baseline=True))
    while True:
        study = _of_sample(samplers, spec, own_learner, model, baseline and baseline.frame)
        # A sample may show clusters or classes, and then another is drawn with regard to them.
        settled = spec.model_copy(update={name: getattr(study.spec, name) for name in SETTLED})
        if all(each.design(settled) == each.design(spec) for each in samplers):
            break
        spec = settled
    comparison.check_threshold(study)
    if model and checks_readings and not model.is_remote:
        check_readings(study.trial)
    return study


def _of_sample(
    samplers: list[Sampler],
    spec: Spec,
    own_learner: OwnEstimator | None,
    model: FittedModel | None,
    frame: object,
) -> Study:
    """`samplers` has that of the table, and that of any baseline. `frame` is `Baseline.frame`."""
    sampler, baseline = samplers[0], samplers[1] if samplers[1:] else None
    source, needs_every_row = sampler.source, bool(spec.explain or spec.between or baseline)
    # The caller's own code gets frames that are put together from the cells of all their rows.
    is_object = bool(own_learner or (model and model.format == "python"))
    keeps_all_rows = is_object and (needs_every_row or isinstance(source, HeldTable))
    table = sampler.table(spec, keeps_all_rows)
    if baseline:
        other = read_baseline(baseline.source.take if is_object else partial(baseline.table, spec))
        both = stacked(table, other)
        own = typed_like(table, both) if model else table
        study = _of_table(own, spec, own_learner, model)
        joined = comparison.Joined(study, table, other, both)
        study = _with_baseline(study, joined, frame, own_learner, model)
        study = replace(study, baseline_sha256=other.sha256)
        if both.is_part:
            study = with_every_row(study, joined.table, [(source, table), (baseline.source, other)])
    else:
        own, study = table, _of_table(table, spec, own_learner, model)
        if spec.between and table.drawn and not table.is_part:
            joint = _of_table(replace(table, drawn=None), spec, own_learner, model)
            study = replace(study, sets=comparison.between_levels(joint), joint=joint)
        elif spec.between:
            study = replace(study, sets=comparison.between_levels(study))
            study = with_every_row(study, table, [(source, table)]) if table.is_part else study
    if spec.explain and table.is_part:
        study = replace(study, whole=WholeTable(source, own, own.read, study.model))
    return study


def _with_baseline(
    study: Study,
    joined: comparison.Joined,
    frame: object,
    own_learner: OwnEstimator | None,
    model: FittedModel | None,
) -> Study:
    if own_learner and own_learner.source is not None:
        own_learner = own_learner.model_copy(update={"source": frame})
    model = model and model.with_source(frame)
    try:
        joint = _of_table(joined.table, joined.spec, own_learner, model)
    except InputError as error:
        # The table has passed by itself. Rows are counted through it, and on through the baseline.
        about = "" if error.detail.startswith("baseline") else "baseline: with its rows added, "
        raise InputError(error.code, about + error.detail) from None
    return replace(study, sets=joined.sets(joint), joint=joint)


def _of_table(
    table: Table, spec: Spec, own_learner: OwnEstimator | None, model: FittedModel | None
) -> Study:
    spec = fitted.checked_spec(spec, model is not None, own_learner is not None)
    table, spec = explaining.with_row_names(table, spec)
    given, model = model, model and with_options(model, spec.model_options, table)
    learners = {} if model else settings.choose_learners(spec, own_learner)
    scored = detection.scored_by_name(table, spec)
    picks_columns = any(it.picks_columns for it in (model, own_learner) if it)
    roles = assign_roles(
        table,
        spec,
        inputs_of(model, table) if model else None,
        picks_columns,
        scored,
    )
    if model and spec.target is None:
        roles, target = stand_in_target(model, roles, spec)
    else:
        target = read_target_for(model, roles, spec) if model else read_target(roles, spec)
    target = with_positive(target, roles, spec.positive)
    explaining.check_task(spec, target)
    losses = choose_losses(spec, target, roles)
    is_callers = bool(model or own_learner) or any(
        it.name in plugins.installed() for it in learners.values()
    )
    outcome = prepared_outcome(target, losses)
    outcome = with_offset(outcome, roles, target, model, names_loss=spec.loss is not None)
    sample, codings = build_sample(roles, outcome, spec, spec.folds, is_callers)
    data = Prepared(
        spec.model_copy(update=roles.as_spec_fields()), roles, target, sample, Seed((spec.seed,))
    )
    found = detection.look_for_dependence(data)
    if found.cluster or found.time_order:
        # Starting again from the spec that is echoed makes sure that it gives the same result.
        inputs = set(data.names) if model or picks_columns else scored & set(data.names)
        del sample, codings, data  # or a large table would be held twice
        return _of_table(table, detection.with_column(spec, found, inputs), own_learner, given)
    if spec.task == "auto" and not (is_callers or spec.offset) and holds_codes(data):
        with suppress(InputError):  # the spec may ask for what only a regression has
            return _of_table(table, detection.as_classes(spec), None, None)
    sample, notes = detection.with_copies_together(data, found)
    spec = detection.with_enough_clusters(spec, sample, found.copies is not None)
    features, segments = choose_features(table, roles, spec), tuple[str, ...]()
    if spec.by is not None:
        by = table.column(spec.by, "by")
        check_by(by.name, roles, losses)
        codes, segments = read_segments(by, roles.rows)
        sample, spec = replace(sample, segment=codes), spec.model_copy(update={"by": by.name})
    if spec.select:
        spec = spec.model_copy(update={"select": choose_selection(table, roles, target, spec)})
    for method in spec.methods:
        METHODS[method].contrast({f.name: f.columns for f in features}, sample.n_columns).check()
    for _, learner in learners.values():
        learner.check(sample.outcome)
    study = Study(
        spec,
        target,
        replace(roles, model=[each.column for each in codings]),
        sample,
        features,
        learners,
        losses,
        segments,
        table.sha256,
        table.warnings,
        codings,
        model,
        notes=(*note_on_sample(roles), *notes),
    )
    study = _with_defaults(_with_callers_own(study, own_learner))
    if model:
        settings.check_size(study.spec, sample, holds_out=False)
    else:
        settings.check_folds(study.spec, sample, losses, study.crossfit.seed())
    return study


def _with_callers_own(study: Study, estimator: OwnEstimator | None) -> Study:
    """The study with the caller's model or estimator, made to take its rows, as every learner."""
    if model := study.model:
        bound, unit = with_codes(study.trial.bound, study.codings), study.target.unit
        learner = AlreadyFitted(
            format=model.format, model=bound if unit == 1 else InUnit(bound, unit)
        )
        named = NamedLearner("fitted", learner)
    elif estimator:
        y = replace(study.roles.target, values=study.roles.target.values[study.roles.rows])
        adapted = estimator.for_sample(study.sample, study.codings, y)
        named = NamedLearner(study.spec.learner.name, adapted)
    else:
        return study
    return replace(study, learners=dict.fromkeys(study.spec.methods, named))


def _with_defaults(study: Study) -> Study:
    spec, features, has_interval = study.spec, study.features, study.crossfit.has_interval
    if study.model:
        learner, interval = spec.learner, settings.fitted_interval(spec)
    else:
        learner = settings.echo_learner(spec, study.learners)
        interval = settings.choose_interval(spec, study.sample, study.losses)
    filled = {
        **study.roles.as_spec_fields(),
        "task": study.target.task,
        "event_values": study.target.event_values,
        "positive": study.target.positive,
        "methods": list(study.learners),
        "learner": learner,
        "loss": next(iter(study.losses)),
        "losses": list(study.losses)[1:],
        "features": [each.name for each in features if not each.is_group],
        "groups": {each.name: each.members for each in features if each.is_group},
        "families": has_interval if spec.families is None else spec.families,
        "effects": DEFAULT_EFFECTS * has_interval if spec.effects is None else spec.effects,
        "interactions": DEFAULT_PAIRS * has_interval
        if spec.interactions is None
        else spec.interactions,
        "interval": interval,
    }
    return replace(study, spec=spec.model_copy(update=filled))


__all__ = ["Baseline", "Study", "make_study"]
