"""Statistics of one column of records, for all groups at once. Missing values are skipped."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._bins import Offsets, offsets_of
from ._cells import Floats, cell_error
from ._records import GroupCodes

Counts = NDArray[np.intp]


def count_values(n_groups: int, column: pd.Series, codes: GroupCodes) -> Counts:
    return np.bincount(codes[column.notna().to_numpy()], minlength=n_groups)


def sums_and_counts(n_groups: int, column: pd.Series, codes: GroupCodes) -> Floats:
    values, codes = _present(column, codes)
    return np.array([np.bincount(codes, each, n_groups) for each in (values, None)], np.float64)


def extremes(n_groups: int, column: pd.Series, codes: GroupCodes) -> Floats:
    """Return the least and the greatest value of each group."""
    values = _numbers(column)
    least, greatest = result = np.full((2, n_groups), np.nan)
    np.fmin.at(least, codes, values)
    np.fmax.at(greatest, codes, values)
    return result.T


def merge_extremes(first: Floats, second: Floats) -> Floats:
    return np.where([True, False], np.fmin(first, second), np.fmax(first, second))


def quantiles(n_groups: int, levels: Floats, column: pd.Series, codes: GroupCodes) -> Floats:
    """Return each group's quantiles, interpolated linearly between its sorted values."""
    values, offsets = _sorted(n_groups, column, codes)
    places = levels * (np.diff(offsets)[:, None] - 1)
    below, above = (_at(values, offsets, side(places)) for side in (np.floor, np.ceil))
    return np.minimum(below + places % 1 * (above - below), above)


def quantiles_and_means(
    n_groups: int, levels: Floats, column: pd.Series, codes: GroupCodes
) -> Floats:
    """Return each group's quantiles at levels from 0 to 1, and between two the mean of that part.

    Each value has an equal share. A level that falls between two values takes their midpoint.
    """
    values, offsets = _sorted(n_groups, column, codes)
    places = (levels * np.diff(offsets)[:, None]).round(9)
    whole, after = places.astype(np.intp), _at(values, offsets, places)
    bounds = (_at(values, offsets, np.ceil(places) - 1) + after) / 2
    sums = np.add.reduceat(values, (offsets[:-1, None] + whole).ravel()).reshape(whole.shape)
    # A value that a level cuts counts on both sides, in proportion.
    sums = np.where(np.diff(whole) > 0, sums[:, :-1], 0) + np.diff((places - whole) * after)
    lower, upper = bounds[:, :-1], bounds[:, 1:]
    means, rounding = sums / np.diff(places), 1e-9 * (upper - lower)
    means = np.select([means < lower + rounding, means > upper - rounding], [lower, upper], means)
    return np.insert(bounds, np.arange(1, len(levels)), means, axis=1)


def _sorted(n_groups: int, column: pd.Series, codes: GroupCodes) -> tuple[Floats, Offsets]:
    """Return the values by group and then by size, with a last NaN; and where each group starts."""
    values, codes = _present(column, codes)
    order, bits = np.argsort(values), len(values).bit_length()
    # Sorting plain integers is several times as quick as lexsort.
    ranks = np.sort(codes[order] << bits | np.arange(len(values))) & (1 << bits) - 1
    offsets = offsets_of(np.bincount(codes, minlength=n_groups))
    return np.append(values[order[ranks]], np.nan), offsets


def _at(values: Floats, offsets: Offsets, places: Floats) -> Floats:
    """Return each group's sorted values at its row of places, or NaN if it has none."""
    starts, stops = offsets[:-1, None], offsets[1:, None]
    inside = np.clip(starts + places.astype(np.intp), starts, stops - 1)
    return values[np.where(stops > starts, inside, -1)]


def even_edges(bounds: Floats, n_bins: int) -> Floats:
    """Cut each group's range into bins of one width."""
    least, greatest = bounds[:, :1], bounds[:, 1:]
    inner = least + np.arange(n_bins) * ((greatest - least) / n_bins)
    return np.hstack([np.minimum(inner, greatest), greatest])


def count_even_bins(edges: Floats, column: pd.Series, codes: GroupCodes) -> Counts:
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
    return _counts(cells, n_groups, n_bins)


def count_given_bins(n_groups: int, edges: Floats, column: pd.Series, codes: GroupCodes) -> Counts:
    """Count each group's values between edges that all groups share."""
    values = _numbers(column)
    outside = (values < edges[0]) | (values > edges[-1])
    problem = f"lies outside the bins, which run from {edges[0]} to {edges[-1]}"
    _refuse(outside, column, f"{problem}: an outer edge of -inf or inf takes any value")
    cells = codes * (len(edges) - 1) + np.searchsorted(edges[1:-1], values, side="right")
    return _counts(cells[~np.isnan(values)], n_groups, len(edges) - 1)


def count_categories(
    n_groups: int, categories: pd.Index, column: pd.Series, codes: GroupCodes
) -> Counts:
    return _counts(_cells(categories, column, codes), n_groups, len(categories))


def modes(n_groups: int, categories: pd.Index, column: pd.Series, codes: GroupCodes) -> Floats:
    """Return the position of each group's commonest category. A tie goes to the first."""
    cells, counts = np.unique(_cells(categories, column, codes), return_counts=True)
    groups, places = np.divmod(cells, max(1, len(categories)))
    most, found = np.zeros(n_groups, np.intp), np.full(n_groups, np.nan)
    np.maximum.at(most, groups, counts)
    winning = counts == most[groups]
    np.fmin.at(found, groups[winning], places[winning].astype(np.float64))
    return found


def _cells(categories: pd.Index, column: pd.Series, codes: GroupCodes) -> GroupCodes:
    """Return each value's place in a table of groups x categories."""
    found, labels = pd.factorize(column)
    present = found >= 0
    return codes[present] * len(categories) + categories.get_indexer(labels)[found[present]]


def _counts(cells: GroupCodes, n_groups: int, width: int) -> Counts:
    return np.bincount(cells, minlength=n_groups * width).reshape(n_groups, width)


def _numbers(column: pd.Series) -> Floats:
    content = pd.api.types.infer_dtype(column)
    if content == "time":
        found, times = pd.factorize(column)
        hours = [t.hour + t.minute / 60 + (t.second + t.microsecond / 1e6) / 3600 for t in times]
        return np.append(hours, np.nan)[found]
    amounts = pd.to_timedelta(column) / pd.Timedelta(1, "s") if "timedelta" in content else column
    values = amounts.to_numpy(dtype=np.float64, na_value=np.nan)
    _refuse(np.isinf(values), column, "is not finite")
    return values


def _present(column: pd.Series, codes: GroupCodes) -> tuple[Floats, GroupCodes]:
    values = _numbers(column)
    present = ~np.isnan(values)
    return (values, codes) if present.all() else (values[present], codes[present])


def _refuse(bad: NDArray[np.bool_], column: pd.Series, problem: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise cell_error(row, column.index, column.name, f"{column.iloc[row]} {problem}")
