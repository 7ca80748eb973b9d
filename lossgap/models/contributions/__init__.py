"""Contributions: Shapley values of a model's scores against a background of real rows.

A player's value is the mean change in the scores when its columns turn from a background row's
into the row's own, over all orders of the players (interventional SHAP: Lundberg et al. 2020).
"""

from lossgap.models.contributions.explainer import Explainer
from lossgap.models.contributions.scales import Contributions

__all__ = ["Contributions", "Explainer"]
