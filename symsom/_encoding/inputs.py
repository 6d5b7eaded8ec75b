"""Whatever a user passes as X, as a symbolic DataFrame or a float array."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from .._types import Table
from ..table import as_symbolic


def is_lazy(X: object) -> bool:
    return hasattr(X, "__dask_graph__")


def as_table(X: Any) -> Table:
    """Check the form of X, without copying it. Its cells are checked as they are encoded."""
    if isinstance(X, str | PathLike):
        raise ValueError("X must be a table, not a path: read the file with symsom.read_table")
    if isinstance(X, pd.Series):
        raise ValueError(
            "X is a Series: pass one row as table.iloc[[i]], or one variable as X.to_frame()"
        )
    if isinstance(X, pd.DataFrame):
        X = as_symbolic(X)
    elif isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    elif not (isinstance(X, np.ndarray) and X.dtype.kind in "fiub" and X.ndim > 1 and X.size):
        X = check_array(X, dtype=np.float64, allow_nd=True, ensure_all_finite=False, input_name="X")
    if X.shape[2:] not in ((), (2,)):
        raise ValueError(
            f"X has shape {X.shape}: an array must be (rows, variables, 2) for intervals, "
            "or (rows, variables) for numbers"
        )
    if 0 in X.shape:
        raise ValueError(f"X has no {'variables' if len(X) else 'rows'}")
    return X


def take_rows(table: Table, rows: Any) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]
