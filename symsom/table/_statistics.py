"""Statistics of one column of records, for all groups at once. Missing values are skipped."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._cells import Floats, cell_error
from ._records import Codes

Counts = NDArray[np.intp]


def extremes(n_groups: int, column: pd.Series, codes: Codes) -> Floats:
    """Return the least and the greatest value of each group."""
    values = _numbers(column)
    least, greatest = result = np.full((2, n_groups), np.nan)
    np.fmin.at(least, codes, values)
    np.fmax.at(greatest, codes, values)
    return result.T


def merge_extremes(first: Floats, second: Floats) -> Floats:
    return np.where([True, False], np.fmin(first, second), np.fmax(first, second))


def quantiles(n_groups: int, levels: Floats, column: pd.Series, codes: Codes) -> Floats:
    """Return each group's quantiles, interpolated linearly between its sorted values."""
    groups = pd.Categorical.from_codes(codes, pd.RangeIndex(n_groups), validate=False)
    distinct, repeats = np.unique(levels, return_inverse=True)
    found = pd.Series(_numbers(column)).groupby(groups, observed=False).quantile(distinct)
    # Rounding must not let a quantile fall below the one before.
    return np.maximum.accumulate(found.to_numpy().reshape(n_groups, -1)[:, repeats], axis=1)


def even_edges(bounds: Floats, n_bins: int) -> Floats:
    """Cut each group's range into bins of one width."""
    least, greatest = bounds[:, :1], bounds[:, 1:]
    inner = least + np.arange(n_bins) * ((greatest - least) / n_bins)
    return np.hstack([np.minimum(inner, greatest), greatest])


def count_even_bins(edges: Floats, column: pd.Series, codes: Codes) -> Counts:
    """Count each group's values in its own row of `even_edges`."""
    values, codes = _present(column, codes)
    n_groups, n_bins = len(edges), edges.shape[1] - 1
    least, span = edges[:, 0].copy(), edges[:, -1] - edges[:, 0]
    guess = (values - least[codes]) / np.where(span > 0, span, 1)[codes] * n_bins
    cells = codes * n_bins + np.minimum(guess.astype(np.intp), n_bins - 1)
    # Rounding may put a value that lies on an edge one bin off. The last bin is closed.
    ends = np.where(np.arange(n_bins) < n_bins - 1, edges[:, 1:], np.inf)
    cells -= values < edges[:, :-1].ravel()[cells]
    cells += values >= ends.ravel()[cells]
    return _tally(cells, n_groups, n_bins)


def count_given_bins(n_groups: int, edges: Floats, column: pd.Series, codes: Codes) -> Counts:
    """Count each group's values between edges that all groups share."""
    values = _numbers(column)
    outside = (values < edges[0]) | (values > edges[-1])
    _refuse(outside, column, f"lies outside the bins, which run from {edges[0]} to {edges[-1]}")
    cells = codes * (len(edges) - 1) + np.searchsorted(edges[1:-1], values, side="right")
    return _tally(cells[~np.isnan(values)], n_groups, len(edges) - 1)


def count_categories(
    n_groups: int, categories: pd.Index, column: pd.Series, codes: Codes
) -> Counts:
    found, labels = pd.factorize(column)
    present = found >= 0
    cells = codes[present] * len(categories) + categories.get_indexer(labels)[found[present]]
    return _tally(cells, n_groups, len(categories))


def _tally(cells: Codes, n_groups: int, width: int) -> Counts:
    return np.bincount(cells, minlength=n_groups * width).reshape(n_groups, width)


def _numbers(column: pd.Series) -> Floats:
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    _refuse(np.isinf(values), column, "is not finite")
    return values


def _present(column: pd.Series, codes: Codes) -> tuple[Floats, Codes]:
    values = _numbers(column)
    present = ~np.isnan(values)
    return (values, codes) if present.all() else (values[present], codes[present])


def _refuse(bad: NDArray[np.bool_], column: pd.Series, problem: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise cell_error(row, column.index, column.name, f"{column.iloc[row]} {problem}")
