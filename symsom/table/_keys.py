"""The keys by which records are grouped: columns, index levels, Series and periods of time."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

_PERIOD_OPTIONS = "freq", "closed", "label", "origin", "offset"


class Keyed(NamedTuple):
    frame: Any  # the records, with a column for each key that had none
    columns: list[Hashable]  # the keys' columns or index levels
    names: list[Hashable]  # what to call them


def with_keys(frame: Any, by: Any) -> Keyed:
    """Give a pandas or Dask DataFrame its keys as columns. It is not changed itself."""
    keys = by if isinstance(by, list) else [by]
    if not keys:
        raise ValueError("by must be the name of a column or index level, or a list of names")
    sample = frame if isinstance(frame, pd.DataFrame) else frame._meta
    names: dict[Hashable, Hashable] = {}
    for position, key in enumerate(keys):
        if isinstance(key, pd.Grouper):
            name, values = _grouper_key(frame, sample, key)
        elif getattr(key, "ndim", 0) == 1:
            name, values = getattr(key, "name", None), _aligned(frame, key)
        else:
            names[key] = _check_name(sample, key)
            continue
        column = f"_symsom_key_{position}"
        frame, names[column] = frame.assign(**{column: values}), name
    return Keyed(frame, list(names), list(names.values()))


def grouper_options(grouper: pd.Grouper) -> dict[str, Any]:
    """Return the arguments that make this grouper again."""
    names = "key", "level", *(_PERIOD_OPTIONS if grouper.freq is not None else ())
    return {name: getattr(grouper, name) for name in names}


def _check_name(frame: pd.DataFrame, key: Any) -> Hashable:
    if key is None or not is_hashable(key):
        raise ValueError("by must be a name, a Series or a pandas.Grouper, or a list of those")
    if key not in frame.columns and key not in frame.index.names:
        raise ValueError(f"by names {key!r}, which is neither a column nor an index level")
    return key


def _aligned(frame: Any, key: Any) -> Any:
    if not isinstance(frame, pd.DataFrame):
        if not hasattr(key, "map_partitions"):
            raise ValueError("by must be a name, a Grouper or a Dask Series for Dask records")
    elif not isinstance(key, pd.Series):
        if len(key) != len(frame):
            raise ValueError(f"by has {len(key):,} values, but there are {len(frame):,} rows")
    elif not key.index.equals(frame.index) and not (
        key.index.is_unique and frame.index.isin(key.index).all()
    ):
        raise ValueError("by is a Series whose index is not the rows': pass its .to_numpy()")
    return key


def _grouper_key(frame: Any, sample: pd.DataFrame, grouper: pd.Grouper) -> tuple[Hashable, Any]:
    options = grouper_options(grouper)
    key, level = options.pop("key"), options.pop("level")
    read = partial(_source, None if key is None else _check_name(sample, key), level)
    in_memory, empty = isinstance(frame, pd.DataFrame), read(sample)
    values = empty if in_memory else frame.map_partitions(read, meta=empty)
    if not options:
        return empty.name, values
    if empty.dtype.kind not in "Mm":
        raise ValueError(
            f"by groups {empty.name or 'the index'!r} by time, but it holds "
            f"{empty.dtype} values: convert them with pandas.to_datetime"
        )
    if in_memory:
        return empty.name, _periods(options, [], values)
    # Periods of several days are counted from the first record, which every partition must know.
    ends = [values.min().compute(), values.max().compute()]
    return empty.name, values.map_partitions(partial(_periods, options, ends), meta=empty)


def _source(key: Hashable, level: Hashable, frame: pd.DataFrame) -> pd.Series:
    if key in frame.columns:
        return frame[key]
    level = next((each for each in (key, level) if each is not None), 0)
    return frame.index.get_level_values(level).to_series(frame.index)


def _periods(options: dict[str, Any], ends: list[Any], times: pd.Series) -> pd.Series:
    """Return the label of each time's period."""
    codes, distinct = pd.factorize(times)
    if not len(distinct):
        return times
    every = distinct.append(pd.Index(ends, distinct.dtype)).sort_values()
    sizes = pd.Series(0, every).groupby(pd.Grouper(**options)).size()
    periods = np.searchsorted(sizes.cumsum(), every.searchsorted(distinct), side="right")
    labels = sizes.index.array.take(np.append(periods, -1)[codes], allow_fill=True)
    return pd.Series(labels, times.index, times.dtype)
