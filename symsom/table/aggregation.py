"""Summarise raw records as a symbolic table, a row per group."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype, is_hashable, is_integer

from . import _statistics
from ._bins import offsets_of
from ._cells import CellArray, Floats
from ._records import DaskRecords, Records, Statistic
from .histogram import HistogramArray
from .modal import ModalArray

DEFAULT_BINS = 10
MAX_BINS = 10_000
MAX_SHARES = 50_000_000  # in one column: groups x bins, or groups x categories

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_LABELS = {"string", "boolean", "categorical", "mixed", "mixed-integer", "bytes", "empty"}


def aggregate(
    frame: Any,
    by: Hashable | list[Hashable],
    kind: str | Mapping[Any, str] = "interval",
    *,
    quantiles: tuple[float, float] = (0.0, 1.0),
    bins: int | ArrayLike | Mapping[Any, int | ArrayLike] = DEFAULT_BINS,
    binning: str = "width",
) -> pd.DataFrame:
    """Summarise each group of records as one row of intervals, histograms or modal values.

    Missing values are skipped. A group with no value in a column gets a missing cell.

    Parameters
    ----------
    frame : pandas or Dask DataFrame
        The records.
    by : label or list of labels
        The columns or index levels that define the groups. A missing key forms a group too.
    kind : {"interval", "histogram"} or mapping, default="interval"
        What numeric columns become; text, categorical and boolean ones become modal values.
        A mapping picks the columns to keep, each with "interval", "histogram" or "modal".
    quantiles : (float, float), default=(0.0, 1.0)
        The levels of an interval's bounds: by default the minimum and the maximum.
    bins : int, array-like or mapping, default=10
        The number of bins in each histogram, or rising edges that all groups share, or either
        of these for each column. At most 10,000 bins.
    binning : {"width", "quantile"}, default="width"
        Whether a number of bins cuts each group's range into equal widths or equal shares.

    Returns
    -------
    pandas.DataFrame
        A row per group, indexed and sorted by `by`.
    """
    if not isinstance(frame, pd.DataFrame) and not hasattr(frame, "map_partitions"):
        raise TypeError(f"frame must be a pandas or Dask DataFrame, not {type(frame).__name__}")
    if binning not in ("width", "quantile"):
        raise ValueError(f'binning must be "width" or "quantile", not {binning!r}')
    sample = frame if isinstance(frame, pd.DataFrame) else frame._meta
    keys = _check_keys(sample, by)
    kinds = _check_kinds(sample, keys, kind)
    intervals, histograms, modals = (
        [name for name in kinds if kinds[name] == each]
        for each in ("interval", "histogram", "modal")
    )
    levels = _check_quantiles(quantiles)
    column_bins = _check_bins(bins, histograms)

    records = (Records if isinstance(frame, pd.DataFrame) else DaskRecords)(frame, keys, modals)
    if records.groups.empty:
        raise ValueError("frame has no rows")
    columns = {
        **_modals(records),
        **_histograms(records, column_bins, binning),
        **_intervals(records, intervals, levels),
    }
    return pd.DataFrame({name: columns[name] for name in kinds}, records.groups, copy=False)


def _quantiles(records: Records, levels: dict[Hashable, Floats]) -> dict[Hashable, Floats]:
    of_groups = partial(_statistics.quantiles, len(records.groups))
    return records.fold({name: partial(of_groups, levels[name]) for name in levels}, None)


def _extremes(records: Records, names: list[Hashable]) -> dict[Hashable, Floats]:
    statistic: Statistic = partial(_statistics.extremes, len(records.groups))
    return records.fold(dict.fromkeys(names, statistic), _statistics.merge_extremes)


def _intervals(records: Records, names: list[Hashable], levels: Floats) -> dict[Hashable, Any]:
    if levels.tolist() == [0, 1]:
        bounds = _extremes(records, names)
    else:
        bounds = _quantiles(records, dict.fromkeys(names, levels))
    return {
        name: pd.arrays.IntervalArray.from_arrays(*bounds[name].T, closed="both") for name in names
    }


def _histograms(records: Records, bins: dict[Hashable, Any], binning: str) -> dict[Hashable, Any]:
    n_groups = len(records.groups)
    counted = {name: bins[name] for name in bins if is_integer(bins[name])}
    edges = {name: bins[name] for name in bins if name not in counted}
    for name in bins:
        _check_size(name, n_groups, counted.get(name) or len(edges[name]) - 1, "bins")

    counters: dict[Hashable, Statistic] = {
        name: partial(_statistics.count_given_bins, n_groups, edges[name]) for name in edges
    }
    if binning == "quantile":
        edges |= _quantiles(records, {name: np.arange(n + 1) / n for name, n in counted.items()})
    else:
        for name, bounds in _extremes(records, list(counted)).items():
            edges[name] = _statistics.even_edges(bounds, counted[name])
            counters[name] = partial(_statistics.count_even_bins, edges[name])
    counts = records.fold(counters, np.add)

    columns = {}
    for name in bins:
        cuts = np.broadcast_to(edges[name], (n_groups, edges[name].shape[-1]))
        lower, upper, shares = np.broadcast_arrays(cuts[:, :-1], cuts[:, 1:], counts.get(name, 1))
        kept = (lower < upper) | ((lower == upper) & (shares > 0))
        columns[name] = HistogramArray.from_bins(
            offsets_of(kept.sum(axis=1)),
            *(table[kept] for table in (lower, upper, shares)),
            rows=records.groups,
            variable=name,
        )
    return columns


def _modals(records: Records) -> dict[Hashable, Any]:
    counters: dict[Hashable, Statistic] = {}
    for name, categories in records.categories.items():
        _check_size(name, len(records.groups), len(categories), "categories")
        counters[name] = partial(_statistics.count_categories, len(records.groups), categories)
    return {
        name: ModalArray.from_shares(counts, records.categories[name], variable=name)
        for name, counts in records.fold(counters, np.add).items()
    }


def _check_keys(frame: pd.DataFrame, by: Any) -> list[Hashable]:
    if frame.columns.has_duplicates:
        raise ValueError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
    keys = by if isinstance(by, list) else [by]
    if not keys or not all(is_hashable(key) and key is not None for key in keys):
        raise ValueError("by must be the name of a column or index level, or a list of names")
    for key in keys:
        if key not in frame.columns and key not in frame.index.names:
            raise ValueError(f"by names {key!r}, which is neither a column nor an index level")
    return list(dict.fromkeys(keys))


def _check_kinds(frame: pd.DataFrame, keys: list[Hashable], kind: Any) -> dict[Hashable, str]:
    """Return the kind that each column of the result takes."""
    chosen = isinstance(kind, Mapping)
    if not chosen and kind not in ("interval", "histogram"):
        raise ValueError(f'kind must be "interval", "histogram" or a mapping, not {kind!r}')
    kinds = dict(kind) if chosen else {name: kind for name in frame if name not in keys}
    if not kinds:
        raise ValueError("there is no column to aggregate")
    for name in kinds:
        if name not in frame.columns:
            raise ValueError(f"kind names {name!r}, which is not a column")
        if kinds[name] not in ("interval", "histogram", "modal"):
            raise ValueError(
                f'the kind of {name!r} must be "interval", "histogram" or "modal", '
                f"not {kinds[name]!r}"
            )
        column = frame[name].array
        content = "symbolic" if isinstance(column, CellArray) else infer_dtype(frame[name])
        if not chosen and content in _LABELS:
            kinds[name] = "modal"
        if content == "symbolic" or (kinds[name] != "modal" and content not in _NUMBERS):
            raise ValueError(
                f"variable {name!r} holds {content} values, which make no {kinds[name]}: "
                "convert it to numbers or categories, or leave it out"
            )
    return kinds


def _rising(values: Any) -> Floats:
    """Return `values` as finite numbers that never fall, or else no numbers at all."""
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return np.empty(0)
    valid = numbers.ndim == 1 and np.isfinite(numbers).all() and (np.diff(numbers) >= 0).all()
    return numbers if valid else np.empty(0)


def _check_quantiles(quantiles: Any) -> Floats:
    levels = _rising(quantiles)
    if len(levels) != 2 or levels[0] < 0 or levels[1] > 1:
        raise ValueError(f"quantiles must be two rising levels from 0 to 1, not {quantiles!r}")
    return levels


def _check_bins(bins: Any, histograms: list[Hashable]) -> dict[Hashable, Any]:
    """Return each histogram column's number of bins, or its edges."""
    given = dict(bins) if isinstance(bins, Mapping) else dict.fromkeys(histograms, bins)
    for name in given:
        if name not in histograms:
            raise ValueError(f"bins names {name!r}, which does not become a histogram")
    checked = {}
    for name in histograms:
        value = given.get(name, DEFAULT_BINS)
        n_bins = value if is_integer(value) else len(value) - 1 if hasattr(value, "__len__") else 0
        if 1 <= n_bins <= MAX_BINS:
            checked[name] = int(value) if is_integer(value) else _rising(value)
        if not np.size(checked.get(name, ())):
            raise ValueError(
                f"bins for {name!r} must be a whole number from 1 to {MAX_BINS:,}, "
                "or the finite, rising edges of that many bins"
            )
    return checked


def _check_size(name: Hashable, n_groups: int, width: int, parts: str) -> None:
    if n_groups * width > MAX_SHARES:
        raise ValueError(
            f"variable {name!r} would hold {n_groups:,} groups x {width:,} {parts}, over the "
            f"limit of {MAX_SHARES:,} shares: use fewer {parts}, or leave it out"
        )
