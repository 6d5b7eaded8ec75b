"""Check what `aggregate` is asked for, and settle it column by column."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_integer

from ._cells import CellArray, Floats

KINDS = "interval", "histogram", "mean", "modal", "category", "count"
DEFAULT_BINS = 10
MAX_BINS = 10_000

_NUMBERS = {
    *("integer", "floating", "mixed-integer-float", "decimal"),
    *("timedelta", "timedelta64", "time"),
}
_LABELS = {"string", "boolean", "categorical", "mixed", "mixed-integer", "bytes", "empty"}


def check_kinds(frame: pd.DataFrame, keys: Collection[Hashable], kind: Any) -> dict[Hashable, str]:
    """Return the kind that each column of the result takes."""
    chosen, listed = isinstance(kind, Mapping), ", ".join(map(repr, KINDS))
    if not chosen and kind not in KINDS:
        raise ValueError(f"kind must be one of {listed}, or a mapping; got {kind!r}")
    kinds = dict(kind) if chosen else {name: kind for name in frame if name not in keys}
    if not kinds:
        raise ValueError("there is no column to aggregate")
    for name, wanted in kinds.items():
        if wanted not in KINDS:
            raise ValueError(f"the kind of {name!r} must be one of {listed}; got {wanted!r}")
        if wanted == "count":
            continue
        if name not in frame.columns:
            raise ValueError(f"kind names {name!r}, which is not a column")
        column = frame[name]
        content = "symbolic" if isinstance(column.array, CellArray) else infer_dtype(column)
        takes_labels = wanted in ("modal", "category")
        if not chosen and content in _LABELS and not takes_labels:
            kinds[name] = "modal"
        elif content == "symbolic" or not (takes_labels or _holds_amounts(column, content)):
            advice = "numbers or categories"
            if content.startswith("date"):
                advice = "a duration or a time of day, group by it with pandas.Grouper"
            raise ValueError(
                f"variable {name!r} holds {content} values, which make no {wanted}: "
                f"convert it to {advice}, or leave it out"
            )
    return kinds


def _holds_amounts(column: pd.Series, content: str) -> bool:
    is_void = len(column) > 0 and content not in _NUMBERS and column.isna().all()
    return content in _NUMBERS or content == "boolean" or is_void


def check_quantiles(quantiles: Any, intervals: list[Hashable]) -> dict[Hashable, Floats]:
    """Return the two levels of each interval column."""

    def checked(value: Any) -> Floats:
        levels = _rising(value)
        if len(levels) != 2 or levels[0] < 0 or levels[1] > 1:
            raise ValueError(f"quantiles must be two rising levels from 0 to 1, not {value!r}")
        return levels

    if not isinstance(quantiles, Mapping):
        return dict.fromkeys(intervals, checked(quantiles))
    _check_names("quantiles", quantiles, intervals, "an interval")
    return {name: checked(quantiles.get(name, (0, 1))) for name in intervals}


def check_bins(bins: Any, binning: Any, histograms: list[Hashable]) -> dict[Hashable, Any]:
    """Return each histogram column's number of bins, or its edges, or None to fit the data."""
    if binning not in (None, "width", "quantile"):
        raise ValueError(f'binning must be "width", "quantile" or None, not {binning!r}')
    given = bins if isinstance(bins, Mapping) else dict.fromkeys(histograms, bins)
    _check_names("bins", given, histograms, "a histogram")
    checked: dict[Hashable, Any] = {}
    for name in histograms:
        value = given.get(name)
        if value is None:
            checked[name] = DEFAULT_BINS if binning else None
            continue
        n_bins = value if is_integer(value) else len(value) - 1 if hasattr(value, "__len__") else 0
        if 1 <= n_bins <= MAX_BINS:
            checked[name] = int(value) if is_integer(value) else _rising(value)
        if not np.size(checked.get(name, ())):
            raise ValueError(
                f"bins for {name!r} must be a whole number from 1 to {MAX_BINS:,}, or the rising "
                "edges of that many bins, of which only the first and the last may be infinite"
            )
    return checked


def _check_names(parameter: str, given: Mapping, names: list[Hashable], what: str) -> None:
    known = set(names)
    for name in given:
        if name not in known:
            raise ValueError(f"{parameter} names {name!r}, which does not become {what}")


def _rising(values: Any) -> Floats:
    """Return `values` as numbers that never fall and are finite but at the ends, or else none."""
    try:
        if np.asarray(values).dtype.kind in "mM":  # as floats, they would be in another unit
            return np.empty(0)
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return np.empty(0)
    valid = numbers.ndim == 1 and len(numbers) > 1 and (numbers[1:] >= numbers[:-1]).all()
    valid = valid and (numbers[1:] > -np.inf).all() and (numbers[:-1] < np.inf).all()
    return numbers if valid else np.empty(0)
