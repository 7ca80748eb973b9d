"""All that it takes to explain a row, but the model. A job stores it, so it outlives the table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lossgap.models.contributions import Explainer, plain
from lossgap.models.contributions.explainer import OpaqueScale
from lossgap.models.fitted.base import FittedModel, Wanted
from lossgap.models.fitted.with_codes import with_codes
from lossgap.models.learners.model import Link, Model, exponential, identity, probabilities_from
from lossgap.numerics.arrays import Floats
from lossgap.numerics.records import pack, unpack
from lossgap.numerics.seeds import Seed
from lossgap.questions.contributions.files import PREFIX
from lossgap.questions.contributions.options import ExplainSpec
from lossgap.questions.contributions.players import Players
from lossgap.questions.contributions.result import ScaleName
from lossgap.questions.contributions.scores import Figures, Scores
from lossgap.tables.io import Column
from lossgap.tables.io.coding import Coding
from lossgap.tables.offsets import Offset, OffsetLink
from lossgap.tables.outcomes import Classes

OF_A_COLUMN = ("name", "type", "levels", "is_flag", "gap_words")


class OffsetRule(NamedTuple):
    column: str
    link: OffsetLink
    factor: float
    """From the column's values to what is added to the model's own scores."""


@dataclass(frozen=True)
class Setting:
    options: ExplainSpec
    players: Players
    scores: Scores
    codings: Sequence[Coding]
    background: Floats
    weight: Floats
    offset: OffsetRule | None
    other_columns: list[str]
    wanted: Wanted
    opaque_scale: OpaqueScale
    seed: Seed

    def bind(self, model: FittedModel) -> Model:
        """The caller's own, with predictions in the table's units."""
        return with_codes(model.bind(self.codings, self.wanted), self.codings)

    def explainer(self, model: Model) -> Explainer:
        players = list(self.players.values())
        return Explainer(model, players, self.background, self.weight, self.seed, self.opaque_scale)

    def encode(self, columns: Sequence[Floats]) -> Floats:
        """From the table's values to the numbers that models take."""
        return np.column_stack([it.encode(v) for it, v in zip(self.codings, columns, strict=True)])

    def figures(self, explainer: Explainer, x: Floats, offsets: Floats) -> Figures:
        offset = self.offset and Offset(self.offset.factor * offsets, self.offset.link)
        return self.scores.figures(explainer, x, offset, self.options.scale == "prediction")

    def scale(self, explainer: Explainer) -> ScaleName:
        """That of the base and the contributions."""
        link = self.offset and self.offset.link
        return self.scores.shown_scale(explainer, link, self.options.scale == "prediction")

    def named(self, figures: Figures) -> dict[str, Floats]:
        """By the file's columns, each of shape (n_rows, n_classes)."""
        named = {
            "base": figures.parts.base,
            "score": figures.score,
            "prediction": figures.prediction,
        }
        values = figures.parts.values.swapaxes(0, 1)
        return named | {
            PREFIX + name: each for name, each in zip(self.players, values, strict=True)
        }

    def dump(self, learnt: Model | None) -> bytes | None:
        """With the model of a learner. None if that cannot be put into plain numbers."""
        model = None
        if learnt:
            levels = [0 if it.by_code is None else len(it.by_code) for it in self.codings]
            if (model := plain.as_plain(learnt, self.background, levels)) is None:
                return None
            model["scale"] = self.scores.scale(self.explainer(learnt))
        codings = [
            vars(each) | {"column": {name: getattr(each.column, name) for name in OF_A_COLUMN}}
            for each in self.codings
        ]
        records = {"options": self.options.model_dump(), "scores": self.scores.model_dump()}
        parts = {"codings": codings, "wanted": asdict(self.wanted), "seed": self.seed.path}
        return pack({"setting": vars(self) | records | parts, "model": model})

    @classmethod
    def load(cls, content: bytes) -> tuple["Setting", Model | None]:
        """The setting, and the model if the job had a learner."""
        stored = unpack(content)
        given, model = stored["setting"], stored["model"]
        parts = {
            "options": ExplainSpec.model_validate(given["options"]),
            "players": {name: tuple(columns) for name, columns in given["players"].items()},
            "scores": Scores.model_validate(given["scores"]),
            "codings": list(map(_coding, given["codings"], given["background"].T)),
            "offset": given["offset"] and OffsetRule(*given["offset"]),
            "wanted": Wanted(**given["wanted"]),
            "seed": Seed(tuple(given["seed"])),
        }
        setting = cls(**given | parts)
        return setting, model and plain.from_plain(model, setting._link(model["scale"]))

    def _link(self, scale: ScaleName) -> Link:
        if scale == "probability":
            return Classes(np.empty(0), len(self.scores.classes)).complete
        return {"log": exponential, "log_odds": probabilities_from}.get(scale, identity)


def _coding(given: dict[str, Any], numbers: Floats) -> Coding:
    """Its column has the background's values, from which a model tells the column's type."""
    fields = given["column"] | {it: tuple(given["column"][it]) for it in ("levels", "gap_words")}
    coding = Coding(Column(**fields, values=numbers), given["by_code"], given["unit"])
    coding = replace(coding, gaps=tuple(given["gaps"]))
    is_known = numbers < len(coding.by_code) if coding.by_code is not None else slice(None)
    return replace(coding, column=coding.decode(numbers[is_known]))
