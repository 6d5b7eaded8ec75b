"""Measures of a fitted model on a table."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._estimators.base import Estimator, unwrap
from .._estimators.fitted import FittedModel
from .._kernels import using_threads
from .._training.moments import per_mass
from .._types import Floats, Labels, Table
from ..grid import Grid

COMPARED_UNITS = 512  # prototypes that stand as rows at one time


def quantization_error(model: Estimator, X: Table) -> float:
    """Return the rows' mean dissimilarity, as `transform` gives it, to their nearest unit.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
    X : table
        Rows with nothing in them are left out.

    Returns
    -------
    float
        In the scaled units of the criterion, with no root taken. Lower is better.

    Examples
    --------
    >>> import symsom
    >>> X = [[0], [2], [10], [12]]
    >>> symsom.metrics.quantization_error(symsom.KMeans(2, scale=False).fit(X), X)
    1.0
    """
    return _mean(unwrap(model)._from_costs(X, partial(np.min, axis=1)))


def topographic_error(som: Estimator, X: Table) -> float:
    """Return the share of rows whose two nearest cells do not touch.

    A cell touches six others on a hexagonal grid, and eight on a rectangular one.

    Parameters
    ----------
    som : SOM
    X : table

    Returns
    -------
    float
        From 0, for a map that keeps neighbours together, to 1.
    """
    som = unwrap(som)
    if (grid := som._fitted.grid) is None:
        raise ValueError(f"topographic_error needs a SOM, not a {type(som).__name__}")
    return _mean(som._from_costs(X, partial(_is_topographic_error, grid)))


def _is_topographic_error(grid: Grid, costs: Floats) -> Floats:
    rows, empty = np.arange(len(costs)), np.isnan(costs[:, 0])
    first = costs.argmin(axis=1)
    costs[rows, first] = np.inf
    return np.where(empty, np.nan, grid.distance(first, costs.argmin(axis=1)) > 1.5)


def explained_dispersion(model: Estimator, X: Table, *, groups: ArrayLike | None = None) -> float:
    """Return 1 - within / total, under the model's distance and weights.

    Within is the rows' dissimilarity to their own prototypes. Total is that to the prototype of
    all the training rows, under the same weights. Neither includes `reg`.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
    X : table
    groups : array of shape (units,), optional
        Each unit's group, such as a map's superclusters. The means of the groups' training rows,
        and of all of them, then stand for the prototypes.

    Returns
    -------
    float
        At most 1. It grows with the number of units or groups.
    """
    model = unwrap(model)
    fitted = model._fitted
    own, overall = fitted.centres, np.tile(fitted.stats.centre, (fitted.units, 1))
    if groups is not None:
        codes = unit_groups(fitted, groups)
        own, overall = _group_means(fitted, codes), _group_means(fitted, np.zeros_like(codes))
    with using_threads(model.n_jobs):
        rows = model._open(X)
        within, total = (fitted.criterion(rows, crisp=True, centres=c) for c in (own, overall))
    return float(1 - within / total) if total else 0.0


def unit_groups(fitted: FittedModel, groups: ArrayLike) -> Labels:
    """Number the groups that are given for a model's units."""
    if np.shape(groups) != (fitted.units,):
        raise ValueError(f"groups has shape {np.shape(groups)}, but there are {fitted.units} units")
    return pd.factorize(np.asarray(groups), use_na_sentinel=False)[0].astype(np.int32)


def _group_means(fitted: FittedModel, groups: Labels) -> Floats:
    pooled = fitted.moments.pooled(groups)
    return fitted.stats.origin + per_mass(pooled.sums, pooled.masses)[groups]


def partition_coefficient(model: Estimator, X: Table) -> float:
    """Return the rows' mean sum of squared memberships.

    Parameters
    ----------
    model : FuzzyCMeans
    X : table

    Returns
    -------
    float
        From 1 / n_clusters, if all memberships are equal, to 1 if they are crisp.
    """
    model = unwrap(model)
    fitted = model._fitted
    if fitted.fuzzifier is None:
        raise ValueError(f"partition_coefficient needs a FuzzyCMeans, not a {type(model).__name__}")
    with using_threads(model.n_jobs):
        rows = model._open(X)
        squares = np.asarray((fitted.memberships(rows) ** 2).sum(axis=1))
        return _mean(np.where(np.asarray(fitted.labels(rows)) < 0, np.nan, squares))


def xie_beni(model: Estimator, X: Table) -> float:
    """Return J per row over the least dissimilarity between two prototypes.

    Neither includes `reg`. With a fuzzifier of 2, this is Xie and Beni's index.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
        With at least two units.
    X : table

    Returns
    -------
    float
        Lower is better. It is infinite if two prototypes are equal.
    """
    model = unwrap(model)
    fitted, separation = model._fitted, np.inf
    if fitted.units < 2:
        raise ValueError("xie_beni needs at least two units")
    with using_threads(model.n_jobs):
        for start in range(0, fitted.units, COMPARED_UNITS):
            between = fitted.dissimilarities(fitted.centres[start : start + COMPARED_UNITS])
            np.fill_diagonal(between[:, start:], np.inf)
            separation = min(separation, between.min())
        rows = model._open(X)
        compactness = fitted.criterion(rows) / rows.count
    return float(compactness / separation) if separation else np.inf


def _mean(values: ArrayLike) -> float:
    """Average over the rows that are not empty."""
    values = np.asarray(values)
    if np.isnan(values).all():
        raise ValueError("every row of X is empty")
    return float(np.nanmean(values))
