"""What the question of contributions is given of a study."""

from dataclasses import replace

import numpy as np

from lossgap.analysis.study import Study
from lossgap.analysis.study.whole import HeldRows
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
    joint = study.joint if study.baseline_sha256 else None
    source = joint if joint and study.model else study  # it takes both tables' levels
    return Asked(
        options,
        roles.row_numbers,
        ids and (ids.as_text or ids),
        roles.special.get("offset"),
        list(others),
        study.wanted,
        source.codings,
        source.model,
        study.whole or HeldRows(len(roles.target.values)),
        _baseline(study) if joint else None,
        is_sampled=roles.n_usable > len(roles.rows),
    )


def _baseline(study: Study) -> tuple[list[Column], Floats]:
    """A time that only tells the two tables apart keeps the table's own values."""
    assert study.joint
    assert study.sets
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
