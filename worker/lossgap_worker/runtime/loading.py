"""The modules that are slow to import: the first time, numba compiles their kernels.

`python -m lossgap_worker.runtime.loading` compiles them all ahead, as for an image.
"""

import importlib

USUAL = (
    "lossgap.numerics.mackay",
    "lossgap.numerics.splines",
    "lossgap.numerics.cells",
    "lossgap.models.trees.rules",
    "lossgap.models.trees.growing",
    "lossgap.models.trees.walking",
    "lossgap.models.trees.leaf_sets",
    "lossgap.numerics.inner_products",
    "lossgap.numerics.searching",
    "lossgap.models.learners.booster",
)
"""What a default job may need, in two halves that take about equally long to compile."""
RARE = (
    "lossgap.models.contributions.trees",
    "lossgap.models.learners.fitted_forest",
    "lossgap.numerics.concordance",
    "lossgap.numerics.contingency",
)
"""Left to the first task that needs them. Once compiled, they load in a tenth of a second."""


def load_learners(slot: int = 0, n_slots: int = 1) -> None:
    """Each slot starts at another place in the list, and finds the rest compiled by the others."""
    first = slot * len(USUAL) // n_slots
    for module in USUAL[first:] + USUAL[:first]:
        importlib.import_module(module)


def load_all() -> None:
    for module in USUAL + RARE:
        importlib.import_module(module)


if __name__ == "__main__":
    load_all()
