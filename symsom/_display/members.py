"""The rows in each unit: their classes and their names."""

from typing import Any

import numpy as np
import pandas as pd

from .._encoding import as_table, is_lazy
from .._types import Labels
from .colours import KINDS
from .variables import pool_rare


def labels_of(model: Any, X: Any) -> Labels:
    """Return the units of X's rows, or of those that the model was fitted on."""
    if X is None and not hasattr(model, "labels_"):
        raise ValueError("this model was saved without its labels: pass X")
    return np.asarray(model.labels_ if X is None else model.predict(X))


def composition(model: Any, labels: Labels, classes: Any) -> tuple[list[str], Labels, Any]:
    """Return the classes' names, each row's class or -1, and the (units, classes) counts."""
    classes = classes.compute() if is_lazy(classes) else classes
    if np.shape(classes) != labels.shape:
        raise ValueError(f"classes has shape {np.shape(classes)}, but there are {len(labels)} rows")
    found = pd.Categorical(classes).remove_unused_categories()
    totals = np.bincount(found.codes[found.codes >= 0], minlength=len(found.categories))
    names, kinds = pool_rare(found.categories, totals, len(KINDS))
    codes = np.append(kinds, -1)[found.codes]
    counted = (labels >= 0) & (codes >= 0)
    if not counted.any():
        raise ValueError("classes is missing in every row that has a unit")
    size = model._fitted.units * len(names)
    table = np.bincount(labels[counted] * len(names) + codes[counted], minlength=size)
    return names, codes, table.reshape(-1, len(names))


def row_names(X: Any, count: int) -> pd.Index:
    """Return a DataFrame's index, or else the rows' positions."""
    if is_lazy(X):
        return X.index.compute() if hasattr(X, "index") else pd.RangeIndex(count)
    table = as_table(X)
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(count)


def name_text(name: Any) -> str:
    return ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def some_of_each(labels: Labels, most: int) -> Any:
    """Return the positions of at most `most` rows of each unit: a fixed random choice, in order."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    ranks = pd.Series(shuffled).groupby(labels[shuffled]).cumcount().to_numpy()
    return np.sort(shuffled[ranks < most])
