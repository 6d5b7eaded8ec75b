"""The silhouette, under a model's own distance and weights."""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_whole
from .._estimators.base import Estimator, unwrap
from .._estimators.fitted import FittedModel
from .._estimators.superclusters import look_up
from .._kernels import using_threads
from .._training.rows import DENSE_VALUES, EncodedRows, sample_positions
from .._types import Floats, Labels, Positions, Table
from ._models import unit_groups
from ._partitions import cluster_codes


def silhouette(
    model: Estimator,
    X: Table,
    labels: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    sample_size: int | None = 10_000,
) -> float:
    """Return the mean silhouette width of a partition of the rows, in bounded memory.

    The distance from one row to another is the model's dissimilarity with the second as the
    prototype, under its unit's weights and without `reg`. Its p-th root is taken for a p-th power
    loss, so a plain `KMeans` gets scikit-learn's `silhouette_score`. A gap in the second row is
    filled from its prototype.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
        It gives the distance and, without `labels` or `groups`, a cluster for each unit.
    X : table
    labels : array-like of shape (rows,), optional
        Any partition of the rows, such as known classes or a map's `groups_`. Rows whose label
        is -1 or missing are left out.
    groups : array of shape (units,), optional
        Or each unit's group, such as a map's superclusters.
    sample_size : int or None
        The time grows with the square of the rows, so a larger table is judged on a fixed random
        sample of this many. None uses every row.

    Returns
    -------
    float
        From -1 to 1. Higher is better, and about 0 means that the clusters overlap.

    Examples
    --------
    >>> import symsom
    >>> X = [[0], [1], [10], [11]]
    >>> model = symsom.KMeans(2).fit(X)
    >>> round(symsom.metrics.silhouette(model, X), 2)
    0.9
    >>> round(symsom.metrics.silhouette(model, X, ["a", "b", "a", "b"]), 2)
    -0.45
    """
    model = unwrap(model)
    fitted = model._fitted
    if sample_size is not None:
        check_whole("sample_size", sample_size, 2)
    if labels is not None and groups is not None:
        raise ValueError("give the rows' labels or the units' groups, not both")
    with using_threads(model.n_jobs):
        rows = model._open(X)
        sample = rows.sample(sample_size or rows.count)
        cluster = units = fitted.labels(EncodedRows(sample))
        if groups is not None:
            cluster = look_up(unit_groups(fitted, groups), units)
        if labels is not None:
            if len(cluster := cluster_codes(labels)) != rows.count:
                raise ValueError(f"labels has {len(cluster)} rows, but X has {rows.count}")
            cluster = cluster[sample_positions(rows.count, len(sample))]
        kept = np.flatnonzero((units >= 0) & (cluster >= 0))
        kept = kept[np.argsort(cluster[kept], kind="stable")]
        sizes = np.unique(cluster[kept], return_counts=True)[1]
        if len(sizes) < 2:
            raise ValueError(f"silhouette needs rows in at least two clusters; got {len(sizes)}")
        return float(_widths(fitted, sample.values[kept], units[kept], sizes).mean())


def _widths(fitted: FittedModel, values: Floats, units: Labels, sizes: Positions) -> Floats:
    """Go through the clusters in turn, keeping only each row's own mean and its least other."""
    root, step = 1 / fitted.stats.exponent, max(16, DENSE_VALUES // len(values))
    inner, outer = np.zeros(len(values)), np.full(len(values), np.inf)
    stops = np.cumsum(sizes)
    for first, last in zip(stops - sizes, stops, strict=True):
        total = np.zeros(len(values))
        for start in range(first, last, step):
            part = slice(start, min(start + step, last))
            centres = np.where(np.isnan(values[part]), fitted.centres[units[part]], values[part])
            total += (fitted.dissimilarities(values, units[part], centres) ** root).sum(axis=1)
        inner[first:last] = total[first:last] / max(1, last - first - 1)
        total[first:last] = np.inf
        outer = np.minimum(outer, total / (last - first))
    widths = (outer - inner) / np.maximum(np.maximum(inner, outer), 1e-300)
    return widths * (np.repeat(sizes, sizes) > 1)
