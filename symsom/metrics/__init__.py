"""How well labels match known classes, and how well a fitted model fits a table."""

from ._models import (
    explained_dispersion,
    partition_coefficient,
    quantization_error,
    topographic_error,
    xie_beni,
)
from ._partitions import corrected_rand, error_rate, f_measure
from ._silhouette import silhouette

__all__ = [
    "corrected_rand",
    "error_rate",
    "explained_dispersion",
    "f_measure",
    "partition_coefficient",
    "quantization_error",
    "silhouette",
    "topographic_error",
    "xie_beni",
]
