"""`aggregate` as a scikit-learn transformer."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._encoding import record_columns
from .table._keys import grouper_options
from .table.aggregation import aggregate, prepare


class Aggregator(TransformerMixin, BaseEstimator):
    """Summarise raw records as `aggregate` does, and later records in just the same way.

    `fit` settles which columns are used and what each becomes, so `transform` ignores further
    columns and refuses to go without one. As the first step of a scikit-learn `Pipeline`, it is
    kept by `save` together with its model.

    Parameters
    ----------
    by : label, pandas.Grouper, or a list of these
        The columns, index levels or periods that define the groups.
    kind, quantiles, bins, binning, min_count
        As for `aggregate`.

    Attributes
    ----------
    kinds_ : dict
        The kind of each column of the result.
    n_features_in_ : int
    feature_names_in_ : array of str
        The records' columns, if all are named by text.

    Examples
    --------
    >>> import pandas as pd, symsom
    >>> may = pd.DataFrame({"shop": ["a", "a", "b"], "price": [2.0, 9.0, 5.0]})
    >>> june = pd.DataFrame({"shop": ["c", "c"], "price": [1.0, 4.0], "note": ["", "sale"]})
    >>> symsom.Aggregator("shop").fit(may).transform(june).reset_index()
      shop       price
    0    c  [1.0, 4.0]
    """

    def __init__(
        self,
        by: Any,
        kind: str | Mapping[Any, str] = "interval",
        *,
        quantiles: tuple[float, float] | Mapping[Any, tuple[float, float]] = (0.0, 1.0),
        bins: int | ArrayLike | Mapping[Any, int | ArrayLike] | None = None,
        binning: str | None = None,
        min_count: int = 1,
    ) -> None:
        self.by = by
        self.kind = kind
        self.quantiles = quantiles
        self.bins = bins
        self.binning = binning
        self.min_count = min_count

    def fit(self, X: Any, y: object = None) -> Self:
        """Settle the columns and their kinds.

        Parameters
        ----------
        X : DataFrame
            The records, of pandas, Dask, polars or Arrow.
        y : ignored

        Returns
        -------
        self
        """
        if any(getattr(key, "ndim", 0) for key in _listed(self.by)):
            raise ValueError("by holds the keys of these records alone: make them a column")
        keyed, kinds = prepare(X, self.by, self.kind)
        added = set(keyed.columns) - set(keyed.names)
        self._settle(kinds, [name for name in keyed.frame.columns if name not in added])
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Summarise each group of records.

        Parameters
        ----------
        X : DataFrame
            Records with the columns that `fit` settled on.

        Returns
        -------
        pandas.DataFrame
            A row per group, indexed and sorted by `by`.
        """
        check_is_fitted(self)
        given = set(getattr(X, "column_names", getattr(X, "columns", self._columns)))
        if missing := [n for n in self._columns if n in self.kinds_ and n not in given]:
            raise ValueError(f"X lacks the columns {missing}, which Aggregator was fitted on")
        return aggregate(X, **self.get_params(deep=False) | {"kind": self.kinds_})

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the result's columns."""
        check_is_fitted(self)
        return np.fromiter(self.kinds_, object)

    def to_record(self) -> dict[str, Any]:
        """Return the recipe as lists and labels, which `save` can write."""
        check_is_fitted(self)
        values = self.get_params(deep=False) | {"kinds_": self.kinds_, "columns": self._columns}
        return {name: _tagged(value) for name, value in values.items()}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Return the fitted Aggregator whose `to_record` this is."""
        values = {name: _untagged(*value) for name, value in record.items()}
        kinds, columns = values.pop("kinds_"), values.pop("columns")
        aggregator = cls(**values)
        aggregator._settle(kinds, columns)
        return aggregator

    def _settle(self, kinds: dict[Any, str], columns: list[Any]) -> None:
        self.kinds_, self._columns = kinds, columns
        record_columns(self, columns)


def _listed(by: Any) -> list[Any]:
    return by if isinstance(by, list) else [by]


def _tagged(value: Any) -> list[Any]:
    if isinstance(value, pd.Grouper):
        return ["grouper", _tagged(grouper_options(value))]
    if isinstance(value, pd.offsets.BaseOffset):
        if type(value) is pd.DateOffset:
            raise ValueError(f"cannot save a Grouper of {value}: give freq as text, such as '2MS'")
        return ["value", value.freqstr]
    if isinstance(value, Mapping):
        return ["mapping", [[key, _tagged(part)] for key, part in value.items()]]
    if isinstance(value, list):
        return ["list", list(map(_tagged, value))]
    return ["value", value.tolist() if isinstance(value, pd.Index) else value]


def _untagged(tag: str, content: Any) -> Any:
    if tag == "grouper":
        return pd.Grouper(**_untagged(*content))
    if tag == "mapping":
        return {key: _untagged(*part) for key, part in content}
    return [_untagged(*part) for part in content] if tag == "list" else content
