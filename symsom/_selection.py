"""Evidence for a number of groups, and for each group."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from . import metrics
from ._checks import check_whole
from ._encoding import is_lazy, take_rows
from ._encoding.inputs import check_form
from ._estimators import SOM
from ._estimators.base import Estimator
from ._estimators.superclusters import look_up
from ._training.rows import sample_positions
from ._types import Floats, Labels, Positions, Seed, Table

KEPT = 2 / 3  # of the rows in a resample: about as many as a bootstrap sample holds


def stability(
    model: Estimator,
    X: Table,
    k: int | None = None,
    *,
    n_resamples: int = 10,
    sample_size: int | None = 5000,
    random_state: Seed = 0,
) -> pd.Series:
    """Return how well each cluster, or each of a map's groups, comes back on resamples of X.

    A copy of the model is fitted on a random two thirds of the rows, and labels all of them. Each
    group is compared with the most similar new one by the Jaccard index: the rows in both, over
    the rows in either.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
        It is not changed. If it is not fitted, a copy is fitted on X.
    X : table
    k : int, optional
        For a map, the number of groups, as for `SOM.superclusters`.
    n_resamples : int
    sample_size : int or None
        A larger table in memory is judged on a fixed random sample of this many rows.
    random_state : int or Generator, optional
        The seed of the resamples.

    Returns
    -------
    Series
        Each group's mean index, from 0 to 1; NaN for a group with no row in X. Under about 0.6 a
        group is not to be trusted, and from about 0.85 it is firm.

    References
    ----------
    C. Hennig, "Cluster-wise assessment of cluster stability", Computational Statistics and Data
    Analysis, 2007.

    Examples
    --------
    >>> import symsom
    >>> X = symsom.datasets.make_intervals(200, 6, 3, random_state=0).data
    >>> symsom.stability(symsom.KMeans(3, random_state=0), X).tolist()
    [1.0, 1.0, 1.0]
    """
    _check(model, n_resamples)
    model, X = _fitted(model, X), _sample(X, sample_size)
    k = int(model._groups(k).max()) + 1
    [indices] = _jaccard_indices(model, X, [k], n_resamples, random_state)
    name = "group" if isinstance(model, SOM) else "cluster"
    return pd.Series(indices, name="stability").rename_axis(name)


def select_k(
    model: Estimator,
    X: Table,
    ks: Iterable[int] = range(2, 11),
    *,
    n_resamples: int = 10,
    sample_size: int | None = 5000,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Compare numbers of clusters, or of a map's groups.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
        It is not changed. A clustering is fitted anew for each k. A map is cut into each k, and
        a copy is fitted on X first if it is not fitted.
    X : table
    ks : iterable of int
    n_resamples, sample_size, random_state
        As for `stability`.

    Returns
    -------
    DataFrame
        A row for each k, with the `metrics.silhouette` (NaN for one group), the
        `metrics.explained_dispersion`, and the mean `stability` of the groups. Higher is better,
        but the explained dispersion grows with k: look for where it levels off. A clustering is
        measured under the weights that it learns for that k. There is no row for a k that the
        rows, or the filled cells, are too few for.

    Examples
    --------
    >>> import symsom
    >>> X = symsom.datasets.make_intervals(200, 6, 3, random_state=0).data
    >>> table = symsom.select_k(symsom.KMeans(random_state=0), X, range(2, 6))
    >>> int(table["silhouette"].idxmax())
    3
    """
    if not (isinstance(ks, Iterable) and (ks := list(ks))):
        raise ValueError(f"ks must list some numbers of groups, as range(2, 11) does; got {ks!r}")
    for k in ks:
        check_whole("each of ks", k)
    _check(model, n_resamples)
    ks = list(dict.fromkeys(map(int, ks)))
    if isinstance(model, SOM):
        som = _fitted(model, X)
        ks = [k for k in ks if k <= np.count_nonzero(som._fitted.masses)] or ks
        fits = [(som, som.superclusters(k)) for k in ks]
    else:
        ks = ks if is_lazy(X) else [k for k in ks if k < len(X)] or ks
        init = model.init if isinstance(model.init, str) else "k-means++"
        fits = [(clone(model).set_params(n_clusters=k, init=init).fit(X), None) for k in ks]
    X = fits[0][0]._without_far_rows(X)
    sample = _sample(X, sample_size)
    if isinstance(model, SOM):
        indices = _jaccard_indices(som, sample, ks, n_resamples, random_state)
    else:
        indices = [
            _jaccard_indices(fit, sample, [k], n_resamples, random_state)[0]
            for k, (fit, _) in zip(ks, fits, strict=True)
        ]
    rows = [
        {
            "silhouette": metrics.silhouette(fit, sample, groups=groups, sample_size=sample_size)
            if np.count_nonzero(index >= 0) > 1
            else np.nan,
            "explained_dispersion": metrics.explained_dispersion(fit, X, groups=groups),
            "stability": np.nanmean(index),
        }
        for (fit, groups), index in zip(fits, indices, strict=True)
    ]
    return pd.DataFrame(rows, pd.Index(ks, name="k"))


def _check(model: object, n_resamples: int) -> None:
    if not isinstance(model, Estimator):
        raise ValueError(
            f"model must be a SOM, KMeans or FuzzyCMeans, not a {type(model).__name__}"
        )
    check_whole("n_resamples", n_resamples)


def _fitted(model: Any, X: Table) -> Any:
    return model if model.__sklearn_is_fitted__() else clone(model).fit(X)


def _sample(X: Table, size: int | None) -> Table:
    if size is not None:
        check_whole("sample_size", size, 2)
    if is_lazy(X) or size is None or len(X) <= size:
        return X
    table = check_form(X)
    return take_rows(table, np.union1d(sample_positions(len(table), size), _first_values(table)))


def _first_values(X: Table) -> Positions:
    """Return the rows in which the mostly missing variables are first seen. Refits need them."""
    if is_lazy(X):
        return np.empty(0, np.intp)
    missing = np.asarray(pd.isna(check_form(X))).reshape(len(X), -1)
    return missing.argmin(axis=0)[missing.mean(axis=0) > 0.5]


def _jaccard_indices(
    model: Estimator, X: Table, ks: list[int], n_resamples: int, random_state: Seed
) -> list[Floats]:
    """Return, for each k, each group's mean index."""
    units = np.asarray(model.predict(X))
    first = list(_partitions(model, units, ks))
    usable, rng = np.flatnonzero(units >= 0), np.random.default_rng(random_state)
    totals = [np.zeros(k) for k in ks]
    needed = _first_values(X)
    for _ in range(n_resamples):
        weights = np.zeros(len(units))
        weights[rng.permutation(usable)[: max(round(KEPT * len(usable)), *ks)]] = 1
        weights[needed] = 1
        with warnings.catch_warnings(action="ignore"):  # they would speak of the resample
            refit = clone(model).fit(X, sample_weight=weights)
        again = _partitions(refit, np.asarray(refit.labels_), ks)
        for total, old, new in zip(totals, first, again, strict=True):
            total += _best_matches(old[usable], new[usable], len(total))
    return [total / n_resamples for total in totals]


def _partitions(model: Estimator, units: Labels, ks: list[int]) -> Iterator[Labels]:
    for k in ks:
        if isinstance(model, SOM):
            yield look_up(model.superclusters(min(k, len(model._cells.points))), units)
        else:
            yield units


def _best_matches(old: Labels, new: Labels, k: int) -> Floats:
    both = np.bincount(old * (k + 1) + new + 1, minlength=k * (k + 1)).reshape(k, -1)
    sizes = both.sum(axis=1, keepdims=True)
    indices = both / np.maximum(sizes + both.sum(axis=0) - both, 1)
    return np.where(sizes[:, 0] > 0, indices[:, 1:].max(axis=1), np.nan)
