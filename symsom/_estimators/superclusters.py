"""Merge a map's cells into a few groups."""

from typing import Any
from weakref import WeakKeyDictionary

from .._checks import check_whole
from .._types import Labels
from .fitted import Fitted
from .merging import Tree

# Kept beside the fit and not in it, so that looking at a map changes nothing that is saved.
_TREES: WeakKeyDictionary[Fitted, Tree] = WeakKeyDictionary()


class SuperclusterMixin:
    def superclusters(self: Any, k: int | None = None) -> Labels:
        """Merge the cells into `k` groups, and return each cell's group.

        Each step joins the two groups whose union least raises the criterion of their rows, with
        product weights learned for each group. An empty cell goes with a neighbour.

        Parameters
        ----------
        k : int, optional
            At most the number of cells that hold rows. By default, the number from 2 to 30 with
            the best silhouette, after a small handicap for few groups.

        Returns
        -------
        array of shape (cells,)
            Groups from 0 to k - 1. The rows' groups are ``som.superclusters(k)[som.labels_]``,
            wherever the label is not -1.
        """
        tree = self._tree
        if k is None:
            return tree.cut(tree.suggested)
        check_whole("k", k)
        if k > tree.leaves:
            raise ValueError(f"k={k} is more than the {tree.leaves} cells that hold rows")
        return tree.cut(int(k))

    @property
    def _tree(self: Any) -> Tree:
        fitted = self._fitted
        if fitted not in _TREES:
            _TREES[fitted] = Tree.grow(fitted, self.grid_.edges)
        return _TREES[fitted]
