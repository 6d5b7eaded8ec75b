"""The tree in which a map's cells merge, grown from each cell's sums alone."""

import heapq
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from .._types import Floats, Labels
from .fitted import Fitted

REG = 0.01  # the share of a variable's overall variance that is added to each group's
FREE_GROUPS = 64  # from this many down, groups need not touch in order to merge
MOST_SUGGESTED = 30
HANDICAP = 0.2  # the silhouette favours a split in two, even of several clear clusters


class Sums:
    """Lines of moments with the rows' weight appended. A union's line is the sum of its parts'."""

    def __init__(self, fitted: Fitted) -> None:
        self.space = space = fitted.space
        self.lines = np.column_stack([fitted.own_moments, fitted.masses])
        self.width = len(space.group)
        self.starts = np.sort(space.lead)
        self.active = space.gains[self.starts] > 0
        self.whole = self.lines.sum(axis=0, keepdims=True)
        self.overall = np.maximum(self._variances(self.whole, 0.0), 1e-250)

    def pool(self, groups: Labels, lines: Floats | None = None) -> Floats:
        members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        return members @ (self.lines if lines is None else lines)

    def moments(self, lines: Floats) -> tuple[Floats, Floats]:
        """Return each column's mean about the origin, and its variance; NaN if never seen."""
        seen = lines[:, 2 * self.width : -1]
        seen = np.where(seen > 0, seen, np.nan)
        means = lines[:, : self.width] / seen
        return means, np.maximum(lines[:, self.width : 2 * self.width] / seen - means**2, 0)

    def _variances(self, lines: Floats, unseen: Any) -> Floats:
        columns = self.moments(lines)[1] * self.space.gains
        variances = np.add.reduceat(columns, self.starts, axis=1)[:, self.active]
        return np.where(np.isnan(variances), unseen, variances)

    def _shares(self, lines: Floats) -> Floats:
        return self._variances(lines, self.overall) / self.overall + REG

    def criterion(self, lines: Floats) -> Floats:
        """Return each group's J under its own best product weights: a geometric mean."""
        logs = np.log(self._shares(lines))
        return lines[:, -1] * np.exp(logs.sum(axis=1) / max(logs.shape[1], 1))

    def silhouette(self, groups: Labels) -> float:
        """Return the mean width, from root mean square distances between cells and groups.

        The distance has the global product weights that suit these groups best.
        """
        filled = self.lines[:, -1] > 0
        cells, own, pooled = self.lines[filled], groups[filled], self.pool(groups)
        weights = np.zeros(len(self.starts))
        weights[self.active] = 1 / (pooled[:, -1] @ self._shares(pooled) * self.overall[0])
        gains = self.space.gains * np.repeat(weights, np.diff(self.starts, append=self.width))
        (here, spread), (there, spreads) = self._points(cells, gains), self._points(pooled, gains)
        squares = np.maximum(spread[:, None] + spreads - 2 * here @ there.T, 0)
        index = np.arange(len(cells))
        # A row is not its own neighbour. The lightest cell holds at least one.
        sizes = pooled[own, -1] / min(cells[:, -1].min(), 1)
        inner = np.sqrt(squares[index, own] * sizes / np.maximum(sizes - 1, 1e-9))
        squares[index, own] = np.inf
        outer = np.sqrt(squares.min(axis=1))
        widths = (outer - inner) / np.maximum(np.maximum(inner, outer), 1e-300)
        return float(np.average(widths * (sizes > 1), weights=cells[:, -1]))

    def _points(self, lines: Floats, gains: Floats) -> tuple[Floats, Floats]:
        """Return the rows' mean, and their mean squared length."""
        means, variances = map(np.nan_to_num, self.moments(lines))
        return means * np.sqrt(gains), (means**2 + variances) @ gains


@dataclass(frozen=True)
class Tree:
    """The leaves are the cells that hold rows. Merge t makes node `leaves + t`."""

    leaf: Labels  # of each cell; an empty one has a neighbour's
    merges: Labels  # (leaves - 1, 2)
    heights: Floats  # the criterion's rise so far, as a share of its rise to one group
    sums: Sums

    @classmethod
    def grow(cls, fitted: Fitted, edges: Any) -> "Tree":
        sums, leaf = Sums(fitted), _adopt_empty_cells(fitted, edges)
        merges, rises = _merge(sums, sums.pool(leaf), leaf[edges])
        heights = np.cumsum(np.maximum(rises, 0))
        return cls(leaf, merges, heights / heights.max(initial=1e-300), sums)

    @property
    def leaves(self) -> int:
        return len(self.merges) + 1

    def cut(self, k: int) -> Labels:
        """Return each cell's group, numbered in the order of their first cells."""
        made = self.leaves - k
        parents = np.repeat(self.leaves + np.arange(made), 2)
        links = (np.ones(2 * made), (self.merges[:made].ravel(), parents))
        graph = coo_array(links, shape=(self.leaves + made,) * 2)
        parts = connected_components(graph, directed=False)[1][self.leaf]
        first = np.unique(parts, return_index=True)[1]
        return first.argsort().argsort()[parts].astype(np.int32)

    @cached_property
    def suggested(self) -> int:
        def merit(k: int) -> float:
            return self.sums.silhouette(self.cut(k)) * (1 - HANDICAP / k)

        return max(range(2, min(self.leaves, MOST_SUGGESTED) + 1), key=merit, default=1)


def _adopt_empty_cells(fitted: Fitted, edges: Any) -> Labels:
    """Give each cell the filled one that is nearest along the map, in prototypes' distances."""
    first, second = fitted.model.prototypes[0][edges.T]
    lengths = np.linalg.norm((first - second) * fitted.space.standardizer, axis=1)
    lengths += 1e-6 * lengths.max(initial=1e-100)  # among equals, the fewest steps
    graph = csr_array((lengths, tuple(edges.T.astype(np.int32))), shape=(fitted.units,) * 2)
    filled = np.flatnonzero(fitted.masses > 0)
    hosts = dijkstra(graph, False, filled, return_predecessors=True, min_only=True)[2]
    return np.searchsorted(filled, hosts).astype(np.int32)


def _merge(sums: Sums, leaves: Floats, edges: Any) -> tuple[Labels, Floats]:
    """Join, again and again, the two groups whose union raises the criterion least."""
    count = len(leaves)
    lines = np.vstack([leaves, np.zeros_like(leaves)])
    costs = np.append(sums.criterion(leaves), np.zeros(count))
    near: dict[int, set[int]] = {node: set() for node in range(count)}
    offers: list[tuple[float, int, int]] = []
    merges, rises = [], []

    def offer(pairs: list[tuple[int, int]]) -> None:
        first, second = np.array(pairs, int).reshape(-1, 2).T
        raised = sums.criterion(lines[first] + lines[second]) - costs[first] - costs[second]
        for rise, (a, b) in zip(raised.tolist(), pairs, strict=True):
            heapq.heappush(offers, (rise, a, b))
            near[a].add(b)
            near[b].add(a)

    offer([(a, b) for a, b in edges.tolist() if a != b])
    for node in range(count, 2 * count - 1):
        if len(near) == min(count, FREE_GROUPS):
            offer(list(combinations(near, 2)))
        rise, a, b = heapq.heappop(offers)
        while a not in near or b not in near:
            rise, a, b = heapq.heappop(offers)
        lines[node], costs[node] = lines[a] + lines[b], costs[a] + costs[b] + rise
        others, near[node] = near.pop(a) | near.pop(b), set()
        offer([(other, node) for other in others if other in near])
        merges.append((a, b))
        rises.append(rise)
    return np.array(merges, np.int32).reshape(-1, 2), np.array(rises)
