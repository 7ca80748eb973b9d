"""A fitted model on a sample in which codes have become gaps."""

from collections.abc import Sequence
from dataclasses import dataclass

from lossgap.models.learners.model import Model, Replacer
from lossgap.models.learners.terms import Terms
from lossgap.numerics.arrays import Columns, Floats
from lossgap.tables.io.coding import Coding, restore_codes


@dataclass(frozen=True)
class WithCodes(Model):
    """A model that gets the codes back, since it was trained with them."""

    model: Model
    codings: Sequence[Coding]

    def predict(self, x: Floats) -> Floats:
        return self.model.predict(restore_codes(self.codings, x))

    def terms(self) -> Terms | None:
        own = self.model.terms()
        return own and own.after(lambda x: restore_codes(self.codings, x))

    def replacer(self, x: Floats) -> Replacer:
        replace_in_model = self.model.replacer(restore_codes(self.codings, x))

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            own = [self.codings[at] for at in columns]
            return replace_in_model(columns, restore_codes(own, draws))

        return predict_with


def with_codes(model: Model, codings: Sequence[Coding]) -> Model:
    return WithCodes(model, codings) if any(each.gaps for each in codings) else model
