"""All that symsom uses of pandas' private interface.

The public routes build a Series or an Index for each column, which costs a few rows of a wide
table far more than the work on them.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

INTERVAL = pd.IntervalDtype(np.float64, "both")


def column_arrays(frame: pd.DataFrame) -> list[Any]:
    """Return each column as a NumPy or a pandas array, which must not be changed."""
    return list(frame._iter_column_arrays())


def interval_bounds(cells: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the lower and the upper bounds of an `IntervalArray` of numbers."""
    return np.asarray(cells._left, np.float64), np.asarray(cells._right, np.float64)


def interval_array(lower: NDArray[np.float64], upper: NDArray[np.float64]) -> Any:
    """Return closed intervals of bounds that are checked already."""
    return pd.arrays.IntervalArray._simple_new(lower, upper, INTERVAL)
