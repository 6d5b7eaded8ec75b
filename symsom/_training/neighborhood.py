"""The neighbourhood matrix K of a map at one radius, without its m x m entries."""

from typing import NamedTuple

from .._kernels import kernels, threads
from .._types import Floats


class Neighborhood(NamedTuple):
    """K(h, r) = sum over terms t of down[t, rows apart] * across[t, half-columns apart]."""

    down: Floats  # (terms, rows)
    across: Floats  # (terms, 2 * columns)
    hexagonal: bool

    def smooth(self, values: Floats) -> Floats:
        """Return K times each run of a (runs, units, anything) array."""
        return kernels.smooth(self, values, threads())
