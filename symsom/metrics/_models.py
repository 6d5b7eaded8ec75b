"""Measures of a fitted model on a table. None holds a rows x units array."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._estimators import SOM, FuzzyCMeans
from .._estimators.base import Estimator
from .._kernels import using_threads
from .._training.membership import Fuzzy
from .._training.rows import DENSE_VALUES, Block
from .._types import Floats, Table
from ..grid import Grid


def quantization_error(model: Estimator, X: Table) -> float:
    """Return the rows' mean dissimilarity, as `transform` gives it, to their nearest unit."""
    return _mean(model._from_costs(X, partial(np.min, axis=1)))


def topographic_error(som: SOM, X: Table) -> float:
    """Return the share of rows whose two nearest units do not touch.

    A cell touches six others on a hexagonal grid, and eight on a rectangular one.
    """
    _require(som, SOM, "topographic_error")
    return _mean(som._from_costs(X, partial(_is_torn, som.grid_)))


def _is_torn(grid: Grid, costs: Floats) -> Floats:
    rows, empty = np.arange(len(costs)), np.isnan(costs[:, 0])
    first = costs.argmin(axis=1)
    costs[rows, first] = np.inf
    return np.where(empty, np.nan, grid.distance(first, costs.argmin(axis=1)) > 1.5)


def explained_dispersion(model: Estimator, X: Table) -> float:
    """Return 1 - within / total, under the model's distance and weights.

    Within is the rows' dissimilarity to their own prototypes. Total is that to the prototype of
    all the training rows, under the same weights. Neither includes `reg`.
    """
    fitted = model._fitted
    bare = fitted.objective.bare
    centres = np.tile(fitted.space.centre, (1, fitted.units, 1))
    with using_threads(model.n_jobs):
        partition = fitted.crisp_partition(model._open(X))
        within = bare.criterion(partition, fitted.model)[0]
        total = bare.criterion(partition, fitted.model._replace(prototypes=centres))[0]
    return float(1 - within / total) if total else 0.0


def partition_coefficient(model: FuzzyCMeans, X: Table) -> float:
    """Return the rows' mean sum of squared memberships: 1 if crisp, 1 / n_clusters if all equal."""
    _require(model, FuzzyCMeans, "partition_coefficient")
    return _mean(model._from_costs(X, partial(_squared_memberships, Fuzzy(model.fuzzifier_))))


def _squared_memberships(membership: Fuzzy, costs: Floats) -> Floats:
    empty = np.isnan(costs[:, 0])
    return np.where(empty, np.nan, np.square(membership.degrees(costs)).sum(axis=1))


def xie_beni(model: Estimator, X: Table) -> float:
    """Return J per row over the least dissimilarity between two prototypes. Lower is better.

    Neither includes `reg`. With a fuzzifier of 2, this is Xie and Beni's index.
    """
    fitted = model._fitted
    if fitted.units < 2:
        raise ValueError("xie_beni needs at least two units")
    bare = fitted.objective.bare
    costs, separation, start = bare.costs(fitted.model), np.inf, 0
    prototypes = Block(fitted.model.prototypes[0], None, np.empty((0, 0), np.int32), False)
    with using_threads(model.n_jobs):
        for slab in prototypes.slabs(costs.slab_width(), DENSE_VALUES):
            between = costs(slab)
            np.fill_diagonal(between[:, start:], np.inf)
            separation, start = min(separation, between.min()), start + len(slab)
        rows = model._open(X)
        compactness = bare.criterion(fitted.partition(rows), fitted.model)[0] / rows.count
    return float(compactness / separation) if separation else np.inf


def _require(model: Estimator, kind: type, metric: str) -> None:
    if not isinstance(model, kind):
        raise ValueError(f"{metric} needs a {kind.__name__}, not a {type(model).__name__}")
    check_is_fitted(model)


def _mean(values: Any) -> float:
    """Average over the rows that are not empty."""
    values = np.asarray(values)
    if np.isnan(values).all():
        raise ValueError("every row of X is empty")
    return float(np.nanmean(values))
