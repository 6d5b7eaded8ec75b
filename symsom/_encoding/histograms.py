"""A histogram variable as values of its quantile function.

On a slice of mass pi, the function is a line from c - r to c + r. Its columns are the line at the
two Gauss points, c -/+ r / sqrt(3), each with factor pi / 2. Under the squared loss they sum to
pi (dc^2 + dr^2 / 3), the exact squared Wasserstein distance; under another, to its quadrature.

What the lines leave out of a cell is all but orthogonal to every prototype, which is made of such
lines. So under the squared loss one more column, the root of that residual variance, completes the
distance. A prototype has 0 there.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels import kernels, threads
from .._types import Cells, Floats
from ..table import HistogramArray, HistogramDtype
from .variables import Coding, Variable


@dataclass(frozen=True)
class Quantiles(Variable):
    levels: tuple[float, ...]
    residual: bool = False  # the last column is the residual
    limits: tuple[float, float] = (-np.inf, np.inf)  # of a prototype's values
    kind = "histogram"
    splits = True

    @cached_property
    def masses(self) -> Floats:
        return np.diff(self.levels)

    @property
    def point_levels(self) -> Floats:
        """The level of each Gauss point."""
        places = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)
        return (np.array(self.levels)[:-1, None] + self.masses[:, None] * places).ravel()

    def _kept(self, coding: Coding) -> slice:
        """Return this variable's columns among the mean, the Gauss points and the residual."""
        return slice(0 if coding.split else 1, None if self.residual else -1)

    def factors(self, coding: Coding) -> Floats:
        return column_factors(self.masses)[self._kept(coding)]

    def suffixes(self, coding: Coding) -> list[str]:
        digits = 1 + max(2, int(np.ceil(-np.log10(self.masses.min()))))  # to tell them apart
        points = (f"_q{level:.{digits}f}" for level in self.point_levels)
        return ["_mean", *points, "_residual"][self._kept(coding)]

    def accepts(self, column: Cells) -> bool:
        return isinstance(column.dtype, HistogramDtype)

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        columns = kernels.project_histograms(column, np.array(self.levels), threads())
        if coding.split:
            columns[1:-1] -= columns[0]
        return list(columns[self._kept(coding)])

    def decode(self, columns: Floats, coding: Coding) -> HistogramArray:
        points = columns[:, :-1] if self.residual else columns
        points = points[:, 1:] + points[:, :1] if coding.split else points
        centres, radii = (points[:, 1::2] + points[:, ::2]) / 2, radii_of(points)
        lower, upper = centres - radii, centres + radii
        # A line through two medians can overshoot the next slice, and any line can by rounding.
        np.maximum(lower[:, 1:], points[:, 1:-1:2], out=lower[:, 1:])
        np.minimum(upper[:, :-1], points[:, 2::2], out=upper[:, :-1])
        present = ~np.isnan(points[:, 0])
        edges = np.stack([lower, upper], 2).reshape(points.shape)[present]
        edges = np.maximum.accumulate(edges, axis=1).clip(*self.limits)
        return HistogramArray.from_bins(
            np.append(0, np.cumsum(present)) * len(self.masses),
            edges[:, ::2].ravel(),
            edges[:, 1::2].ravel(),
            np.tile(self.masses, len(edges)),
        )


def column_factors(masses: Floats) -> Floats:
    return np.concatenate([[1], np.repeat(masses / 2, 2), [1]])


def radii_of(points: Floats) -> Floats:
    return (points[:, 1::2] - points[:, ::2]) * (np.sqrt(3) / 2)
