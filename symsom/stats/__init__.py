"""Means, spreads, correlations and distances of symbolic tables."""

from ._correlation import corr
from ._pairwise import pairwise_distances
from ._summaries import describe, mean

__all__ = ["corr", "describe", "mean", "pairwise_distances"]
