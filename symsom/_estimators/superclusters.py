"""A map's groups of cells, and the distances between its cells."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._checks import check_whole
from .._encoding import is_lazy
from .._kernels import using_threads
from .._types import Floats, Labels, Table
from ..grid import Grid
from .fitted import FittedModel
from .merging import CellPoints, paired_distances


class SuperclusterMixin:
    if TYPE_CHECKING:
        grid_: Grid
        labels_: Any
        n_groups: int | None
        n_jobs: int | None
        predict: Callable[..., Any]

        @property
        def _fitted(self) -> FittedModel: ...

    def superclusters(self, k: int | None = None) -> Labels:
        """Merge the cells into `k` groups, and return each cell's group.

        The groups are those of k-means on the cells, under the model's distance and weights, with
        each cell counted by its rows. An empty cell goes with a neighbour.

        Parameters
        ----------
        k : int, optional
            At most the number of cells that hold rows. By default `n_groups` or, without that,
            a number from 2 to 30, suggested by the silhouette and the elbow of the dispersion.

        Returns
        -------
        ndarray of shape (cells,)
            Groups from 0 to k - 1, in the order of their first cells. For the groups of rows,
            see `groups_` and `predict_group`.

        Examples
        --------
        >>> import symsom
        >>> symsom.SOM((1, 4)).fit([[0], [1], [10], [11]]).superclusters(2).tolist()
        [0, 0, 1, 1]
        """
        cells = self._cells
        filled = len(cells.points)
        if k is None:
            k = self.n_groups or cells.suggested
            if k > filled:
                warnings.warn(f"n_groups={k}, but only {filled} cells hold rows", stacklevel=2)
                k = filled
        check_whole("k", k)
        if k > filled:
            raise ValueError(f"k={k} is more than the {filled} cells that hold rows")
        return cells.groups(int(k))

    @property
    def groups_(self) -> Any:
        """The group of each row of `labels_`, or -1 for a row with nothing in it."""
        return look_up(self.superclusters(), self.labels_)

    def predict_group(self, X: Table, k: int | None = None) -> Any:
        """Return the group of each row's cell.

        Parameters
        ----------
        X : table
        k : int, optional
            The number of groups, as for `superclusters`.

        Returns
        -------
        ndarray of shape (rows,)
            Groups from 0 to k - 1, or -1 for a row with nothing in it. It is lazy if X is.

        Examples
        --------
        >>> import symsom
        >>> som = symsom.SOM((1, 4), n_groups=2).fit([[0], [1], [10], [11]])
        >>> som.predict_group([[2], [9], [float("nan")]]).tolist()
        [0, 1, -1]
        """
        return look_up(self.superclusters(k), self.predict(X))

    def u_matrix(self) -> Floats:
        """Return each prototype's mean distance to those of the cells that share a side with it.

        The distance is the model's dissimilarity, or its p-th root for a p-th power loss.

        Returns
        -------
        ndarray of shape (grid rows, grid columns)

        Examples
        --------
        >>> import symsom
        >>> som = symsom.SOM((1, 4), scale=False).fit([[0], [1], [10], [11]])
        >>> som.u_matrix().round().tolist()
        [[1.0, 5.0, 5.0, 1.0]]
        """
        fitted = self._fitted
        edges = self.grid_.edges
        units, others = np.vstack([edges, edges[:, ::-1]]).T
        with using_threads(self.n_jobs):
            lengths = paired_distances(fitted, fitted.centres[others], units, fitted.centres[units])
        totals, counts = (np.bincount(units, w, fitted.units) for w in (lengths, None))
        return (totals / np.maximum(counts, 1)).reshape(self.grid_.shape)

    @property
    def _cells(self) -> CellPoints:
        fitted = self._fitted
        if "cells" not in fitted.cache:
            with using_threads(self.n_jobs):
                fitted.cache["cells"] = CellPoints.of(fitted, self.grid_)
        return fitted.cache["cells"]


def look_up(groups: Labels, labels: Any) -> Any:
    """Return the groups of these units, and -1 for the label -1."""
    groups = np.append(groups, np.int32(-1))
    return labels.map_blocks(groups.take, meta=groups[:0]) if is_lazy(labels) else groups[labels]
