"""A map's cells as weighted points, and the ways of merging them into groups."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from .._encoding import Encoding
from .._kernels import serial_blas
from .._training.k_means import k_means
from .._training.measuring import measure_columns
from .._training.moments import per_mass
from .._training.objective import Objective
from .._training.rows import Block, EncodedRows
from .._training.scaling import Scaling
from .._training.weighting import Weighting
from .._types import Floats, Labels
from ..distances import resolve
from ..grid import Grid
from .fitted import FittedModel

MAX_SUGGESTED = 30
MAX_TRIED = 8  # every k up to this is tried for the suggestion
MIN_ELBOW, MAX_ELBOW = 1.5, 10  # what the kth group gains over what the next does; less is chance
CLEAR_MERIT = 0.65
MIN_GAIN = 0.11  # the share of the remaining dispersion that one more group must explain
MAX_LANDMARKS = 256
MAX_DIMENSIONS = 64
MAX_RESTARTS = 40
PAIRS = 128  # of rows and centres that are compared at one time


def paired_distances(fitted: FittedModel, values: Floats, units: Labels, centres: Floats) -> Floats:
    """Return the distance from each encoded row to its centre, under its unit's weights."""
    parts = [slice(start, start + PAIRS) for start in range(0, len(values), PAIRS)]
    costs = [fitted.dissimilarities(values[s], units[s], centres[s]).diagonal() for s in parts]
    return _root(fitted, np.concatenate([[], *costs]))


def _root(fitted: FittedModel, costs: Floats) -> Floats:
    return np.maximum(costs, 0) ** (1 / fitted.stats.exponent)


@dataclass(frozen=True)
class Tree:
    """Ward's merges of some groups of cells, the leaves. Merge t makes node `leaves + t`."""

    leaf: Labels  # of each cell
    merges: Labels  # (leaves - 1, 2)
    heights: Floats  # the rise in dispersion so far, as a share of its rise to one group

    @property
    def leaves(self) -> int:
        return len(self.merges) + 1


@dataclass(frozen=True, eq=False)
class CellPoints:
    """The cells that hold rows, placed so that Euclidean distances are the model's own."""

    points: Floats
    masses: Floats
    variances: Floats  # of each cell's rows about its point
    host: Labels  # every cell's point; an empty cell has a neighbour's
    cuts: dict[int, Labels] = field(default_factory=dict)

    @classmethod
    def of(cls, fitted: FittedModel, grid: Grid) -> Self:
        filled = np.flatnonzero(fitted.masses > 0).astype(np.int32)
        moments = fitted.moments[filled]
        means = moments[None].means(fitted.stats.origin, fitted.centres[filled][None])[0]
        points, scale = _classical_scaling(fitted, means, filled)
        radii = paired_distances(fitted, means + np.sqrt(moments.variances), filled, means)
        hosts = _nearest_filled(fitted, grid, filled)
        return cls(points, fitted.masses[filled], (radii / scale) ** 2, hosts)

    def groups(self, k: int) -> Labels:
        """Return each cell's group, numbered in the order of their first cells."""
        return _renumber(self._cut(k)[self.host])

    def _cut(self, k: int) -> Labels:
        if k not in self.cuts:
            self.cuts[k] = _k_means(self.points, self.masses, k)
        return self.cuts[k]

    @cached_property
    def suggested(self) -> int:
        """Try each small k, and the larger one at which Ward's merges have the sharpest elbow."""
        if not (tried := list(range(2, min(len(self.points), MAX_TRIED) + 1))):
            return 1
        if len(self.points) > MAX_TRIED + 2:
            gains = np.diff(self.tree(1, 2 * MAX_SUGGESTED).heights, prepend=0)[::-1] + 1e-12
            elbows = (gains[:-1] / gains[1:])[MAX_TRIED - 1 : MAX_SUGGESTED - 1]
            if elbows.max(initial=0) > MIN_ELBOW:
                tried.append(MAX_TRIED + 1 + int(elbows.argmax()))
        # The silhouette favours a split in two, and many groups are hard to use.
        best = max(tried, key=lambda k: self._merit(k) * (1 - 0.2 / k) * min(1, 6 / k) ** 0.5)
        if self._merit(best) > CLEAR_MERIT:
            return best
        # With no clear groups the best merit is a matter of chance, and this is steady.
        tried = [k for k in tried if k <= max(min(len(self.points) // 2, MAX_TRIED), 2)]
        return min(tried, key=lambda k: self._dispersion(k) / (1 - MIN_GAIN) ** k)

    def _merit(self, k: int) -> float:
        """Weigh the silhouette, which is nearly level in k where there are no clear groups."""
        fewer, these, more = (self._dispersion(min(j, len(self.points))) for j in (k - 1, k, k + 1))
        # Past the last k, about what splitting one cell would gain.
        least = np.average(self.variances, weights=self.masses) / len(self.points) / 2 + 1e-12
        elbow = np.clip((fewer - these) / max(these - more, least), MIN_ELBOW, MAX_ELBOW)
        return self._silhouette(self._cut(k)) * elbow**0.5

    def _dispersion(self, k: int) -> float:
        groups = self._cut(k)
        squares = np.square(self.points - self._pool(groups)[0][groups]).sum(axis=1)
        return float(np.average(squares + self.variances, weights=self.masses))

    def _pool(self, groups: Labels) -> tuple[Floats, Floats]:
        """Return each group's mean and mass."""
        members = csr_array((self.masses, (groups, np.arange(len(groups)))))
        masses = members.sum(axis=1)
        return per_mass(members @ self.points, masses[:, None]), masses

    def _silhouette(self, groups: Labels) -> float:
        """Return the rows' mean width, from root mean square distances between cells and groups."""
        means, masses = self._pool(groups)
        own = np.arange(len(groups)), groups
        squares = cdist(self.points, means, "sqeuclidean") + self.variances[:, None]
        squares += np.bincount(groups, self.masses * squares[own]) / masses
        # A row is not its own neighbour. The lightest cell holds at least one.
        sizes = masses[groups] / min(self.masses.min(), 1)
        inner = np.sqrt(squares[own] * sizes / np.maximum(sizes - 1, 1e-9))
        squares[own] = np.inf
        outer = np.sqrt(squares.min(axis=1))
        widths = (outer - inner) / np.maximum(np.maximum(inner, outer), 1e-300)
        return float(np.average(widths * (sizes > 1), weights=self.masses))

    def tree(self, k: int, leaves: int) -> Tree:
        """Split the `k` groups into `leaves` parts, and merge those, within the groups first."""
        groups = self._cut(k)
        parts = groups
        if (leaves := min(leaves, len(groups))) > k:
            apart = 1e3 * np.eye(k)[groups]  # the points lie within about 1 of each other
            parts = _k_means(np.hstack([self.points, apart]), self.masses, leaves)
        group = groups[np.unique(parts, return_index=True)[1]]
        merges, rises = _ward(*self._pool(parts), group)
        heights = np.cumsum(rises)
        return Tree(parts[self.host], merges, heights / heights.max(initial=1e-300))


def _classical_scaling(fitted: FittedModel, means: Floats, units: Labels) -> tuple[Floats, float]:
    """Return points, and their unit of length, by landmark multidimensional scaling."""
    marks = np.linspace(0, len(means) - 1, min(len(means), MAX_LANDMARKS)).astype(int)
    distances = _root(fitted, fitted.dissimilarities(means, units[marks], means[marks]))
    distances += _root(fitted, fitted.dissimilarities(means[marks], units, means)).T
    scale = distances.max() or 1.0
    squares = (distances / scale) ** 2
    squares -= squares[marks].mean(axis=0)
    products = (squares.mean(axis=1, keepdims=True) - squares) / 2
    with serial_blas():
        sizes, axes = np.linalg.eigh(products[marks])
        real = np.flatnonzero(sizes > 1e-10 * sizes[-1])[-MAX_DIMENSIONS:]
        points = products @ (axes[:, real] / np.sqrt(sizes[real]))
    return (points if len(real) else np.zeros((len(means), 1))), scale / 2


def _nearest_filled(fitted: FittedModel, grid: Grid, filled: Labels) -> Labels:
    """Give each cell the filled one that is nearest along the map, in prototypes' distances."""
    if len(filled) == fitted.units:
        return filled
    first, second = grid.edges.T.astype(np.int32)
    lengths = paired_distances(fitted, fitted.centres[first], second, fitted.centres[second])
    lengths += 1e-6 * lengths.max(initial=1e-100)  # among equals, the fewest steps
    graph = csr_array((lengths, (first, second)), shape=(fitted.units,) * 2)
    hosts = dijkstra(graph, False, filled, return_predecessors=True, min_only=True)[2]
    return np.searchsorted(filled, hosts).astype(np.int32)


def _k_means(points: Floats, masses: Floats, k: int) -> Labels:
    if k in (1, len(points)):
        return np.arange(len(points), dtype=np.int32) % k
    # Cells that differ only in what has no weight coincide, and k groups are still wanted.
    points = np.column_stack([points, np.linspace(0, 1e-6, len(points))])
    rows, distance = EncodedRows(Block.of(points, masses)), resolve("euclidean")
    encoding = Encoding.learn(points, len(points), distance.coding)
    stats = measure_columns(rows, encoding, distance, Scaling())
    restarts = min(max(2**22 // (points.size * k), 4), MAX_RESTARTS)
    return _renumber(k_means(rows, Objective(stats, Weighting(), distance), k, restarts)[1])


def _renumber(labels: Labels) -> Labels:
    return pd.factorize(labels)[0].astype(np.int32)


def _ward(means: Floats, masses: Floats, group: Labels) -> tuple[Labels, Floats]:
    """Join, again and again, the two nodes whose union raises the dispersion least."""
    nodes, merges, rises = np.arange(len(means)), [], []
    squares = cdist(means, means, "sqeuclidean")
    costs = squares * masses / (1 + masses / masses[:, None])
    np.fill_diagonal(costs, np.inf)
    within = len(means) - len(set(group.tolist()))
    for step in range(len(means) - 1):
        allowed = np.where(group == group[:, None], costs, np.inf) if step < within else costs
        a, b = divmod(int(allowed.argmin()), len(means))
        merges.append((nodes[a], nodes[b]))
        rises.append(costs[a, b])
        # Lance and Williams's update.
        joined = (masses[a] + masses) * costs[a] + (masses[b] + masses) * costs[b]
        costs[a] = costs[:, a] = (joined - masses * rises[-1]) / (masses[a] + masses[b] + masses)
        costs[b] = costs[:, b] = np.inf
        nodes[a], masses[a] = len(means) + step, masses[a] + masses[b]
    return np.array(merges, np.int32).reshape(-1, 2), np.array(rises)
