"""The sections that follow the importances, on the page and in the terminal alike."""

from typing import NamedTuple

from lossgap.questions.contributions import picture as contributions
from lossgap.questions.contributions.sentences import contribution_sentences, row_sentences
from lossgap.questions.display.svg import WIDTHS
from lossgap.questions.effects import picture as effects
from lossgap.questions.effects.sentences import effect_sentences
from lossgap.questions.interactions import picture as pairs
from lossgap.questions.interactions.sentences import interaction_sentences
from lossgap.questions.selection.picture import selection_plot
from lossgap.questions.selection.sentences import selection_sentences
from lossgap.result import ResultData


class Section(NamedTuple):
    """One question's answer in words."""

    name: str
    heading: str
    sentences: list[str]


class Pictures(NamedTuple):
    """What a page draws under a section's sentences."""

    panels: tuple[str, ...] = ()
    caption: str = ""
    """Of the panels."""
    by_width: dict[str, str] = {}
    """A picture that comes before them, in each of the `WIDTHS`."""


def sections_of(result: ResultData) -> list[Section]:
    sections = [
        Section("shares", "What each driver contributes", contribution_sentences(result)),
        Section("pairs", "Which act together", interaction_sentences(result)),
        Section("effects", "Which way", effect_sentences(result)),
        Section("selection", "Which few are enough", selection_sentences(result)),
        Section("rows", "Why this row?", row_sentences(result)),
    ]
    is_drawn = {"shares": result.profiles, "effects": result.effects}
    return [each for each in sections if each.sentences or is_drawn.get(each.name)]


def pictures_of(result: ResultData) -> dict[str, Pictures]:
    """By the section's name."""
    shares = {size: contributions.shares_plot(result, px) for size, px in WIDTHS.items()}
    return {
        "shares": Pictures(
            contributions.profiles_plot(result).panels,
            contributions.CAPTION,
            {size: plot.svg for size, plot in shares.items() if plot},
        ),
        "pairs": Pictures(pairs.interactions_plot(result).panels, pairs.CAPTION),
        "effects": Pictures(effects.effects_plot(result).panels, effects.CAPTION),
        "selection": Pictures(selection_plot(result).panels if result.selection else ()),
        "rows": Pictures(),
    }
