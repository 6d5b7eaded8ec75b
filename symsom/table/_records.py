"""Grouped raw records, in memory or in Dask partitions, seen through one operation: fold."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._extras import require

GroupCodes = NDArray[np.intp]
# A statistic maps a column of one block, and the group of each of its rows, to a row per group.
Statistic = Callable[[pd.Series, GroupCodes], NDArray[Any]]
Merge = Callable[[Any, Any], Any]


class Records:
    """A pandas DataFrame, its `groups`, and the `categories` of its `nominal` columns."""

    def __init__(self, frame: Any, by: list[Hashable], nominal: Sequence[Hashable]) -> None:
        self._frame = frame
        self._codes, self.groups = group_rows(frame, by)
        self.categories = {name: _categories(frame[name].unique()) for name in nominal}

    def fold(
        self, statistics: dict[Hashable, Statistic], merge: Merge | None
    ) -> dict[Hashable, NDArray[Any]]:
        """Compute a statistic of each named column; a name that is no column's stands for the rows.

        `merge` joins the results of two blocks. None means that a group must be seen whole, and
        that the statistic is NaN for the groups absent from a block.
        """
        return _apply(statistics, self._frame, self._codes)


class DaskRecords(Records):
    """The same for a Dask DataFrame. Each fold is one pass, and only its results come back."""

    def __init__(self, frame: Any, by: list[Hashable], nominal: Sequence[Hashable]) -> None:
        self._frame, self._by = frame, by
        found = _reduce(self._select(nominal), partial(_distinct, by, nominal), _merge_distinct)
        self._keys = found.pop(None)
        self.groups = _group(self._keys)[1]
        self.categories = {name: _categories(values) for name, values in found.items()}

    def _select(self, names: Sequence[Hashable]) -> Any:
        return self._frame[[name for name in self._frame.columns if name in (*self._by, *names)]]

    def fold(
        self, statistics: dict[Hashable, Statistic], merge: Merge | None
    ) -> dict[Hashable, NDArray[Any]]:
        if not statistics:
            return {}
        frame = self._select(list(statistics))
        if merge is None:
            frame, merge = frame.shuffle(on=self._by), np.fmin
        return _reduce(frame, partial(_summarise, statistics, self._by, self._keys), merge)


def group_rows(frame: pd.DataFrame, by: list[Hashable]) -> tuple[GroupCodes, pd.Index]:
    """Return each row's group by these columns or index levels, and the groups' labels."""
    return _group(_keys(frame, by))


def _keys(frame: pd.DataFrame, by: list[Hashable]) -> pd.DataFrame:
    keys = (frame[key] if key in frame else frame.index.get_level_values(key) for key in by)
    return pd.DataFrame({key.name: key.array for key in keys}, copy=False)


def _group(keys: pd.DataFrame) -> tuple[GroupCodes, pd.Index]:
    """Return each row's group and the groups' sorted labels. A missing key is a label too."""
    grouped = keys.groupby(list(keys), sort=True, observed=True, dropna=False)
    return grouped.ngroup().to_numpy(), grouped.size().index


def _categories(distinct: Any) -> pd.Index:
    return pd.Categorical(distinct).categories


def _apply(statistics: dict[Hashable, Statistic], block: pd.DataFrame, codes: GroupCodes) -> dict:
    return {
        name: statistic(block[name] if name in block else pd.Series(codes), codes)
        for name, statistic in statistics.items()
    }


def _distinct(by: list[Hashable], nominal: Sequence[Hashable], block: pd.DataFrame) -> dict:
    found = {None: _keys(block, by)} | {name: block[name] for name in nominal}
    return {name: values.drop_duplicates(ignore_index=True) for name, values in found.items()}


def _concat(first: Any, second: Any) -> Any:
    # Unlike pandas, Dask keeps a column categorical when its parts' categories differ.
    return require("dask.dataframe.dispatch", "dask").concat([first, second], ignore_index=True)


def _merge_distinct(first: Any, second: Any) -> Any:
    return _concat(first, second).drop_duplicates(ignore_index=True)


def _summarise(
    statistics: dict[Hashable, Statistic],
    by: list[Hashable],
    all_keys: pd.DataFrame,
    block: pd.DataFrame,
) -> dict:
    # Grouped together with every key, a block's rows get the same numbers in all blocks.
    codes = _group(_concat(all_keys, _keys(block, by)))[0]
    return _apply(statistics, block, codes[len(all_keys) :])


def _merge_each(merge: Merge, first: dict, second: dict) -> dict:
    return {name: merge(first[name], second[name]) for name in first}


def _reduce(frame: Any, summarise: Callable[[pd.DataFrame], dict], merge: Merge) -> dict:
    """Summarise each partition, and merge the summaries in pairs."""
    delayed = require("dask", "dask").delayed
    task, join = delayed(summarise), delayed(partial(_merge_each, merge))
    parts = [task(block) for block in frame.to_delayed()]
    while len(parts) > 1:
        odd_one = parts[len(parts) // 2 * 2 :]
        parts = [*map(join, parts[::2], parts[1::2]), *odd_one]
    return parts[0].compute()
