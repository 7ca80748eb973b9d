"""The forest plot. It is written as SVG directly, so that names stay real text in any script.

Methods differ in the shape of their marks, so the plot reads the same without colour.
"""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lossgap.result import Importance, MethodResult, Result
from lossgap.views.rendering import render

COLOURS = ("#1b5e9e", "#c2500a", "#1a7a55", "#8a3fa0", "#444444")
SHAPES = (
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",  # circle
    "M-3.5-3.5h7v7h-7z",  # square
    "M0-4.5L4.5 3.5h-9z",  # triangle
    "M0-5L5 0L0 5L-5 0z",  # diamond
    "M0 4.5L4.5-3.5h-9z",  # triangle, downwards
)
LETTER, LINE, PER_METHOD, MARGIN = 7.2, 18, 11, 24  # pixels


@dataclass(frozen=True)
class Plot:
    """A picture that shows itself in a notebook."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


class Style(NamedTuple):
    name: str
    shape: str
    colour: str
    fill: str


class Axis(NamedTuple):
    ticks: list[float]
    left: float
    right: float

    def x(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.left + share * (self.right - self.left), 1)


class Panel(NamedTuple):
    cause: str | None
    rows: list[tuple[str, list[Importance]]]
    """Each feature with its importance under every method, in the first method's order."""


def forest_plot(result: Result, width: int = 760) -> Plot:
    methods = list(dict.fromkeys(block.method for block in result.methods))
    causes = dict.fromkeys(block.cause for block in result.methods)
    panels = [_panel([block for block in result.methods if block.cause == c]) for c in causes]
    rows = [row for block in result.methods for row in block.importances]
    longest = min(max(len(row.feature) for row in rows), int(0.36 * width / LETTER))
    ends = [
        v for r in rows for v in (0, r.estimate, r.lower, r.upper, r.null_value) if v is not None
    ]
    left = 16 + LETTER * max(longest, 3)
    ticks = _ticks(min(ends), max(ends), most=int((width - left) / 80))
    svg = render(
        "plot.svg",
        result=result,
        width=width,
        panels=panels,
        styles=[_style(name, at) for at, name in enumerate(methods)],
        axis=Axis(ticks, left, width - MARGIN),
        longest=longest,
        has_null=any(row.null_value for row in rows),
        row_height=10 + PER_METHOD * len(methods),
        per_method=PER_METHOD,
        line=LINE,
    )
    return Plot(svg)


def _panel(blocks: list[MethodResult]) -> Panel:
    by_name = [{row.feature: row for row in block.importances} for block in blocks]
    rows = [(name, [table[name] for table in by_name]) for name in by_name[0]]
    return Panel(blocks[0].cause, rows)


def _style(name: str, at: int) -> Style:
    turn, place = divmod(at, len(SHAPES))
    return Style(name, SHAPES[place], COLOURS[place], "#fff" if turn else COLOURS[place])


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Round values that span the range."""
    rough = (high - low or 1) / max(most, 2)
    power = 10 ** math.floor(math.log10(rough))
    step = next(step for step in (1, 2, 5, 10) if step * power >= rough) * power
    first, last = math.floor(low / step), math.ceil(high / step)
    return [count * step for count in range(first, max(last, first + 1) + 1)]
