"""Summarise raw records as a symbolic table, a row per group."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_integer

from .._checks import check_whole
from . import _statistics
from ._bins import offsets_of, spread
from ._cells import Floats
from ._keys import Keyed, with_keys
from ._recipe import KINDS, check_bins, check_kinds, check_quantiles
from ._records import DaskRecords, Records, Statistic
from .frames import to_pandas
from .histogram import HistogramArray
from .modal import ModalArray

MAX_SHARES = 50_000_000  # in one column: groups x bins, or groups x categories
FITTED_LEVELS = np.array([0, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1])  # of the default bins

ByColumn = dict[Hashable, Any]


def aggregate(
    frame: Any,
    by: Any,
    kind: str | Mapping[Any, str] = "interval",
    *,
    quantiles: tuple[float, float] | Mapping[Any, tuple[float, float]] = (0.0, 1.0),
    bins: int | ArrayLike | Mapping[Any, int | ArrayLike] | None = None,
    binning: str | None = None,
    min_count: int = 1,
) -> pd.DataFrame:
    """Summarise each group of records as one row of intervals, histograms or modal values.

    Missing values are skipped. Durations are taken in seconds, and times of day in hours.

    Parameters
    ----------
    frame : DataFrame
        The records, of pandas, Dask, polars or Arrow.
    by : label, Series, pandas.Grouper, or a list of these
        The columns, index levels, values or periods that define the groups. A missing key forms a
        group too.
    kind : str or mapping, default="interval"
        What numeric columns become; text, categorical and boolean ones become modal values.
        A mapping picks the columns to keep, each with its kind: "interval", "histogram", "mean",
        "modal", "category" (the commonest value) or "count". A count is of a column's values or,
        under a new name, of the records.
    quantiles : (float, float) or mapping, default=(0.0, 1.0)
        The levels of an interval's bounds, for all columns or by column. By default they are the
        minimum and the maximum.
    bins : int, array-like or mapping, optional
        The number of bins in each histogram, or rising edges that all groups share, or either
        of these by column. An outer edge of -inf or inf stands for each group's own extreme. By
        default, up to 16 bins keep each group's mean, median, quartiles and extremes.
    binning : {"width", "quantile"}, optional
        Whether a number of bins cuts each group's range into equal widths, the default, or equal
        shares. Without `bins`, it makes 10 of them.
    min_count : int, default=1
        A group of fewer records is left out, and a cell made of fewer values is missing.

    Returns
    -------
    pandas.DataFrame
        A row per group, indexed and sorted by `by`.

    See Also
    --------
    Aggregator : The same as a transformer, which can be saved with a model.

    Examples
    --------
    >>> import pandas as pd, symsom
    >>> sales = pd.DataFrame({"shop": ["a", "a", "b"], "price": [2.0, 9.0, 5.0]})
    >>> symsom.aggregate(sales, "shop", {"price": "interval", "sales": "count"}).reset_index()
      shop       price  sales
    0    a  [2.0, 9.0]      2
    1    b  [5.0, 5.0]      1
    """
    check_whole("min_count", min_count)
    keyed, kinds = prepare(frame, by, kind)
    names = {each: [name for name in kinds if kinds[name] == each] for each in KINDS}
    levels = check_quantiles(quantiles, names["interval"])
    column_bins = check_bins(bins, binning, names["histogram"])

    source = Records if isinstance(keyed.frame, pd.DataFrame) else DaskRecords
    records = source(keyed.frame, keyed.columns, names["modal"] + names["category"])
    if records.groups.empty:
        raise ValueError("frame has no rows")
    counted = [*kinds, None] if min_count > 1 else names["count"]
    counts = _fold(records, counted, _statistics.count_values, np.add)
    columns = {
        **counts,
        **_modals(records, names["modal"]),
        **_modes(records, names["category"]),
        **_means(records, names["mean"]),
        **_histograms(records, column_bins, binning),
        **_intervals(records, levels),
    }
    index = records.groups.set_names(keyed.names)
    table = pd.DataFrame({name: columns[name] for name in kinds}, index, copy=False)
    if min_count == 1:
        return table
    if counts[None].max() < min_count:
        raise ValueError(
            f"min_count is {min_count}, but no group has over {counts[None].max()} rows"
        )
    for name in kinds.keys() - names["count"]:
        table[name] = table[name].mask(counts[name] < min_count)
    return table[counts[None] >= min_count]


def prepare(frame: Any, by: Any, kind: Any) -> tuple[Keyed, dict[Hashable, str]]:
    """Return the records with their keys, and the kind of each column of the result."""
    if not hasattr(frame, "map_partitions"):
        frame = to_pandas(frame)
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"frame must be a DataFrame, not {type(frame).__name__}")
    sample = frame if isinstance(frame, pd.DataFrame) else frame._meta
    if sample.columns.has_duplicates:
        raise ValueError(
            f"two columns are named {sample.columns[sample.columns.duplicated()][0]!r}"
        )
    keyed = with_keys(frame, by)
    return keyed, check_kinds(sample, keyed.names, kind)


def _fold(records: Records, names: list[Hashable], statistic: Any, merge: Any) -> ByColumn:
    return records.fold(dict.fromkeys(names, partial(statistic, len(records.groups))), merge)


def _quantiles(records: Records, levels: dict[Hashable, Floats]) -> ByColumn:
    of_groups = partial(_statistics.quantiles, len(records.groups))
    return records.fold({name: partial(of_groups, levels[name]) for name in levels}, None)


def _extremes(records: Records, names: list[Hashable]) -> ByColumn:
    return _fold(records, names, _statistics.extremes, _statistics.merge_extremes)


def _intervals(records: Records, levels: dict[Hashable, Floats]) -> ByColumn:
    bounds = _extremes(records, [name for name in levels if levels[name].tolist() == [0, 1]])
    bounds |= _quantiles(records, {name: levels[name] for name in levels if name not in bounds})
    return {
        name: pd.arrays.IntervalArray.from_arrays(*bounds[name].T, closed="both") for name in bounds
    }


def _means(records: Records, names: list[Hashable]) -> ByColumn:
    totals = _fold(records, names, _statistics.sums_and_counts, np.add)
    with np.errstate(invalid="ignore"):  # no value makes NaN
        return {name: sums / counts for name, (sums, counts) in totals.items()}


def _histograms(records: Records, bins: dict[Hashable, Any], binning: str | None) -> ByColumn:
    fitted = [name for name in bins if bins[name] is None]
    counted = {name: bins[name] for name in bins if is_integer(bins[name])}
    given = {name: bins[name] for name in bins if np.ndim(bins[name])}
    for name, n_bins in (counted | {name: len(given[name]) - 1 for name in given}).items():
        _check_size(name, len(records.groups), n_bins, "bins")
    binned = {
        **_fitted_bins(records, fitted),
        **(_equal_shares if binning == "quantile" else _equal_widths)(records, counted),
        **_given_bins(records, given),
    }
    return {name: _column(cuts, w, records.groups, name) for name, (cuts, w) in binned.items()}


# Each way of binning gives, by column, the groups' edges and their bins' weights.


def _fitted_bins(records: Records, names: list[Hashable]) -> ByColumn:
    """Cut at some quantiles, and cut each part in two at its mean, with shares that keep it."""
    statistic = partial(_statistics.quantiles_and_means, len(records.groups), FITTED_LEVELS)
    binned = {}
    for name, edges in records.fold(dict.fromkeys(names, statistic), None).items():
        widths, above = np.diff(edges[:, ::2]), edges[:, 2::2] - edges[:, 1::2]
        first = np.divide(above, widths, out=np.ones_like(widths), where=widths > 0)
        shares = np.stack([first, 1 - first], axis=2) * np.diff(FITTED_LEVELS)[:, None]
        # An empty bin would only stand for a gap.
        binned[name] = edges, np.where(shares > 0, shares, np.nan).reshape(len(edges), -1)
    return binned


def _equal_shares(records: Records, bins: dict[Hashable, int]) -> ByColumn:
    edges = _quantiles(records, {name: np.arange(n + 1) / n for name, n in bins.items()})
    return {name: (edges[name], 1) for name in bins}


def _equal_widths(records: Records, bins: dict[Hashable, int]) -> ByColumn:
    bounds = _extremes(records, list(bins))
    edges = {name: _statistics.even_edges(bounds[name], bins[name]) for name in bins}
    counts = records.fold({n: partial(_statistics.count_even_bins, edges[n]) for n in bins}, np.add)
    return {name: (edges[name], counts[name]) for name in bins}


def _given_bins(records: Records, edges: dict[Hashable, Floats]) -> ByColumn:
    count = partial(_statistics.count_given_bins, len(records.groups))
    counts = records.fold({name: partial(count, edges[name]) for name in edges}, np.add)
    cuts = {name: np.tile(edges[name], (len(records.groups), 1)) for name in edges}
    unbounded = [name for name in edges if np.isinf(edges[name]).any()]
    for name, bounds in _extremes(records, unbounded).items():
        if edges[name][0] == -np.inf:
            cuts[name][:, 0] = np.minimum(bounds[:, 0], edges[name][1])
        if edges[name][-1] == np.inf:
            cuts[name][:, -1] = np.maximum(bounds[:, 1], edges[name][-2])
    return {name: (cuts[name], counts[name]) for name in edges}


def _column(edges: Floats, weights: Any, rows: pd.Index, name: Hashable) -> HistogramArray:
    """Make histograms, without the bins whose weight is NaN, and with one bin for each point."""
    lower, upper, weights = np.broadcast_arrays(edges[:, :-1], edges[:, 1:], weights)
    kept = ((lower < upper) & (weights >= 0)) | ((lower == upper) & (weights > 0))
    cells = spread(offsets_of(kept.sum(axis=1)), np.arange(len(rows)))
    lower, upper, weights = lower[kept], upper[kept], weights[kept]
    repeats = (lower[:-1] == upper[1:]) & (cells[:-1] == cells[1:])
    firsts = np.flatnonzero(np.append(True, ~repeats)[: len(cells)])
    return HistogramArray.from_bins(
        np.searchsorted(cells[firsts], np.arange(len(rows) + 1)),
        lower[firsts],
        upper[firsts],
        np.add.reduceat(weights, firsts),
        rows=rows,
        variable=name,
    )


def _modals(records: Records, names: list[Hashable]) -> ByColumn:
    counters: dict[Hashable, Statistic] = {}
    for name in names:
        categories = records.categories[name]
        _check_size(name, len(records.groups), len(categories), "categories")
        counters[name] = partial(_statistics.count_categories, len(records.groups), categories)
    return {
        name: ModalArray.from_shares(counts, records.categories[name], variable=name)
        for name, counts in records.fold(counters, np.add).items()
    }


def _modes(records: Records, names: list[Hashable]) -> ByColumn:
    modes = partial(_statistics.modes, len(records.groups))
    found = records.fold({name: partial(modes, records.categories[name]) for name in names}, None)
    return {
        name: pd.Categorical.from_codes(
            np.nan_to_num(codes, nan=-1).astype(int), records.categories[name]
        )
        for name, codes in found.items()
    }


def _check_size(name: Hashable, n_groups: int, width: int, parts: str) -> None:
    if n_groups * width > MAX_SHARES:
        raise ValueError(
            f"variable {name!r} would hold {n_groups:,} groups x {width:,} {parts}, over the "
            f"limit of {MAX_SHARES:,} shares: use fewer {parts}, or leave it out"
        )
