"""A pair's joint effect, in the table's own labels and units."""

import numpy as np
from scipy import special

from lossgap.inference.mixed.outcome import ContrastScale
from lossgap.inference.mixed.pairs_shape import Axis, Shape
from lossgap.numerics.arrays import Floats, Ints
from lossgap.questions.base import Labels
from lossgap.questions.importance.contrasts import LARGEST_LOGARITHM
from lossgap.questions.interactions.result import JointEffect, JointLine, Value
from lossgap.tables.sample import Sample

MOST_LINES = 5
FEWEST_ROWS = 5  # near a point; with fewer it would be the fit's guess


def joint_effect(shape: Shape, scale: ContrastScale, rows: Sample, labels: Labels) -> JointEffect:
    """Of several classes it shows the one that the pair bears on most, and so for many levels."""
    beyond = _beyond_additive(shape.effects, shape.counts)
    output, lines = int(beyond.sum(axis=0).argmax()), np.argsort(-beyond.sum(axis=1))[:MOST_LINES]
    effects, class_ = _of_class(shape.effects, output, rows, labels)
    if scale == "difference":
        effects = effects * labels.target.unit
    else:
        effects = np.exp(effects.clip(-LARGEST_LOGARITHM, LARGEST_LOGARITHM))
    shown = np.where(shape.counts >= FEWEST_ROWS, effects, np.nan)
    across, by = (_values(axis, rows, labels) for axis in (shape.across, shape.by))
    return JointEffect(
        across=labels.columns[shape.across.column],
        values=list(across.values()),
        is_ordered=not rows.levels[shape.across.column],
        by=labels.columns[shape.by.column],
        lines=[
            JointLine(
                value=value,
                effects=[None if np.isnan(it) else it for it in shown[at, list(across)]],
                rows=shape.counts[at, list(across)].tolist(),
            )
            for at, value in by.items()
            if at in lines
        ],
        scale=scale,
        class_=class_,
    )


def _beyond_additive(effects: Floats, counts: Ints) -> Floats:
    """The squares that parallel lines leave, by line and score: shape (n_by, n_scores)."""
    n_by, n_across = counts.shape
    design = np.hstack([np.eye(n_by).repeat(n_across, 0), np.tile(np.eye(n_across), (n_by, 1))])
    root = np.sqrt(counts).reshape(-1, 1)
    design, values = root * design, root * effects.reshape(len(root), -1)
    left = values - design @ np.linalg.lstsq(design, values)[0]
    return np.asarray(np.sum(left.reshape(effects.shape) ** 2, axis=1))


def _of_class(
    effects: Floats, output: int, rows: Sample, labels: Labels
) -> tuple[Floats, str | None]:
    """One of many classes has its log odds against all others, which start at their shares."""
    target, own = labels.target, effects[..., output]
    if target.task != "classification":
        return own, None
    if effects.shape[-1] == 1:
        return own if target.positive == target.labels[1] else -own, target.positive
    shares, others = np.delete(rows.constant, output), np.delete(effects, output, axis=-1)
    return own - special.logsumexp(others, axis=-1, b=shares / shares.sum()), target.labels[output]


def _values(axis: Axis, rows: Sample, labels: Labels) -> dict[int, Value]:
    """By position on the axis. Levels are sorted by name."""
    column = labels.codings[axis.column].decode(rows.x[axis.rows, axis.column])
    values = list(enumerate(map(column.shown, column.values)))
    if rows.levels[axis.column]:
        values.sort(key=lambda each: (each[1] is None, each[1]))
    return dict(values)
