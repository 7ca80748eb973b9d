"""What is answered. Each question declares its own fields, and the result joins them."""

from lossgap.questions.contributions.result import ContributionAnswers
from lossgap.questions.effects.result import EffectAnswers
from lossgap.questions.gaps.result import GapAnswers
from lossgap.questions.importance.result import ImportanceAnswers
from lossgap.questions.interactions.result import InteractionAnswers
from lossgap.questions.selection.result import SelectionAnswers


class ResultData(
    GapAnswers,
    ContributionAnswers,
    SelectionAnswers,
    InteractionAnswers,
    EffectAnswers,
    ImportanceAnswers,
):
    """The fields of a result. `lossgap.Result` adds its views and comparisons."""
