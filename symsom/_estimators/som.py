"""The batch self-organizing map."""

from collections.abc import Iterator
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_choice, check_number, check_whole
from .._training.costs import Model
from .._training.loop import Outcome
from .._training.membership import Hard
from .._training.objective import Objective
from .._training.starts import PCA_ROWS, Plane, fill_gaps, random_rows
from .._types import FeatureWeights, Floats, Mask, Seed, Table
from ..distances import Distance
from ..grid import Grid
from .base import Estimator
from .batch import MAX_REPEATS
from .plan import Plan, Problem
from .superclusters import SuperclusterMixin


class SOM(SuperclusterMixin, Estimator):
    """de Carvalho's batch self-organizing map, with learned variable weights.

    Parameters
    ----------
    grid : (rows, columns) or Grid, optional
        By default, a rectangular grid is sized from the data.
    n_groups : int, optional
        Into how many groups the cells are merged for `groups_`. By default, the suggested number.
    assignment : {"auto", "nearest", "neighborhood"}
        ``"nearest"`` is Kohonen's rule, which fills the map. ``"neighborhood"`` is de Carvalho's,
        which lowers J but drives rows to the corners. ``"auto"`` cools with the first, and spends
        the last sixth of the epochs at the final radius with the second, if touching cells pull
        on each other by under a quarter there (t_min up to 0.6, or under 1 for a bubble).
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
    distance : str or a distance
        ``"euclidean"``, ``"cityblock"``, ``"hausdorff"``, ``"wasserstein"``, ``"kl"``,
        ``"mahalanobis"``, or one such as `Minkowski`, `InnerProduct` or `Separable`.
    weighting : {"auto", "product", "sum", None}
        ``"auto"`` gives no weight to the variables that carry no structure, nor to a few far rows.
        The others are as published: the weights multiply to 1, add to 1, or are not learned.
    feature_weights : dict or array of shape (variables,), optional
        Fixed multipliers of the variables' scaled losses, 1 by default. A variable at 2 counts
        like two copies of itself. One at 0 is supplementary: it gets prototypes, but moves no row.
    scope : {"global", "local"}
        One set of weights, or one for each unit.
    weight_by : {"variable", "component"}
        With ``"component"``, each variable's location and spread have a weight of their own.
    beta : float or array of shape (units,)
        The exponent of sum weights, above 1. One for each unit needs ``scope="local"``.
    reg : float
        The share of a variable's overall dispersion that is added to each of its losses, which
        bounds its weight. With 0, a variable that is constant within a unit takes all the weight.
        Under ``"auto"`` it matters only where weights are learned, and local ones have at least 1
        if a column has one value in half of the rows.
    scale : bool
        Whether to give each variable the same overall dispersion. Prototypes are in the data's
        own units either way.
    warm_start : bool
        Whether `fit` continues from the last fit, with its distance, weighting and scales.
    half_life : float, optional
        For `partial_fit`: the number of rows after which a row counts half as much. By default a
        row counts in proportion to its place in the stream, which settles on a steady one.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        Threads: by default, as many as OpenMP and the CPU quota allow. No result depends on it.
    verbose : int
        Whether to show a progress bar.

    Attributes
    ----------
    grid_ : Grid
    groups_ : array of shape (rows,)
        Each row's group, or -1 for a row with nothing in it.
    radius_ : (float, float)
    labels_ : array of shape (rows,)
        As `predict` gives them.
    prototypes_ : table
        One row for each unit, in the form and the units of the data.
    weights_ : array of shape (units, variables or components)
        Global weights are repeated. A variable that takes no part has 0, and under ``"auto"``
        most others have 1.
    weight_names_ : array of str
        The names of the columns of `weights_`.
    variable_names_ : array of shape (variables,)
    feature_importances_ : array of shape (variables,)
        Each variable's part in setting the units apart, as far as other variables bear it out.
        They add to 1, and noise is near 0.
    far_rows_ : array of int
        The positions of the rows to which ``weighting="auto"`` gave no weight, in `fit` or in a
        stream's warm-up.
    criterion_ : float
        The final J.
    history_ : array of shape (n_iter_,)
        J after each pass.
    n_iter_ : int
    n_samples_seen_ : int
        By the last `fit` and every `partial_fit` since.
    n_features_in_ : int
        The columns of X, in which an interval may have been two.
    feature_names_in_ : array of str
        Their names, if they had any.

    References
    ----------
    F. de Carvalho, "A batch self-organizing maps algorithm for interval-valued data" (slides).

    Examples
    --------
    >>> import symsom
    >>> X = symsom.datasets.make_intervals(90, 4, n_clusters=3, random_state=0).data
    >>> som = symsom.SOM(grid=(3, 4)).fit(X)
    >>> som.prototypes_.shape, som.predict(X).shape
    ((12, 4), (90,))
    """

    def __init__(
        self,
        grid: tuple[int, int] | Grid | None = None,
        *,
        n_groups: int | None = None,
        distance: str | Distance = "euclidean",
        weighting: str | None = "auto",
        feature_weights: FeatureWeights = None,
        scope: str = "global",
        weight_by: str = "variable",
        beta: ArrayLike = 2.0,
        reg: float = 0.1,
        scale: bool = True,
        assignment: str = "auto",
        radius: tuple[float, float] | None = None,
        n_epochs: int = 30,
        init: str | Table = "pca",
        n_init: int = 1,
        warm_start: bool = False,
        half_life: float | None = None,
        cooling: int = 0,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    grid: tuple[int, int] | Grid | None
    n_groups: int | None
    assignment: str
    radius: tuple[float, float] | None
    n_epochs: int
    cooling: int

    def _check_parameters(self) -> Distance:
        as_grid(self.grid)
        if self.n_groups is not None:
            check_whole("n_groups", self.n_groups)
        check_choice("assignment", self.assignment, "auto", "nearest", "neighborhood")
        check_whole("n_epochs", self.n_epochs, most=MAX_REPEATS)
        check_whole("n_init", self.n_init, most=MAX_REPEATS)
        check_whole("cooling", self.cooling, 0)
        if isinstance(self.init, str):
            check_choice("init", self.init, "pca", "random")
        if self.radius is not None:
            if np.shape(self.radius) != (2,):
                raise ValueError(f"radius must be (t_max, t_min); got {self.radius!r}")
            check_number("radius: t_min", self.radius[1], 1e-100)
            check_number("radius: t_max, which comes first,", self.radius[0], self.radius[1])
        return super()._check_parameters()

    def _plan(self, problem: Problem) -> "MapPlan":
        return MapPlan(self, problem)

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

    def _finish(self, plan: Plan, problem: Problem, outcome: Outcome) -> None:
        plan = cast(MapPlan, plan)
        self.grid_, self.radius_ = plan.grid, plan.radius


def as_grid(grid: tuple[int, int] | Grid | None) -> Grid:
    if grid is None or isinstance(grid, Grid):
        return grid or Grid()
    if np.shape(grid) != (2,):
        raise ValueError(f"grid must be (rows, columns), a Grid or None; got {grid!r}")
    return Grid(*grid)


class MapPlan(Plan):
    grid: Grid
    passes: int
    last: Hard

    def __init__(self, som: SOM, problem: Problem) -> None:
        self.rows, self.stats, self.complete = (
            problem.rows,
            problem.objective.stats,
            problem.complete,
        )
        self.init, self.assignment, warm = som.init, som.assignment, problem.resumed
        self.passes, self.restarts, self.grid = som.n_epochs, int(som.n_init), as_grid(som.grid)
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
        # Under a wide neighbourhood, de Carvalho's rule would empty the map.
        wide = self.radius[1] >= 1 if self.grid.neighborhood == "bubble" else self.radius[1] > 0.6
        if wide and self.assignment == "auto":
            self.assignment = "nearest"
        self.last = final_rule(self.grid, self.radius[1], self.assignment)

    @cached_property
    def plane(self) -> Plane:
        return Plane.of(self.rows, self.stats)

    def _count(self) -> int:
        """Count the rows; in a small table, only those that a map can tell apart."""
        if self.rows.count > PCA_ROWS or not self.complete:
            return self.rows.count
        values = fill_gaps(self.rows.sample(PCA_ROWS).values, self.stats)
        return len({row.tobytes() for row in values[:, self.stats.informative > 0]})

    def schedule(self) -> Iterator[Hard]:
        t_max, t_min = self.radius
        cooling = self.passes - max(1, self.passes // 6) * (self.assignment == "auto")
        for epoch in range(min(cooling + 1, self.passes)):
            radius = t_max * (t_min / t_max) ** (epoch / max(cooling, 1))
            yield Hard(self.grid._at_radius(radius), self.assignment == "neighborhood")
        for _ in range(max(1, self.passes - cooling)):
            yield self.last

    def starts(self, first: int, runs: int, rng: np.random.Generator) -> Floats:
        planar = self.init == "pca" and first == 0
        starts = (
            [self.plane.lay(self.grid.positions, self.grid.hexagonal, self.stats)] if planar else []
        )
        if runs > planar:
            starts.append(random_rows(self.rows, self.stats, runs - planar, self.units, rng))
        return np.concatenate(starts)

    def has_converged(self, objective: Objective, before: Model, after: Model) -> Mask:
        return np.zeros(len(after.prototypes), bool)  # a map cools to the end


def final_rule(grid: Grid, t_min: float, assignment: str) -> Hard:
    """Return the membership of a map's last pass, by which it also predicts."""
    return Hard(grid._at_radius(t_min), assignment != "nearest")
