"""The classifier and the regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._checks import check_weight
from .._encoding import Encoding, is_lazy, read_input
from .._encoding.variables import Number
from .._estimators import SOM
from .._estimators.sources import coding_for, learn_encoding, open_rows
from .._kernels import using_threads
from .._training.rows import Block, check_weights
from .._types import FeatureWeights, Floats, SampleWeight, Seed, Table
from ..distances import Distance
from ..grid import Grid
from .targets import (
    as_target_table,
    check_length,
    encode_classes,
    encode_values,
    known_labels,
    squared_errors,
)
from .training import Target, train
from .voting import Votes


class SupervisedMap(BaseEstimator):
    target_weight: float | None
    n_jobs: int | None
    som_: SOM
    _votes: Votes

    def __init__(
        self,
        grid: tuple[int, int] | Grid | None = None,
        *,
        target_weight: float | None = None,
        n_groups: int | None = None,
        distance: str | Distance = "euclidean",
        weighting: str | None = "auto",
        feature_weights: FeatureWeights = None,
        scope: str = "global",
        weight_by: str = "variable",
        beta: ArrayLike = 2.0,
        reg: float = 0.1,
        scale: bool = True,
        assignment: str = "auto",
        radius: tuple[float, float] | None = None,
        n_epochs: int = 30,
        init: str | Table = "pca",
        n_init: int = 1,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Table, y: Table, sample_weight: SampleWeight = None) -> Self:
        """Learn a map of X and y together.

        Parameters
        ----------
        X : table
            As for `SOM.fit`, but it is held in memory.
        y : array, Series or DataFrame
            The target of each row, by position. A row may lack it, and still shapes the map.
        sample_weight : array of shape (rows,), optional

        Returns
        -------
        self
        """
        som, owner = self._map(), type(self).__name__
        distance = som._check_parameters()
        if y is None:
            raise ValueError(f"{owner} requires y to be passed, but the target y is None")
        if is_lazy(X) or is_lazy(y):
            raise ValueError(f"{owner} is fitted on rows in memory: compute them, or a sample")
        with using_threads(self.n_jobs):
            table, inputs = read_input(X)
            coding = coding_for(distance, som.weight_by == "component")
            encoding = learn_encoding(table, coding, inputs)
            block = Block.of(encoding.encode(table)[0], check_weights(sample_weight, len(table)))
            target, described = self._encode(y, _weights(sample_weight, len(table)))
            if not coding.takes_gaps and np.isnan(target.values).any():
                raise ValueError("this distance takes no missing cell (NaN), but y has one")
            votes = train(som, block, encoding, distance, target, self.target_weight)
        self.__dict__.update(described, som_=som, _votes=votes)
        return self

    def _map(self) -> SOM:
        """Return an unfitted map with these parameters."""
        parameters = self.get_params(deep=False)
        if (weight := parameters.pop("target_weight")) is not None:
            check_weight("target_weight", weight)
        return SOM(**parameters)

    def _encode(self, y: Table, weights: Floats) -> tuple[Target, dict[str, Any]]:
        """Return the target, and the attributes by which it is decoded."""
        raise NotImplementedError

    def _predict_encoded(self, X: Table) -> Floats:
        check_is_fitted(self, "som_")
        fitted = self.som_._fitted
        with using_threads(self.n_jobs):
            rows = open_rows(X, fitted.encoding, type(self).__name__)
            return np.asarray(self._votes.predict(fitted, rows))

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "som_" in vars(self):
            return getattr(self.som_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags


def _weights(sample_weight: SampleWeight, count: int) -> Floats:
    weights = check_weights(sample_weight, count)
    return np.ones(count) if weights is None else weights


class SOMClassifier(ClassifierMixin, SupervisedMap):
    """A self-organizing map that learns classes as one more variable, and predicts them.

    Parameters
    ----------
    grid : (rows, columns) or Grid, optional
        By default, a rectangular grid is sized from the data.
    target_weight : float, optional
        The target's fixed weight, beside each variable's 1. By default it weighs as much as all
        the variables together. At 0 it labels the cells, but moves no row.
    n_groups : int, optional
        Into how many groups the cells are merged for `groups_`. By default, the suggested number.
    assignment : {"auto", "nearest", "neighborhood"}
        ``"nearest"`` is Kohonen's rule, which fills the map. ``"neighborhood"`` is de Carvalho's,
        which lowers J but drives rows to the corners. ``"auto"`` cools with the first, and spends
        the last sixth of the epochs at the final radius with the second, if touching cells pull
        on each other by under a quarter there (t_min up to 0.6, or under 1 for a bubble).
    radius : (t_max, t_min), optional
        The radius falls geometrically; by default from 0.233 x the grid's diameter to 0.33, and
        from twice those for a bubble.
    n_epochs : int
        Passes over the data, after the first assignment.
    init : {"pca", "random"} or table
        The plane of the first two principal components, random rows, or prototypes in the form
        of X. With ``"pca"``, any restarts after the first begin from random rows.
    n_init : int
        Restarts. The one with the least J is kept.
    distance : str or a distance
        ``"euclidean"``, ``"cityblock"``, ``"hausdorff"``, ``"wasserstein"``, ``"kl"``,
        ``"mahalanobis"``, or one such as `Minkowski`, `InnerProduct` or `Separable`.
    weighting : {"auto", "product", "sum", None}
        ``"auto"`` weights each variable by how much it varies with the target. The others are as
        published: the weights multiply to 1, add to 1, or are not learned.
    feature_weights : dict or array of shape (variables,), optional
        Fixed multipliers of the variables' scaled losses, 1 by default. A variable at 2 counts
        like two copies of itself. One at 0 is supplementary: it gets prototypes, but moves no row.
    scope : {"global", "local"}
        One set of weights, or one for each unit.
    weight_by : {"variable", "component"}
        With ``"component"``, each variable's location and spread have a weight of their own.
    beta : float or array of shape (units,)
        The exponent of sum weights, above 1. One for each unit needs ``scope="local"``.
    reg : float
        The share of a variable's overall dispersion that is added to each of its losses, which
        bounds its weight. With 0, a variable that is constant within a unit takes all the weight.
    scale : bool
        Whether to give each variable the same overall dispersion. Prototypes are in the data's
        own units either way.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        Threads: by default, as many as OpenMP and the CPU quota allow. No result depends on it.
    verbose : int
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    targets_ : DataFrame of shape (cells, classes)
        Each cell's shares of the classes.
    som_ : SOM
        The map of X's variables, which places rows without their target. Its fitted attributes,
        such as `prototypes_`, `labels_` and `feature_importances_`, are this estimator's too.

    Examples
    --------
    >>> import symsom
    >>> made = symsom.datasets.make_intervals(200, 4, n_clusters=3, random_state=0)
    >>> model = symsom.SOMClassifier().fit(made.data[:150], made.target[:150])
    >>> model.score(made.data[150:], made.target[150:])
    1.0
    """

    classes_: np.ndarray

    def predict_proba(self, X: Table) -> Floats:
        """Estimate each class's probability, from each row's nearest cells.

        Parameters
        ----------
        X : table

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`. A row with nothing in it has the classes' overall shares.
        """
        return _as_shares(self._predict_encoded(X))

    def predict(self, X: Table) -> np.ndarray:
        """Find each row's most probable class.

        Parameters
        ----------
        X : table

        Returns
        -------
        array of shape (rows,)
        """
        best = self.predict_proba(X).round(12).argmax(axis=1)  # rounding must not break a tie
        return self.classes_[best]

    def score(self, X: Table, y: Table, sample_weight: SampleWeight = None) -> float:
        """Measure the accuracy of the predictions.

        Parameters
        ----------
        X : table
        y : array or Series
        sample_weight : array of shape (rows,), optional

        Returns
        -------
        float
            The share that are right, among the rows that have a label.
        """
        predicted, (labels, known) = self.predict(X), known_labels(y)
        check_length(known, len(predicted))
        weights = _weights(sample_weight, len(known))[known]
        return float(np.average(predicted[known] == labels, weights=weights))

    @property
    def targets_(self) -> pd.DataFrame:
        """Each cell's shares of the classes."""
        return pd.DataFrame(_as_shares(self._votes.values), columns=self.classes_)

    def _encode(self, y: Table, weights: Floats) -> tuple[Target, dict[str, Any]]:
        classes, target = encode_classes(y, weights)
        return target, {"classes_": classes}


def _as_shares(means: Floats) -> Floats:
    shares = np.maximum(means, 0)  # means are taken about an origin, and round to either side of 0
    return shares / shares.sum(axis=1, keepdims=True)


class SOMRegressor(RegressorMixin, SupervisedMap):
    """A self-organizing map that learns a target as one more variable, and predicts it.

    The target may hold numbers, intervals, histograms or modal values, in one column or several.

    Parameters
    ----------
    grid : (rows, columns) or Grid, optional
        By default, a rectangular grid is sized from the data.
    target_weight : float, optional
        The target's fixed weight, beside each variable's 1. By default it weighs as much as all
        the variables together. At 0 it labels the cells, but moves no row.
    n_groups : int, optional
        Into how many groups the cells are merged for `groups_`. By default, the suggested number.
    assignment : {"auto", "nearest", "neighborhood"}
        ``"nearest"`` is Kohonen's rule, which fills the map. ``"neighborhood"`` is de Carvalho's,
        which lowers J but drives rows to the corners. ``"auto"`` cools with the first, and spends
        the last sixth of the epochs at the final radius with the second, if touching cells pull
        on each other by under a quarter there (t_min up to 0.6, or under 1 for a bubble).
    radius : (t_max, t_min), optional
        The radius falls geometrically; by default from 0.233 x the grid's diameter to 0.33, and
        from twice those for a bubble.
    n_epochs : int
        Passes over the data, after the first assignment.
    init : {"pca", "random"} or table
        The plane of the first two principal components, random rows, or prototypes in the form
        of X. With ``"pca"``, any restarts after the first begin from random rows.
    n_init : int
        Restarts. The one with the least J is kept.
    distance : str or a distance
        ``"euclidean"``, ``"cityblock"``, ``"hausdorff"``, ``"wasserstein"``, ``"kl"``,
        ``"mahalanobis"``, or one such as `Minkowski`, `InnerProduct` or `Separable`.
    weighting : {"auto", "product", "sum", None}
        ``"auto"`` weights each variable by how much it varies with the target. The others are as
        published: the weights multiply to 1, add to 1, or are not learned.
    feature_weights : dict or array of shape (variables,), optional
        Fixed multipliers of the variables' scaled losses, 1 by default. A variable at 2 counts
        like two copies of itself. One at 0 is supplementary: it gets prototypes, but moves no row.
    scope : {"global", "local"}
        One set of weights, or one for each unit.
    weight_by : {"variable", "component"}
        With ``"component"``, each variable's location and spread have a weight of their own.
    beta : float or array of shape (units,)
        The exponent of sum weights, above 1. One for each unit needs ``scope="local"``.
    reg : float
        The share of a variable's overall dispersion that is added to each of its losses, which
        bounds its weight. With 0, a variable that is constant within a unit takes all the weight.
    scale : bool
        Whether to give each variable the same overall dispersion. Prototypes are in the data's
        own units either way.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        Threads: by default, as many as OpenMP and the CPU quota allow. No result depends on it.
    verbose : int
        Whether to show a progress bar.

    Attributes
    ----------
    targets_ : array or DataFrame
        Each cell's target, in the form that `predict` gives.
    som_ : SOM
        The map of X's variables, which places rows without their target. Its fitted attributes,
        such as `prototypes_`, `labels_` and `feature_importances_`, are this estimator's too.

    Examples
    --------
    >>> import symsom
    >>> table = symsom.datasets.make_intervals(200, 4, n_clusters=3, random_state=0).data
    >>> X, y = table.drop(columns="x0"), table["x0"]
    >>> model = symsom.SOMRegressor().fit(X[:150], y[:150])
    >>> model.predict(X[150:]).dtype
    interval[float64, both]
    """

    _target_encoding: Encoding
    _single: bool  # y was one column, and not a table

    def predict(self, X: Table) -> Table:
        """Estimate each row's target, from its nearest cells.

        Parameters
        ----------
        X : table

        Returns
        -------
        array or DataFrame
            A NumPy array for numbers, a pandas array for a column of other cells, and a DataFrame
            for a table of them. A row with nothing in it has the overall mean.
        """
        return self._decode(self._predict_encoded(X))

    def score(self, X: Table, y: Table, sample_weight: SampleWeight = None) -> float:
        """Measure the share of y's dispersion that the predictions explain.

        Parameters
        ----------
        X : table
        y : array, Series or DataFrame
        sample_weight : array of shape (rows,), optional

        Returns
        -------
        float
            R^2, averaged over y's variables. An interval's errors are those of its two bounds,
            and a histogram's is the squared Wasserstein distance.
        """
        estimates, encoding = self._predict_encoded(X), self._target_encoding
        estimates[:, encoding.residuals] = 0
        table, single = as_target_table(y)
        table = table.set_axis(encoding.names[:1], axis=1) if single else table
        values, _ = encoding.encode(encoding.match(table, "the target"))
        weights, layout = _weights(sample_weight, len(estimates)), encoding.layout
        left, total = (
            np.bincount(layout.group, layout.factors * squared_errors(values, weights, about))
            for about in (estimates, None)
        )
        return float(np.mean(1 - np.divide(left, total, out=np.sign(left), where=total > 0)))

    @property
    def targets_(self) -> Table:
        """Each cell's target."""
        return self._decode(self._votes.values)

    def _encode(self, y: Table, weights: Floats) -> tuple[Target, dict[str, Any]]:
        table, single = as_target_table(y)
        encoding, target = encode_values(table, weights)
        return target, {"_target_encoding": encoding, "_single": single}

    def _decode(self, values: Floats) -> Table:
        encoding = self._target_encoding
        if all(isinstance(variable, Number) for variable in encoding.variables):
            return values[:, 0].copy() if self._single else values.copy()
        table = encoding.decode(values, encoding.named)
        return table.iloc[:, 0].array if self._single else table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
