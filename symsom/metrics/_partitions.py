"""Agreement between known classes and a clustering."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from sklearn.metrics import adjusted_rand_score


def error_rate(classes: ArrayLike, labels: ArrayLike) -> float:
    """Return the share of rows outside the majority class of their cluster.

    Parameters
    ----------
    classes : array-like of shape (n_samples,)
        The known classes, of any type. Rows whose class is missing are left out.
    labels : array-like of shape (n_samples,)
        The clusters, matched with `classes` by position. Rows in no cluster, whose label is -1
        or missing, are left out.

    Returns
    -------
    float
        From 0, for pure clusters, to nearly 1. More clusters tend to lower it.
    """
    counts = _confusion(classes, labels)
    return float((counts.sum() - counts.max(axis=0).sum()) / counts.sum())


def corrected_rand(classes: ArrayLike, labels: ArrayLike) -> float:
    """Return Hubert and Arabie's corrected (adjusted) Rand index.

    Parameters
    ----------
    classes, labels : array-like of shape (n_samples,)
        As for `error_rate`.

    Returns
    -------
    float
        1 for identical partitions, and about 0 for unrelated ones.

    Examples
    --------
    >>> from symsom.metrics import corrected_rand
    >>> corrected_rand(["a", "a", "b", "b"], [1, 1, 0, 0])
    1.0
    """
    return float(adjusted_rand_score(*_codes(classes, labels)))


def f_measure(classes: ArrayLike, labels: ArrayLike) -> float:
    """Return each class's F-measure with its best cluster, averaged by the classes' sizes.

    Parameters
    ----------
    classes, labels : array-like of shape (n_samples,)
        As for `error_rate`.

    Returns
    -------
    float
        Above 0, and 1 for identical partitions.
    """
    counts = _confusion(classes, labels)
    class_sizes, cluster_sizes = counts.sum(axis=1), counts.sum(axis=0)
    # The harmonic mean of precision n_ij / n_j and recall n_ij / n_i.
    scores = 2 * counts.data / (class_sizes[counts.row] + cluster_sizes[counts.col])
    best = np.zeros(len(class_sizes))
    np.maximum.at(best, counts.row, scores)
    return float(class_sizes @ best / class_sizes.sum())


def _confusion(classes: ArrayLike, labels: ArrayLike) -> coo_array:
    """Count the rows of each class in each cluster; sparse, since both may be many."""
    rows, columns = _codes(classes, labels)
    return coo_array((np.ones(len(rows), dtype=np.int64), (rows, columns))).tocsr().tocoo()


def _codes(classes: ArrayLike, labels: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the classes and the clusters of the rows that have both."""
    class_codes, _ = _column(classes, "classes").factorize()
    label_codes = cluster_codes(labels)
    if len(class_codes) != len(label_codes):
        raise ValueError(f"classes has {len(class_codes)} rows, but labels has {len(label_codes)}")
    kept = (class_codes >= 0) & (label_codes >= 0)
    if not kept.any():
        raise ValueError("no row has both a class and a cluster")
    return class_codes[kept], label_codes[kept]


def cluster_codes(labels: ArrayLike) -> NDArray[np.intp]:
    """Number the clusters, with -1 for a row whose label is -1 or missing."""
    codes, clusters = _column(labels, "labels").factorize()
    return np.where(np.isin(codes, np.flatnonzero(clusters.isin([-1]))), -1, codes)


def _column(values: ArrayLike, name: str) -> pd.Series:
    if not pd.api.types.is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1:
        raise ValueError(f"{name} must be one-dimensional, with a value for each row")
    column = pd.Series(values)
    if len(column) and not pd.api.types.is_hashable(column.iloc[0]):
        raise ValueError(f"{name} must have a single value for each row, not {column.iloc[0]!r}")
    return column
