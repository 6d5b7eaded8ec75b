"""The estimators: they validate, and hand the loop a distance, a weighting and a membership."""

from .clustering import FuzzyCMeans, KMeans
from .som import SOM

__all__ = ["SOM", "FuzzyCMeans", "KMeans"]
