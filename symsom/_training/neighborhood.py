"""The neighbourhood matrix K of a map at one radius, without its m x m entries."""

from typing import NamedTuple

import numpy as np

from .._kernels import kernels, threads
from .._types import Floats

MAX_WORK = 2**32  # multiplications in one call of the kernel, which Ctrl-C must wait for


class Neighborhood(NamedTuple):
    """K(h, r) = sum over terms t of down[t, rows apart] * across[t, half-columns apart]."""

    down: Floats  # (terms, rows)
    across: Floats  # (terms, 2 * columns)
    hexagonal: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.down.shape[1], self.across.shape[1] // 2

    def smooth(self, values: Floats) -> Floats:
        """Return K times each run of a (runs, units, anything) array."""
        work = values.size * sum(self.shape)
        reach = (
            np.count_nonzero(self.down) + np.count_nonzero(self.across) if work > MAX_WORK else 0
        )
        if reach * values.size <= MAX_WORK:
            return kernels.smooth(self, values, threads())
        # The kernel skips empty cells, so a very long grid can be smoothed part by part.
        result, part = np.zeros_like(values), np.zeros_like(values)
        occupied = np.flatnonzero(values.any(axis=(0, 2)))
        parts = 1 + reach * len(occupied) * values[:, 0].size // MAX_WORK
        for cells in np.array_split(occupied, parts):
            part[:, cells] = values[:, cells]
            result += kernels.smooth(self, part, threads())
            part[:, cells] = 0
        return result
