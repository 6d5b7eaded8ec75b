"""What the map and the clusterings share: what they say of rows, once they are fitted."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._encoding import is_lazy, take_rows
from .._encoding.inputs import check_form
from .._kernels import using_threads
from .._types import Floats, Index, PerRow, SampleWeight, Table
from .anomalies import contributions
from .imputation import impute, impute_lazily
from .streaming import StreamingEstimator
from .summary import SummaryMixin


class Estimator(
    SummaryMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    ClusterMixin,
    StreamingEstimator,
):
    def predict(self, X: Table) -> PerRow:
        """Find each row's unit.

        Parameters
        ----------
        X : table
            With the variables that the model was fitted on.

        Returns
        -------
        array of shape (rows,)
            A row with nothing in it has -1.
        """
        with using_threads(self.n_jobs):
            return self._fitted.labels(self._open(X))

    def fit_predict(self, X: Table, y: object = None, sample_weight: SampleWeight = None) -> PerRow:
        """Fit, and find each row's unit.

        Parameters
        ----------
        X : table
        y : ignored
        sample_weight : array of shape (rows,), optional

        Returns
        -------
        array of shape (rows,)
            `labels_`.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def transform(self, X: Table) -> PerRow:
        """Measure each row's weighted dissimilarity to each prototype.

        Parameters
        ----------
        X : table

        Returns
        -------
        array of shape (rows, units)
            Without the epsilon of `reg`, so a prototype is at 0 from itself. A row with nothing in
            it has NaN.
        """
        return self._from_costs(X, np.asarray)

    def score(self, X: Table, y: object = None, sample_weight: SampleWeight = None) -> float:
        """Measure how well the model fits X.

        Parameters
        ----------
        X : table
        y : ignored
        sample_weight : array of shape (rows,), optional

        Returns
        -------
        float
            Minus the criterion J, so that higher is better.
        """
        fitted = self._fitted
        with using_threads(self.n_jobs):
            partition = fitted.partition(self._open(X, sample_weight))
            return -float(fitted.objective.criterion(partition, fitted.model)[0])

    def score_samples(self, X: Table) -> PerRow:
        """Measure how normal each row is.

        Parameters
        ----------
        X : table

        Returns
        -------
        array of shape (rows,)
            Minus the sum of the row's `contributions`, so that higher is more normal. A row with
            nothing in it has NaN.
        """
        with using_threads(self.n_jobs):
            return contributions(self._fitted, self._open(X), summed=True)

    def contributions(self, X: Table) -> PerRow:
        """Say which variables make each row unusual.

        A variable contributes its part of the row's dissimilarity to its own prototype. If that
        unit holds few rows, it adds its part of the way from there to the nearest other rows.

        Parameters
        ----------
        X : table

        Returns
        -------
        DataFrame or array of shape (rows, variables)
            A DataFrame for a DataFrame in memory. Each row sums to minus its `score_samples`.

        Examples
        --------
        >>> import symsom
        >>> X = symsom.datasets.make_intervals(200, 3, random_state=0).data
        >>> som = symsom.SOM().fit(X)
        >>> odd = X[:1].assign(x1="[100, 101]")
        >>> som.contributions(odd).idxmax(axis=1).item()
        'x1'
        """
        X = X if is_lazy(X) else check_form(X)
        with using_threads(self.n_jobs):
            parts = contributions(self._fitted, self._open(X), summed=False)
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(parts, X.index, self._fitted.encoding.names, copy=False)
        return parts

    def impute(self, X: Table) -> Table:
        """Fill each missing cell from its row's prototype.

        Parameters
        ----------
        X : table

        Returns
        -------
        table
            A copy of X, in which paired bounds are one interval column.
        """
        if is_lazy(X):
            return impute_lazily(self._fitted, X, type(self).__name__)
        with using_threads(self.n_jobs):
            return impute(self._fitted, X, type(self).__name__)

    def _usual(self, X: Table) -> Index:
        """Return the rows of X that means and measures should see: all but the far ones."""
        if is_lazy(X) or not len(far := self._fitted.far_among(rows := self._open(X))):
            return slice(None)
        return np.delete(np.arange(rows.count), far)

    def _without_far_rows(self, X: Table) -> Table:
        usual = self._usual(X)
        return X if isinstance(usual, slice) else take_rows(check_form(X), usual)

    @property
    def prototypes_(self) -> Table:
        """One row for each unit, in the form and the units of the data. It is a copy."""
        return self._fitted.prototypes.copy()

    @property
    def _n_features_out(self) -> int:
        return self._fitted.units

    def _from_costs(self, X: Table, function: Callable[[Floats], np.ndarray]) -> PerRow:
        """Join a function's results on slabs of `transform(X)`, which is never held whole."""
        with using_threads(self.n_jobs):
            return self._fitted.from_costs(self._open(X), function)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


def unwrap(model: object) -> Estimator:
    """Return an estimator itself, or the map of a supervised one."""
    if not isinstance(model, Estimator) and isinstance(model, BaseEstimator):
        check_is_fitted(model)
    inner = getattr(model, "som_", model)
    if not isinstance(inner, Estimator):
        raise ValueError(f"model must be one of symsom's estimators, not a {type(model).__name__}")
    return inner
