"""A histogram variable as values of its quantile function.

On a slice of mass pi, the function is a line from c - r to c + r. Its columns are the line at the
two Gauss points, c -/+ r / sqrt(3), each with factor pi / 2. Under the squared loss they sum to
pi (dc^2 + dr^2 / 3), the exact squared Wasserstein distance; under another, to its quadrature.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._kernels import kernels, threads
from .._types import Cells, Floats
from ..table import HistogramArray, HistogramDtype
from .variables import Coding, Loss, Variable

FEWEST_SLICES = 32
MOST_SLICES = 256
SLICED_CELLS = 200_000  # cells x slices up to which a table gets more than the fewest
MANY_VARIABLES = 100  # past which each is so small a part of D that half the slices will do
SAME_LEVEL = 1e-8


@dataclass(frozen=True)
class Quantiles(Variable):
    levels: tuple[float, ...]
    residual: bool = False  # the last column is the residual
    limits: tuple[float, float] = (-np.inf, np.inf)  # of a prototype's values
    kind = "histogram"
    splits = True

    @classmethod
    def learn(
        cls, name: Hashable, cells: HistogramArray, coding: Coding, n_rows: int, siblings: int
    ) -> Self:
        """Cut at every level where some row's bins meet, unless those are too many.

        `siblings` counts the table's histogram variables.
        """
        if coding.split and coding.loss == Loss.KULLBACK_LEIBLER:
            raise ValueError(
                f"variable {name!r} is a histogram, whose shape about its mean has negative values "
                "that distance='kl' cannot take: use weight_by='variable'"
            )
        allowed = min(max(SLICED_CELLS // (n_rows * siblings), FEWEST_SLICES), MOST_SLICES)
        # Each cell's shares sum to 1, so the fractions of a running sum are the levels.
        levels = np.cumsum(cells.shares) % 1
        if coding.loss != Loss.SQUARED:  # quadrature needs thin slices
            levels = np.append(levels, np.arange(FEWEST_SLICES) / FEWEST_SLICES)
            allowed += FEWEST_SLICES
        levels = np.sort(levels[levels < 1 - SAME_LEVEL])
        inner = levels[np.diff(levels, prepend=0) > SAME_LEVEL]
        if len(inner) >= allowed:  # thinner toward the tails, where quantiles move fastest
            allowed //= 2 if siblings > MANY_VARIABLES else 1
            inner = np.sin(np.arange(1, allowed) * np.pi / 2 / allowed) ** 2
        return cls(name, (0.0, *inner.tolist(), 1.0))

    @cached_property
    def masses(self) -> Floats:
        return np.diff(self.levels)

    def factors(self, coding: Coding) -> Floats:
        factors = np.repeat(self.masses / 2, 2)
        return np.append(1.0, factors) if coding.split else factors

    def accepts(self, column: Cells) -> bool:
        return isinstance(column.dtype, HistogramDtype)

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        centres, radii = kernels.slice_histograms(column, np.array(self.levels), threads())
        location = []
        if coding.split:
            location = [sum(mass * row for mass, row in zip(self.masses, centres, strict=True))]
            centres = centres - location[0]
        points = np.empty((2 * len(centres), len(column)))
        radii /= np.sqrt(3)
        np.subtract(centres, radii, out=points[::2])
        np.add(centres, radii, out=points[1::2])
        return [*location, *points]  # type: ignore[list-item]

    def decode(self, columns: Floats, coding: Coding) -> Any:
        points = columns[:, 1:] + columns[:, :1] if coding.split else columns
        centres = (points[:, 1::2] + points[:, ::2]) / 2
        radii = (points[:, 1::2] - points[:, ::2]) * (np.sqrt(3) / 2)
        lower, upper = centres - radii, centres + radii
        # A line through two medians can overshoot the next slice, and any line can by rounding.
        np.maximum(lower[:, 1:], points[:, 1:-1:2], out=lower[:, 1:])
        np.minimum(upper[:, :-1], points[:, 2::2], out=upper[:, :-1])
        edges = np.maximum.accumulate(np.stack([lower, upper], 2).reshape(len(columns), -1), axis=1)
        return HistogramArray.from_bins(
            np.arange(len(columns) + 1) * len(self.masses),
            edges[:, ::2].ravel(),
            edges[:, 1::2].ravel(),
            np.tile(self.masses, len(columns)),
        )
