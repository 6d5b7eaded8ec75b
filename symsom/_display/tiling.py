"""Where a model's units lie on the page: a map's cells, or a clustering's tiles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .._types import Floats, Labels
from ..grid import Grid
from .members import AnyEstimator, fitted_of


@dataclass(frozen=True, eq=False)
class Tiling:
    """Neighbours' centres are 1 apart, and y runs down the page."""

    centres: Floats  # (units, 2)
    corners: Floats  # (4 or 6, 2), about a centre
    box: tuple[float, float]  # the width and height of a rectangle that fits in a unit
    is_map: bool

    @classmethod
    def of(cls, model: AnyEstimator) -> "Tiling":
        units, grid = fitted_of(model).units, fitted_of(model).grid
        square = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
        if grid is None:
            rows = max(1, int(np.sqrt(units / 1.5)))
            centres = Grid(rows, -(-units // rows)).positions[:units]
            return cls(centres, 0.92 * square, (0.8, 0.7), is_map=False)
        if not grid.hexagonal:
            return cls(grid.positions, square, (0.86, 0.84), is_map=True)
        angles = np.pi * (np.arange(6) + 0.5) / 3
        hexagon = np.column_stack([np.cos(angles), np.sin(angles)]) / np.sqrt(3)
        return cls(grid.positions, hexagon, (0.78, 0.66), is_map=True)

    @property
    def polygons(self) -> Floats:
        return self.centres[:, None] + self.corners

    @property
    def extent(self) -> Floats:
        """The least x and y, and the greatest."""
        return np.array(
            [self.centres.min(0) + self.corners.min(0), self.centres.max(0) + self.corners.max(0)]
        )

    @property
    def size(self) -> Floats:
        return np.ptp(self.extent, axis=0)

    @cached_property
    def sides(self) -> tuple[NDArray[np.intp], Floats]:
        """The pairs of cells that touch on the page, and the segment between each pair."""
        pairs = KDTree(self.centres).query_pairs(1.01, output_type="ndarray")
        first, second = self.centres[pairs.T]
        half = np.linalg.norm(self.corners[1] - self.corners[0]) / 2
        along = (second - first)[:, ::-1] * [half, -half]
        middle = (first + second) / 2
        return pairs, np.stack([middle - along, middle + along], axis=1)

    def every(self, step: float) -> tuple[NDArray[np.intp], Floats]:
        """Return the cells that lie about `step` apart, and evenly spaced places for them."""
        if step == 1:
            return np.arange(len(self.centres)), self.centres
        spacing = step * np.array([1, self.box[1] + 0.2])
        low, counts = self.extent[0], np.maximum(self.size // spacing, 1)
        axes = [low[i] + self.size[i] * (np.arange(counts[i]) + 0.5) / counts[i] for i in (0, 1)]
        middles = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        return KDTree(self.centres).query(middles)[1], middles

    def anchors(self, groups: Labels) -> NDArray[np.intp]:
        """Return, for each group, a cell well inside it, to carry its number."""
        low, high = self.centres.min(axis=0), self.centres.max(axis=0)
        depth = 1 + np.minimum(self.centres - low, high - self.centres).min(axis=1)
        pairs = self.sides[0]
        border = np.unique(pairs[groups[pairs[:, 0]] != groups[pairs[:, 1]]])
        if len(border):
            depth = np.minimum(depth, 1 + KDTree(self.centres[border]).query(self.centres)[0])
        sizes = np.bincount(groups)
        middles = np.column_stack([np.bincount(groups, axis) / sizes for axis in self.centres.T])
        off_centre = np.linalg.norm(self.centres - middles[groups], axis=1)
        return np.lexsort([off_centre, -depth.round(3), groups])[np.cumsum(sizes) - sizes]
