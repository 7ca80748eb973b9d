"""The sections that follow the importances, on the page and in the terminal alike."""

from collections.abc import Callable
from typing import NamedTuple

from lossgap.questions.contributions import picture as contributions
from lossgap.questions.contributions.sentences import contribution_sentences
from lossgap.questions.display.svg import Plot
from lossgap.questions.effects.picture import CAPTION, effects_plot
from lossgap.questions.effects.sentences import effect_sentences
from lossgap.questions.interactions import picture as pairs
from lossgap.questions.interactions.sentences import interaction_sentences
from lossgap.questions.selection.picture import selection_plot
from lossgap.questions.selection.sentences import selection_sentences
from lossgap.result import ResultData


class Section(NamedTuple):
    """One question's answer, in words and as a picture."""

    heading: str
    field: str
    """Of the result. The picture is shown if that is not empty."""
    sentences: Callable[[ResultData], list[str]]
    picture: Callable[[ResultData, int], Plot]
    """It takes the width in pixels."""
    caption: str = ""

    def has_picture(self, result: ResultData) -> bool:
        return bool(getattr(result, self.field))


SECTIONS = (
    Section(
        "What each driver contributes",
        "profiles",
        contribution_sentences,
        contributions.profiles_plot,
        contributions.CAPTION,
    ),
    Section("Which way", "effects", effect_sentences, effects_plot, CAPTION),
    Section(
        "Which act together",
        "mattering_pairs",
        interaction_sentences,
        pairs.interactions_plot,
        pairs.CAPTION,
    ),
    Section("Which few are enough", "selection", selection_sentences, selection_plot),
)


def sections_of(result: ResultData) -> list[Section]:
    return [each for each in SECTIONS if each.has_picture(result) or each.sentences(result)]
