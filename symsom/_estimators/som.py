"""The batch self-organizing map."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._checks import check_choice, check_number, check_whole
from .._training.loop import Outcome
from .._training.membership import Hard
from .._training.objective import Objective
from .._training.rows import Rows
from .._training.space import Space
from .._training.starts import PCA_ROWS, Plane, fill_gaps, random_rows
from .._types import Floats
from ..distances import Distance
from ..grid import Grid
from .base import MOST_REPEATS, Estimator
from .superclusters import SuperclusterMixin


class SOM(SuperclusterMixin, Estimator):
    """de Carvalho's batch self-organizing map, with learned variable weights.

    Parameters
    ----------
    grid : (rows, columns) or Grid, optional
        By default, a rectangular grid is sized from the data.
    assignment : {"auto", "nearest", "neighborhood"}
        ``"nearest"`` is Kohonen's rule, which fills the map. ``"neighborhood"`` is de Carvalho's,
        which lowers J but drives rows to the corners. ``"auto"`` cools with the first, and spends
        the last sixth of the epochs at the final radius with the second.
    radius : (t_max, t_min), optional
        The radius falls geometrically; by default from 0.233 x the grid's diameter to 0.33, and
        from twice those for a bubble.
    n_epochs : int
        Passes over the data, after the first assignment.
    init : {"pca", "random"} or table
        The plane of the first two principal components, random rows, or prototypes in the form
        of X. With ``"pca"``, any restarts after the first begin from random rows.
    n_init : int
        Restarts. The one with the least J is kept.
    cooling : int
        For `partial_fit`: the rows of a stream over which the radius falls from t_max to t_min.
        With 0, only the batch fit of the first rows cools, and the rest are learned at t_min.
    {shared parameters}

    Attributes
    ----------
    grid_ : Grid
    radius_ : (float, float)
    {shared attributes}

    References
    ----------
    F. de Carvalho, "A batch self-organizing maps algorithm for interval-valued data" (slides).
    """

    def __init__(
        self,
        grid: tuple[int, int] | Grid | None = None,
        *,
        distance: str | Distance = "euclidean",
        weighting: str | None = "product",
        scope: str = "global",
        weight_by: str = "variable",
        beta: Any = 2.0,
        reg: float = 0.1,
        scale: bool = True,
        assignment: str = "auto",
        radius: tuple[float, float] | None = None,
        n_epochs: int = 30,
        init: Any = "pca",
        n_init: int = 1,
        warm_start: bool = False,
        half_life: float | None = None,
        cooling: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    grid: Any
    assignment: str
    radius: Any
    n_epochs: int
    cooling: int

    def _check_parameters(self) -> Distance:
        as_grid(self.grid)
        check_choice("assignment", self.assignment, "auto", "nearest", "neighborhood")
        check_whole("n_epochs", self.n_epochs, most=MOST_REPEATS)
        check_whole("n_init", self.n_init, most=MOST_REPEATS)
        check_whole("cooling", self.cooling, 0)
        if isinstance(self.init, str):
            check_choice("init", self.init, "pca", "random")
        if self.radius is not None:
            if np.shape(self.radius) != (2,):
                raise ValueError(f"radius must be (t_max, t_min); got {self.radius!r}")
            check_number("radius: t_min", self.radius[1], 1e-100)
            check_number("radius: t_max, which comes first,", self.radius[0], self.radius[1])
        return super()._check_parameters()

    def _plan(self, rows: Rows, objective: Objective, warm: bool) -> "MapPlan":
        return MapPlan(self, rows, objective.space, warm)

    def _planned_units(self) -> int:
        grid = as_grid(self.grid)
        return 0 if grid.rows is None else grid.size

    def _check_continuation(self) -> None:
        grid = as_grid(self.grid)
        if grid.rows is not None and grid != self.grid_:
            raise ValueError(f"partial_fit continues a fit on {self.grid_}, and not on {grid}")

    def _streaming_rule(self, seen: int) -> Hard:
        t_max, t_min = self.radius_ if self.radius is None else self.radius
        radius = t_max * (t_min / t_max) ** (seen / self.cooling) if seen < self.cooling else t_min
        return Hard(self.grid_._at_radius(radius), self.assignment == "neighborhood")

    def _finish(self, plan: "MapPlan", rows: Rows, outcome: Outcome) -> None:
        self.grid_, self.radius_ = plan.grid, plan.radius


def as_grid(grid: Any) -> Grid:
    if grid is None or isinstance(grid, Grid):
        return grid or Grid()
    if np.shape(grid) != (2,):
        raise ValueError(f"grid must be (rows, columns), a Grid or None; got {grid!r}")
    return Grid(*grid)


class MapPlan:
    tol: float | None = None

    def __init__(self, som: SOM, rows: Rows, space: Space, warm: bool) -> None:
        self.rows, self.space = rows, space
        self.init, self.assignment = som.init, som.assignment
        self.passes, self.restarts = som.n_epochs, som.n_init
        self.grid: Grid = as_grid(som.grid)
        if self.grid.rows is None:
            self.grid = (
                som.grid_ if warm else self.grid._sized(self._count(), self.plane.deviations)
            )
        if warm and self.grid.shape != som.grid_.shape:
            raise ValueError(
                f"warm_start continues a grid of {som.grid_.shape}, and not of {self.grid.shape}"
            )
        self.units = self.grid.size
        self.radius: tuple[float, float]
        if som.radius is not None:
            self.radius = float(som.radius[0]), float(som.radius[1])
        elif warm:  # the map is in order already
            self.radius = som.radius_[1], som.radius_[1]
        else:
            stretch = 2 if self.grid.neighborhood == "bubble" else 1
            self.radius = stretch * max(0.233 * self.grid.diameter, 0.5), stretch * 0.33
        self.last: Any = final_rule(self.grid, self.radius[1], self.assignment)

    @cached_property
    def plane(self) -> Plane:
        return Plane.of(self.rows, self.space)

    def _count(self) -> int:
        """Count the rows; in a small table, only those that a map can tell apart."""
        if self.rows.count > PCA_ROWS or not self.rows.complete:
            return self.rows.count
        values = fill_gaps(self.rows.sample(PCA_ROWS).values, self.space)
        return len({row.tobytes() for row in values})

    def schedule(self) -> Iterator[Hard]:
        t_max, t_min = self.radius
        cooling = self.passes - max(1, self.passes // 6) * (self.assignment == "auto")
        for epoch in range(min(cooling + 1, self.passes)):
            radius = t_max * (t_min / t_max) ** (epoch / max(cooling, 1))
            yield Hard(self.grid._at_radius(radius), self.assignment == "neighborhood")
        for _ in range(max(1, self.passes - cooling)):
            yield self.last

    def starts(self, objective: Objective, first: int, runs: int, rng: Any) -> Floats:
        planar = self.init == "pca" and first == 0
        starts = [self.plane.lay(self.grid.positions, self.space)] if planar else []
        if runs > planar:
            starts.append(random_rows(self.rows, self.space, runs - planar, self.units, rng))
        return np.concatenate(starts)


def final_rule(grid: Grid, t_min: float, assignment: str) -> Hard:
    """Return the membership of a map's last pass, by which it also predicts."""
    return Hard(grid._at_radius(t_min), assignment != "nearest")
