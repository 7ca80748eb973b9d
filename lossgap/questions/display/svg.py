"""What pictures are made of. They are SVG text, so that names stay real text in any script."""

import math
import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lossgap.questions.display.words import printable

WIDTHS = {"wide": 760, "narrow": 370}
"""In pixels. A page has each picture in both, and shows the one that fits."""


@dataclass(frozen=True)
class Plot:
    """A picture that shows itself in a notebook."""

    svg: str
    panels: tuple[str, ...] = ()
    """If it is made of panels, each as a picture of its own, for a page to lay out."""

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


class Axis(NamedTuple):
    low: float
    high: float
    left: float
    right: float

    def x(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.left + share * (self.right - self.left), 1)

    @property
    def ticks(self) -> list[float]:
        """The round values within its range: two at least, since one gives no scale."""
        rough = (self.high - self.low) / max((self.right - self.left) / 50, 2)
        power = 10 ** math.floor(math.log10(rough))
        steps = [power * each for each in (10, 5, 2, 1)]
        roomy = self._multiples(min(step for step in steps if step >= rough))
        return next((it for it in (roomy, *map(self._multiples, steps)) if len(it) > 1), roomy)

    def _multiples(self, step: float) -> list[float]:
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [count * step for count in counts]


def shortened(name: str, room: float) -> str:
    shorter = (printable(name, longest) for longest in range(min(len(name), 80), 3, -1))
    return next((label for label in shorter if pixels(label) <= room), printable(name, 4))


def pixels(text: str) -> float:
    """The text's width, roughly and rather too large: the reader's font is not known."""

    def of(letter: str) -> float:
        if letter in "MWmw%@…" or unicodedata.east_asian_width(letter) in "WF":
            return 14.5
        return 9.5 if letter.isupper() else 7.2

    return sum(map(of, text))
