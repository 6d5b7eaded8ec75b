"""Supervised maps: the target is one more variable in training, and is missing at prediction."""

from .estimators import SOMClassifier, SOMRegressor

__all__ = ["SOMClassifier", "SOMRegressor"]
