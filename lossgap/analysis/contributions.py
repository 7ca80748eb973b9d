"""What the question of contributions is given of a study."""

from dataclasses import replace

import numpy as np

from lossgap.analysis.study import Study
from lossgap.numerics.arrays import Floats
from lossgap.questions.contributions.options import ExplainSpec
from lossgap.questions.contributions.stage import Asked
from lossgap.tables.io import Column


def rows_asked(study: Study) -> Asked | None:
    if not (options := study.spec.explain):
        return None
    options, roles = ExplainSpec() if options is True else options, study.roles
    others = {
        it.name: it for it in (roles.target, *roles.special.values(), *roles.unused) if it.name
    }
    ids = (others | {it.name: it for it in roles.model}).get(options.id or "")
    source = study.joint if study.joint and study.model else study  # it takes both tables' levels
    return Asked(
        options,
        roles.rows,
        ids and (ids.as_text or ids),
        roles.special.get("offset"),
        list(others),
        study.wanted,
        source.codings,
        source.model,
        len(roles.target.values),
        _baseline(study),
    )


def _baseline(study: Study) -> tuple[list[Column], Floats] | None:
    """A time that only tells the two tables apart keeps the table's own values."""
    if not (study.joint and study.sets):
        return None
    places, both = (
        study.sets.rows(study.sets.versus),
        {it.name: it for it in study.joint.roles.model},
    )
    rows, columns = study.joint.roles.rows[places], []
    for own in study.roles.model:
        column = both.get(own.name, own)
        values = np.resize(own.values, len(rows)) if column is own else column.values[rows]
        columns.append(replace(column, values=values, as_text=None))
    return columns, study.sets.sample.weight[places]
