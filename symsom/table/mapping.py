"""Change the scale of a table's values."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ._bins import spread
from ._cells import Floats, cell_error
from ._pandas import interval_bounds
from .histogram import HistogramArray
from .symbolic import as_symbolic

Function = Callable[[Floats], ArrayLike]


def map_values(
    X: Any, function: Function, columns: Hashable | Iterable[Hashable] | None = None
) -> Any:
    """Apply a rising or a falling function to numbers, interval bounds and bin edges.

    A bin keeps its share, which is then spread evenly on the new scale.

    Parameters
    ----------
    X : DataFrame, or array of shape (rows, variables, 2) or (rows, variables)
    function : callable
        It takes an array and returns the new values, as ``numpy.log1p`` does.
    columns : label or list of labels, optional
        The variables to change. By default, all but the modal, category and text ones.

    Returns
    -------
    DataFrame or array
        A new table, with the other variables as they were.

    Raises
    ------
    ValueError
        If a new value is not finite, or the function both rises and falls over a variable.

    Examples
    --------
    >>> import numpy as np, pandas as pd, symsom
    >>> areas = pd.DataFrame({"area_min": [1, 4], "area_max": [9, 25]})
    >>> symsom.map_values(areas, np.sqrt)
             area
    0  [1.0, 3.0]
    1  [2.0, 5.0]
    """
    if not callable(function):
        raise ValueError(f"function must be callable, such as numpy.log1p; got {function!r}")
    if isinstance(X, np.ndarray):
        return _map_array(X, function, columns)
    table = as_symbolic(X)
    if table.columns.has_duplicates:
        raise ValueError(f"two columns are named {table.columns[table.columns.duplicated()][0]!r}")
    cells = {name: column.array for name, column in table.items()}
    for name in _chosen(cells, columns):
        cells[name] = _map_cells(cells[name], function, table.index, name)
    return pd.DataFrame(cells, table.index)


def _map_array(X: Any, function: Function, columns: Any) -> Floats:
    if X.ndim < 2 or X.shape[2:] not in ((), (2,)):
        raise ValueError(
            f"X has shape {X.shape}, and not (rows, variables, 2) or (rows, variables)"
        )
    result = np.ma.filled(X.astype(np.float64), np.nan)
    for j in _chosen(dict(enumerate(result.swapaxes(0, 1))), columns):
        cells = result[:, j].reshape(len(X), -1)
        if (inverted := cells[:, 0] > cells[:, -1]).any():
            raise cell_error(int(inverted.argmax()), None, j, "the interval has lower > upper")
        mapped = _apply(function, cells.T, np.arange(len(X)), None, j)
        result[:, j] = np.sort(mapped.T).reshape(result[:, j].shape)
    return result


def _chosen(cells: dict[Any, Any], columns: Any) -> list[Any]:
    numeric = dict.fromkeys(name for name, column in cells.items() if _is_numeric(column.dtype))
    if columns is None:
        return list(numeric)
    is_one = isinstance(columns, str | tuple) and columns in cells
    several = isinstance(columns, Iterable) and not (is_one or isinstance(columns, str))
    names = list(dict.fromkeys(columns)) if several else [columns]
    for name in names:
        if name not in numeric:
            problem = "holds no numbers, intervals or histograms" if name in cells else "X lacks"
            raise ValueError(f"columns names {name!r}, which {problem}")
    return names


def _is_numeric(dtype: Any) -> bool:
    return dtype == "histogram" or getattr(dtype, "subtype", dtype).kind in "iuf"


def _map_cells(cells: Any, function: Function, rows: pd.Index, name: Hashable) -> Any:
    owners = np.arange(len(cells))
    if isinstance(cells, HistogramArray):
        edges, owners = np.array([cells.lower, cells.upper]), spread(cells.offsets, owners)
        first, second = _apply(function, edges, owners, rows, name)
        lower, upper = np.minimum(first, second), np.maximum(first, second)
        # Bins that a falling function has reversed are sorted again.
        return HistogramArray.from_bins(cells.offsets, lower, upper, cells.shares)
    if isinstance(cells.dtype, pd.IntervalDtype):
        first, second = _apply(function, np.array(interval_bounds(cells)), owners, rows, name)
        bounds = np.minimum(first, second), np.maximum(first, second)
        return pd.arrays.IntervalArray.from_arrays(*bounds, closed="both")
    values = cells.to_numpy(np.float64, na_value=np.nan)
    return _apply(function, values[None], owners, rows, name)[0]


def _apply(function: Function, values: Floats, owners: Any, rows: Any, name: Hashable) -> Floats:
    """Map a (parts, len(owners)) array, in which column k belongs to the row `owners[k]`."""
    present = ~np.isnan(values)
    given, result = values[present], np.full(values.shape, np.nan)
    order = np.argsort(given)
    with np.errstate(all="ignore"):  # refused below, by its cell
        mapped = np.asarray(function(given), np.float64)
    if mapped.shape != order.shape:
        raise ValueError("function must return one value for each value that it is given")
    result[present] = mapped
    for part, k in np.argwhere(present & ~np.isfinite(result))[:1]:
        problem = f"the function turns {values[part, k]} into {result[part, k]}"
        raise cell_error(int(owners[k]), rows, name, problem)
    steps, rounding = np.diff(mapped[order]), 1e-12 * np.abs(mapped).max(initial=0)
    if (steps > rounding).any() and (steps < -rounding).any():
        raise ValueError(f"variable {name!r}: the function both rises and falls over its values")
    return result
