"""What the map and the clusterings share: what they say of rows, once they are fitted."""

from collections.abc import Callable

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags

from .._encoding import is_lazy
from .._kernels import using_threads
from .._types import Floats, PerRow, SampleWeight, Table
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

    def impute(self, X: Table) -> Table:
        """Fill each missing cell from its row's prototype.

        Parameters
        ----------
        X : table

        Returns
        -------
        table
            A copy of X.
        """
        if is_lazy(X):
            return impute_lazily(self._fitted, X, type(self).__name__)
        with using_threads(self.n_jobs):
            return impute(self._fitted, X, type(self).__name__)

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
