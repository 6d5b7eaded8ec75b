"""The silhouette, under a model's own distance and weights."""

from typing import Any

import numpy as np

from .._checks import check_whole
from .._estimators.base import Estimator
from .._kernels import using_threads
from .._training.rows import DENSE_VALUES, Block
from .._types import Floats, Table

COLUMN_ROWS = 512  # rows that stand as units at one time


def silhouette(
    model: Estimator, X: Table, *, groups: Any = None, sample_size: int | None = 10_000
) -> float:
    """Return the mean silhouette width of the rows, from -1 to 1, in bounded memory.

    The distance from one row to another is the model's dissimilarity with the second as the
    prototype, under its unit's weights and without `reg`. Its p-th root is taken for a p-th power
    loss, so a plain `KMeans` gets scikit-learn's `silhouette_score`. A gap in the second row is
    filled from its prototype.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
    X : table
    groups : array of shape (units,), optional
        Each unit's group, such as a map's superclusters. By default each unit is a cluster.
    sample_size : int or None
        The time grows with the square of the rows, so a larger table is judged on a fixed random
        sample of this many. None uses every row.
    """
    fitted = model._fitted
    if sample_size is not None:
        check_whole("sample_size", sample_size, 2)
    groups = np.arange(fitted.units) if groups is None else np.asarray(groups)
    if groups.shape != (fitted.units,):
        raise ValueError(f"groups has shape {groups.shape}, but there are {fitted.units} units")
    with using_threads(model.n_jobs):
        rows = model._open(X)
        sample = fitted.labelled_sample(rows, sample_size or rows.count)
        _, cluster, sizes = np.unique(
            groups[sample.labels[0]], return_inverse=True, return_counts=True
        )
        if len(sizes) < 2:
            raise ValueError(f"silhouette needs rows in at least two clusters; got {len(sizes)}")
        order = np.argsort(cluster, kind="stable")
        sample = Block(sample.values[order], None, sample.labels[:, order], sample.gaps)
        return float(_widths(model, sample, cluster[order], sizes).mean())


def _widths(model: Estimator, sample: Block, cluster: np.ndarray, sizes: np.ndarray) -> Floats:
    """Go through the clusters in turn, keeping only each row's own mean and its least other."""
    fitted = model._fitted
    root = 1 / fitted.space.exponent
    inner, outer = np.zeros(len(sample)), np.full(len(sample), np.inf)
    stops = np.cumsum(sizes)
    for current, (first, last) in enumerate(zip(stops - sizes, stops, strict=True)):
        total = np.zeros(len(sample))
        for start in range(first, last, COLUMN_ROWS):
            part = slice(start, min(start + COLUMN_ROWS, last))
            units, values = sample.labels[0, part], sample.values[part]
            centres = np.where(np.isnan(values), fitted.model.prototypes[0, units], values)
            costs = fitted.objective.bare.costs_as(fitted.model, units, centres)
            slabs = sample.slabs(costs.slab_width(), DENSE_VALUES)
            total += np.concatenate([(costs(slab) ** root).sum(axis=1) for slab in slabs])
        own = cluster == current
        inner[own] = total[own] / max(1, last - first - 1)
        outer[~own] = np.minimum(outer[~own], total[~own] / (last - first))
    larger = np.maximum(inner, outer)
    return np.where(
        (sizes[cluster] > 1) & (larger > 0), (outer - inner) / np.maximum(larger, 1e-300), 0
    )
