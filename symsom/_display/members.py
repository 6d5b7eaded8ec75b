"""The rows in each unit: their classes and their names."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from .._encoding import is_lazy
from .._encoding.inputs import check_form
from .._estimators.base import Estimator, unwrap
from .._estimators.fitted import FittedModel
from .._estimators.som import SOM
from .._estimators.summary import count_rows, fitted_counts
from .._supervised.estimators import SupervisedMap
from .._types import Labels, Table
from .colours import CATEGORIES

AnyEstimator: TypeAlias = Estimator | SupervisedMap


def checked(model: AnyEstimator) -> Estimator:
    """Return a fitted estimator, or the map of a supervised one."""
    check_is_fitted(inner := unwrap(model))
    return inner


def need_map(model: AnyEstimator, what: str) -> SOM:
    if not isinstance(inner := unwrap(model), SOM):
        raise ValueError(f"{what} needs a SOM, not a {type(model).__name__}")
    return inner


def fitted_of(model: AnyEstimator) -> FittedModel:
    return unwrap(model)._fitted


def labels_of(model: AnyEstimator, X: Table) -> Labels:
    """Return the units of X's rows, or of those that the model was fitted on."""
    model = checked(model)
    if X is None and not hasattr(model, "labels_"):
        raise ValueError("this model was saved without its labels: pass X")
    return np.asarray(model.labels_ if X is None else model.predict(X))


def counts_of(model: AnyEstimator, labels: Labels | None) -> Labels:
    model = unwrap(model)
    return fitted_counts(model) if labels is None else count_rows(labels, model._fitted.units)


def classes_of(classes: ArrayLike, labels: Labels) -> pd.Categorical:
    """Check that there is a class for each row. They may be missing, but not all of them."""
    classes = classes.compute() if is_lazy(classes) else classes  # type: ignore[union-attr]
    if np.shape(classes) != labels.shape:
        raise ValueError(f"classes has shape {np.shape(classes)}, but there are {len(labels)} rows")
    found = pd.Categorical(classes).remove_unused_categories()
    if not ((labels >= 0) & (found.codes >= 0)).any():
        raise ValueError("classes is missing in every row that has a unit")
    if len(found.categories) > len(CATEGORIES):  # the colours go to the commonest
        order = np.argsort(-found.value_counts().to_numpy(), kind="stable")
        return found.reorder_categories(found.categories[order])
    return found


def count_pairs(labels: Labels, codes: Labels) -> tuple[NDArray[np.intp], ...]:
    """Return the units and codes that occur together, and how often."""
    known, size = (labels >= 0) & (codes >= 0), np.int64(codes.max()) + 1
    pairs, counts = np.unique(labels[known] * size + codes[known], return_counts=True)
    return *np.divmod(pairs, size), counts


def commonest(codes: Labels, labels: Labels, units: int) -> Labels:
    """Return each unit's commonest code, or -1 if it has none."""
    places, seen, counts = count_pairs(labels, codes)
    order = np.argsort(-counts, kind="stable")
    places, first = np.unique(places[order], return_index=True)
    found = np.full(units, -1, np.int32)
    found[places] = seen[order][first]
    return found


def row_names(X: Table, count: int) -> pd.Index:
    """Return a DataFrame's index, or else the rows' positions."""
    if is_lazy(X):
        return X.index.compute() if hasattr(X, "index") else pd.RangeIndex(count)
    table = check_form(X)
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(count)


def name_texts(index: pd.Index) -> list[str]:
    """Write names as pandas does, so that dates have no time of day unless one needs it."""
    if isinstance(index, pd.MultiIndex):
        levels = (name_texts(index.get_level_values(level)) for level in range(index.nlevels))
        return list(map(", ".join, zip(*levels, strict=True)))
    return list(map(str, (index.astype(str) if index.dtype.kind in "Mm" else index).tolist()))


def some_of_each(labels: Labels, most: int) -> NDArray[np.intp]:
    """Return the positions of at most `most` rows of each unit: a fixed random choice, in order."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    ranks = pd.Series(shuffled).groupby(labels[shuffled]).cumcount().to_numpy()
    return np.sort(shuffled[ranks < most])
