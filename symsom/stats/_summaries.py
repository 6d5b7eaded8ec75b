"""Each variable's mean and spread, overall and by group."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_hashable

from .._encoding.variables import Category, Shares, Variable
from .._types import Cells, Floats, Table
from ..table import HistogramArray
from ..table._keys import with_keys
from ..table._pandas import interval_bounds
from ..table._records import GroupCodes, group_rows
from ._variables import CODING, as_frame, cell_means, chunks, variables_of

COLUMNS = "kind", "count", "missing", "mean", "std", "min", "max", "width", "top", "share"
GROUP_COLUMNS = "overall", "effect", "eta_squared"


def mean(X: Table, by: Any = None) -> pd.DataFrame:
    """Return the mean of each variable, as a cell of its own kind.

    An interval's is the interval of the mean bounds, and a histogram's has the mean quantiles.
    Modal values and categories give their mean shares, as a modal value. Gaps are skipped.

    Parameters
    ----------
    X : DataFrame, or array of shape (rows, variables, 2) or (rows, variables)
    by : optional
        The groups: a label for each row, such as a model's ``labels_``, or any key of `aggregate`.

    Returns
    -------
    pandas.DataFrame
        A symbolic table of one row, or of a row for each group, in sorted order.

    Examples
    --------
    >>> import pandas as pd, symsom
    >>> X = pd.DataFrame({"t_min": [0, 2, 10], "t_max": [4, 8, 20]})
    >>> symsom.stats.mean(X, by=["north", "north", "south"])
                      t
    north    [1.0, 6.0]
    south  [10.0, 20.0]
    """
    table, groups = _grouped(X, by)
    columns = {}
    for variable, cells in variables_of(table):
        sums = _sums(variable, cells, groups)
        if isinstance(variable, Category):
            variable = Shares(variable.name, variable.categories)
        columns[variable.name] = variable.decode(sums.observed(sums.means), CODING)
    return pd.DataFrame(columns, groups.labels)


def describe(X: Table, by: Any = None) -> pd.DataFrame:
    """Return each variable's count, location and spread, and by group its effect sizes.

    Parameters
    ----------
    X : DataFrame, or array of shape (rows, variables, 2) or (rows, variables)
    by : optional
        The groups: a label for each row, such as a model's ``labels_``, or any key of `aggregate`.

    Returns
    -------
    pandas.DataFrame
        A row for each variable, or for each group and variable, with these columns. One that
        does not apply to a kind of variable is NaN.

        kind, count, missing
            The kind of variable, and how many of its cells are present and missing.
        mean, min, max, width
            The mean of the cells' own means, the extremes, and the cells' mean range.
        std
            The root of the mean squared Wasserstein distance from a cell to the `mean` cell; for
            modal values and categories, of the distance that the models use.
        top, share
            The category with the greatest mean share; by group, the one that most exceeds its
            overall share.
        overall, effect
            By group: the mean, or the share of `top`, in the whole table; and how far the group's
            lies above it, in the whole table's standard deviations.
        eta_squared
            By group: the share of the variable's variance that lies between the groups.

    Examples
    --------
    >>> import pandas as pd, symsom
    >>> X = pd.DataFrame({"t_min": [0, 10], "t_max": [4, 14]})
    >>> symsom.stats.describe(X).loc["t", ["mean", "std", "min", "max", "width"]].to_dict()
    {'mean': 7.0, 'std': 5.0, 'min': 0.0, 'max': 14.0, 'width': 4.0}
    """
    table, groups = _grouped(X, by)
    found = [_describe(*pair, groups, by is not None) for pair in variables_of(table)]
    absent = np.full(len(groups.labels), np.nan)
    columns = {
        name: np.stack([each.get(name, absent) for each in found], axis=1).ravel()
        for name in COLUMNS + GROUP_COLUMNS * (by is not None)
    }
    index = names = table.columns.to_flat_index().rename("variable")
    if by is not None:
        keys = groups.labels.repeat(len(names))
        levels = [keys.get_level_values(k) for k in range(keys.nlevels)]
        levels = [level.rename("group") if level.name is None else level for level in levels]
        index = pd.MultiIndex.from_arrays([*levels, names[np.arange(len(keys)) % len(names)]])
    return pd.DataFrame(columns, index)


class Grouping(NamedTuple):
    codes: GroupCodes  # of the rows
    labels: pd.Index

    def sums(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Add up the (columns, rows) values of these rows, as (groups, columns)."""
        codes, size = self.codes[rows], len(self.labels)
        return np.array([np.bincount(codes, column, size) for column in values], np.float64).T


class Sums(NamedTuple):
    """Of a variable's encoded columns, for each group."""

    counts: Floats  # (groups, 1)
    means: Floats  # (groups, columns); 0 where the count is
    squares: Floats  # (groups, columns), about the means

    def observed(self, values: Floats) -> Floats:
        return np.where(self.counts > 0, values, np.nan)

    def pooled(self) -> "Sums":
        """Join the groups along the first axis."""
        counts = self.counts.sum(axis=0)
        means = (self.counts * self.means).sum(axis=0) / np.maximum(counts, 1)
        between = self.counts * (self.means - means) ** 2
        return Sums(counts, means, (self.squares + between).sum(axis=0))

    def merge(self, other: "Sums") -> "Sums":
        return Sums(*map(np.stack, zip(self, other, strict=True))).pooled()


def _grouped(X: Table, by: Any) -> tuple[pd.DataFrame, Grouping]:
    """Return the table without the columns that are keys, and its groups."""
    table = as_frame(X)
    if by is None:
        return table, Grouping(np.zeros(len(table), np.intp), pd.RangeIndex(1))
    if isinstance(by, list) and len(by) == len(table):
        names = {*table.columns, *table.index.names} - {None}
        if not any(key in names if is_hashable(key) else True for key in by):
            by = pd.Series(by, table.index)
    keyed = with_keys(table, by)
    codes, labels = group_rows(keyed.frame, keyed.columns)
    keys = [getattr(key, "key", key) for key in (by if isinstance(by, list) else [by])]
    table = table.drop(columns=[key for key in keys if is_hashable(key) and key in table.columns])
    return table, Grouping(codes, labels.set_names(keyed.names))


def _sums(variable: Variable, cells: Cells, groups: Grouping) -> Sums:
    width = len(variable.factors(CODING))
    if isinstance(variable, Category):  # without a column for each category
        codes, size = variable.codes(cells), len(groups.labels) * width
        found = np.bincount((groups.codes * width + codes)[codes >= 0], minlength=size)
        found = found.reshape(-1, width)
        counts = found.sum(axis=1, keepdims=True).astype(np.float64)
        shares = found / np.maximum(counts, 1)
        return Sums(counts, shares, found * (1 - shares))

    def of_chunk(rows: slice) -> Sums:
        values = np.array(variable.encode(cells[rows], CODING))
        missing = np.isnan(values[:1])
        np.copyto(values, 0, where=missing)
        counts = groups.sums(1.0 * ~missing, rows)
        means = groups.sums(values, rows) / np.maximum(counts, 1)
        np.subtract(values, means.T.take(groups.codes[rows], axis=1), out=values, where=~missing)
        return Sums(counts, means, groups.sums(np.square(values, out=values), rows))

    return reduce(Sums.merge, map(of_chunk, chunks(len(cells), width)))


def _describe(
    variable: Variable, cells: Cells, groups: Grouping, by_group: bool
) -> dict[str, NDArray[Any]]:
    sums, factors = _sums(variable, cells, groups), variable.factors(CODING)
    whole, counts = sums.pooled(), sums.counts[:, 0]
    within, total = sums.squares @ factors, whole.squares @ factors
    found = {
        "kind": np.full(len(counts), variable.kind, object),
        "count": counts.astype(np.int64),
        "missing": np.bincount(groups.codes) - counts.astype(np.int64),
    }
    if not whole.counts[0]:
        return found
    if isinstance(variable, Shares):
        top = (sums.means - whole.means * by_group)[:, :-1].argmax(axis=1)
        found["top"] = np.where(counts > 0, np.fromiter(variable.categories, object)[top], np.nan)
        found["share"] = value = sums.observed(np.take_along_axis(sums.means, top[:, None], 1))[
            :, 0
        ]
        overall, squares = whole.means[top], whole.squares[top]
    else:
        found |= _ranges(variable, cells, groups, counts)
        value, squares = found["mean"], total
        overall = np.full(len(counts), np.nansum(value * counts) / counts.sum())
    # What is constant but for rounding sets no group apart.
    varies = np.sqrt(squares / counts.sum()) > 1e-12 * np.abs(overall)
    with np.errstate(invalid="ignore", divide="ignore"):
        effect = np.where(varies, (value - overall) / np.sqrt(squares / counts.sum()), 0 * value)
        explained = max(0, 1 - within.sum() / total) if np.any(varies) else 0.0
        found["std"] = np.sqrt(within / counts)
    return found | {
        "overall": overall,
        "effect": effect,
        "eta_squared": np.full(len(counts), explained),
    }


def _ranges(
    variable: Variable, cells: Cells, groups: Grouping, counts: Floats
) -> dict[str, Floats]:
    if isinstance(cells, HistogramArray):
        lower, upper = cells.quantile([0, 1]).T
    elif variable.kind == "interval":
        lower, upper = interval_bounds(cells)
    else:
        lower = upper = variable.encode(cells, CODING)[0]
    least, greatest = np.full((2, len(counts)), np.nan)
    np.fmin.at(least, groups.codes, lower)
    np.fmax.at(greatest, groups.codes, upper)
    parts = np.where(np.isnan(lower), 0, [cell_means(variable, cells), upper - lower])
    means, widths = groups.sums(parts).T / np.where(counts > 0, counts, np.nan)
    return {"mean": means, "min": least, "max": greatest, "width": widths}
