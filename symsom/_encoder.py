"""A symbolic table as plain numbers, for scikit-learn and SciPy."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ._encoding import Encoding, Loss, check_in_memory, read_input, record_columns
from ._training.measuring import pairwise_statistics
from ._training.objective import Distance
from ._types import Floats, Table
from .distances import resolve


class Encoder(TransformerMixin, BaseEstimator):
    """Turn a symbolic table into numbers whose squared distances are its own.

    The squared Euclidean distance between two rows of the result is their
    `stats.pairwise_distances`, so any method that rests on such distances can be run on it.
    A missing cell is NaN in each of its columns.

    Parameters
    ----------
    distance : {"euclidean", "wasserstein"}, default="euclidean"
        No other distance is a sum of squares.
    scale : bool, default=True
        Whether each variable's columns are scaled so that its dispersion is 1.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : array of str
        The columns of X, if all are named by text.
    variables_ : array
        For each column of the result, the name of its variable.

    Examples
    --------
    >>> import pandas as pd, symsom
    >>> X = pd.DataFrame({"t_min": [0, 2], "t_max": [4, 8]})
    >>> encoder = symsom.Encoder(scale=False).set_output(transform="pandas")
    >>> encoder.fit_transform(X)
       t_lower  t_upper
    0      0.0      4.0
    1      2.0      8.0
    >>> encoder.inverse_transform([[1, 6]])
                t
    0  [1.0, 6.0]
    """

    def __init__(self, distance: str | Distance = "euclidean", scale: bool = True) -> None:
        self.distance = distance
        self.scale = scale

    def fit(self, X: Table, y: object = None) -> Self:
        """Learn the categories, the histograms' slices and the scales.

        Parameters
        ----------
        X : DataFrame, or array of shape (rows, variables, 2) or (rows, variables)
        y : ignored

        Returns
        -------
        self
        """
        distance = resolve(self.distance)
        if distance.coding.loss != Loss.SQUARED or not distance.compiled:
            raise ValueError(
                f"distance must be 'euclidean' or 'wasserstein', since {self.distance!r} is not a "
                "sum of squares: use stats.pairwise_distances with metric='precomputed'"
            )
        table, inputs = read_input(check_in_memory(X))
        encoding = Encoding.learn(table, len(table), distance.coding, inputs, pairwise=True)
        stats = pairwise_statistics(encoding, distance, self.scale, encoding.encode(table)[0])
        self._encoding, self._roots, self._centre = encoding, np.sqrt(stats.gains), stats.centre
        layout = encoding.layout
        self.variables_ = np.fromiter(encoding.names, object)[layout.variable[layout.group]]
        record_columns(self, inputs.columns)
        return self

    def transform(self, X: Table) -> Floats:
        """Return the rows as numbers.

        Parameters
        ----------
        X : DataFrame or array
            With the variables that `fit` saw.

        Returns
        -------
        numpy.ndarray of shape (rows, columns)
        """
        check_is_fitted(self)
        table = self._encoding.match(check_in_memory(X), type(self).__name__)
        return self._encoding.encode(table)[0] * self._roots

    def inverse_transform(self, X: ArrayLike) -> Table:
        """Return numbers, such as cluster centres, as a table of the fitted form.

        Numbers that no cell has are made into a valid one: crossed bounds meet, negative shares
        are 0, and a category is the likeliest.

        Parameters
        ----------
        X : array of shape (rows, columns)

        Returns
        -------
        DataFrame or array
        """
        check_is_fitted(self)
        numbers = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan")
        if numbers.shape[1] != len(self._roots):
            raise ValueError(f"X has {numbers.shape[1]} columns, and not {len(self._roots)}")
        # Scaling leaves nothing of a constant variable.
        values = 0 * numbers + self._centre
        np.divide(numbers, self._roots, out=values, where=self._roots > 0)
        table = self._encoding.decode(values, self._encoding.named)
        if isinstance(X, pd.DataFrame) and self._encoding.named:
            table.index = X.index
        return table

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the names of the result's columns, such as ``price_lower`` and ``colour_red``.

        Parameters
        ----------
        input_features : array of str, optional
            Names for the variables of an array. After a fit on a DataFrame, they are its own.

        Returns
        -------
        numpy.ndarray of str
        """
        check_is_fitted(self)
        encoding = self._encoding
        names = encoding.names if encoding.named else [f"x{j}" for j in encoding.names]
        if input_features is not None:
            given = np.asarray(input_features, object).tolist()
            if hasattr(self, "feature_names_in_") and given != list(self.feature_names_in_):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}"
                )
            names = names if encoding.named else given
        parts = (variable.suffixes(encoding.coding) for variable in encoding.variables)
        columns = zip(names, parts, strict=True)
        return np.array([f"{name}{end}" for name, ends in columns for end in ends], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags
