"""Whatever a user passes as X, as a symbolic DataFrame or a float array."""

from collections.abc import Hashable, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from .._types import Table
from ..table import as_symbolic
from ..table._pandas import column_arrays
from ..table.frames import to_pandas
from ..table.pairing import find_pairs


class Inputs(NamedTuple):
    """The columns of X as it was given, and which of them were the bounds of one variable."""

    columns: tuple[Hashable, ...]
    pairs: tuple[tuple[Hashable, int, int], ...] = ()  # a name, and two positions in `columns`


def is_lazy(X: object) -> bool:
    return hasattr(X, "__dask_graph__")


def check_in_memory(X: Any) -> Any:
    if is_lazy(X):
        raise ValueError("X is a Dask collection: pass X.compute(), or a sample of its rows")
    return X


def record_columns(estimator: Any, columns: Sequence[Hashable]) -> None:
    """Set the attributes by which scikit-learn knows an estimator's input."""
    estimator.n_features_in_ = len(columns)
    if all(isinstance(name, str) for name in columns):
        estimator.feature_names_in_ = np.array(columns, object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_


def as_table(X: Any) -> Table:
    """Return X as an array or a symbolic table. Its cells are checked as they are encoded."""
    table = check_form(X)
    return as_symbolic(table) if isinstance(table, pd.DataFrame) else table


def read_input(X: Any) -> tuple[Table, Inputs]:
    """Return `as_table(X)`, and how its variables came from the columns of X."""
    given = check_form(X)
    if not isinstance(given, pd.DataFrame):
        return given, Inputs(tuple(range(given.shape[1])))
    table, names = as_symbolic(given), tuple(given.columns.tolist())
    if table.shape[1] == len(names):
        return table, Inputs(names)
    dtypes = dict(table.dtypes.items())
    is_bound = (
        name not in dtypes or (dtypes[name] == "interval" and cells.dtype.kind in "iuf")
        for name, cells in zip(names, column_arrays(given), strict=True)
    )
    pairs = find_pairs(
        tuple(n if bound else None for n, bound in zip(names, is_bound, strict=True))
    )
    if len(names) - len(pairs) != table.shape[1]:
        return table, Inputs(names)
    # A variable stands where its first column stood.
    merged = {max(pair.lower, pair.upper) for pair in pairs}
    variables = dict(zip((k for k in range(len(names)) if k not in merged), table, strict=True))
    return table, Inputs(
        names, tuple((variables[min(p.lower, p.upper)], p.lower, p.upper) for p in pairs)
    )


def check_form(X: Any) -> Table:
    """Return X as an array or a pandas DataFrame, without copying it or pairing its columns."""
    if isinstance(X, str | PathLike):
        raise ValueError("X must be a table, not a path: read the file with symsom.read_table")
    if isinstance(X, pd.Series):
        raise ValueError(
            "X is a Series: pass one row as table.iloc[[i]], or one variable as X.to_frame()"
        )
    if not isinstance(X, np.ndarray):
        X = to_pandas(X)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    elif not (isinstance(X, pd.DataFrame) or _is_numeric_table(X)):
        X = check_array(X, dtype=np.float64, allow_nd=True, ensure_all_finite=False, input_name="X")
    if X.shape[2:] not in ((), (2,)):
        raise ValueError(
            f"X has shape {X.shape}: an array must be (rows, variables, 2) for intervals, "
            "or (rows, variables) for numbers"
        )
    if 0 in X.shape:
        raise ValueError(f"X has no {'variables' if len(X) else 'rows'}")
    return X


def _is_numeric_table(X: object) -> bool:
    return isinstance(X, np.ndarray) and X.dtype.kind in "fiub" and X.ndim > 1 and X.size > 0


def take_rows(table: Table, rows: Any) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]
