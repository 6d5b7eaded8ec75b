"""Read histograms in long form: a line for each bin of each cell."""

from typing import Any

import numpy as np
import pandas as pd

from symsom.table import HistogramArray
from symsom.table._cells import cell_error
from symsom.table.bounds import Columns
from symsom.table.numerals import Numerals
from symsom.table.pairing import BOUND_WORDS

from .columns import RawTable
from .text import spelling

_ROLES = {
    "variable": "variable",
    **dict.fromkeys((lower for lower, _ in BOUND_WORDS), "lower"),
    **dict.fromkeys((upper for _, upper in BOUND_WORDS), "upper"),
    **dict.fromkeys(("weight", "share", "count", "frequency", "probability", "prob"), "weight"),
}


def long_form_keys(names: list[str]) -> list[int]:
    """If these are the columns of the long form, return those that could name the rows."""
    roles = [_ROLES.get(name.casefold()) for name in names]
    return [k for k, role in enumerate(roles) if not role] if {*roles} > {*_ROLES.values()} else []


def from_long_form(lines: Columns, index: pd.Index, numerals: Numerals) -> RawTable | None:
    """Gather the bins of lines with these row names, unless they are not bins at all."""
    part: dict[str, Any] = {}
    others = []
    for name, cells in lines:
        if (role := _ROLES.get(name.casefold())) is None or part.setdefault(
            role, cells
        ) is not cells:
            others.append((name, cells))
    owners, rows = pd.factorize(index)
    codes, variables = pd.factorize(pd.Series(part["variable"]))
    if (unnamed := (owners < 0) | (codes < 0)).any():
        raise ValueError(f"bin number {unnamed.argmax() + 1} lacks its row name or its variable")
    rows = rows.set_names(index.names)

    def refuse(line: int, problem: str) -> ValueError:
        return cell_error(owners[line], rows, variables[codes[line]], problem)

    bins = np.array([numerals.convert(part[role], refuse) for role in ("lower", "upper", "weight")])
    cell_count = len(pd.unique(codes * len(rows) + owners))
    # A second spelling leaves cells empty, unless there is only one row or one variable.
    incomplete = cell_count < len(rows) * len(variables)
    if incomplete or len(variables) == 1:
        _check_spelling(rows, owners, codes, bins)
    if incomplete or len(rows) == 1:
        _check_spelling(variables, codes, owners, bins)
    if cell_count == len(index) and (bins[2] > 1).any():
        return None  # a summary with a minimum, a maximum and a count for each cell

    columns: list[tuple[Any, Any]] = []
    for name, cells in others:
        values = pd.Series(cells).groupby(owners)
        if (varies := values.nunique().to_numpy() > 1).any():
            raise cell_error(int(varies.argmax()), rows, name, "it differs from bin to bin")
        columns.append((name, values.first()))
    by_variable = np.split(np.lexsort((owners, codes)), np.bincount(codes).cumsum()[:-1])
    for variable, own in zip(variables, by_variable, strict=True):
        own = own[~np.isnan(bins[:, own]).all(axis=0)]  # a line with no bin: a missing cell
        offsets = np.searchsorted(owners[own], np.arange(len(rows) + 1))
        cells = HistogramArray.from_bins(offsets, *bins[:, own], rows=rows, variable=variable)
        columns.append((variable, cells))
    return columns, rows


def _check_spelling(labels: pd.Index, own: Any, other: Any, bins: np.ndarray) -> None:
    """Refuse a name typed in two ways, which would split its histograms in two.

    Each bin has its `own` position among these labels, and one on the `other` axis.
    """
    names, distinct = pd.factorize(np.array([*map(spelling, labels.tolist())], object))
    if len(distinct) == len(labels):
        return
    # Names whose bins overlap cannot be parts of one histogram.
    order = np.lexsort((bins[1], bins[0], other, names[own]))
    name, other, (lower, upper, _) = names[own][order], other[order], bins[:, order]
    overlap = (np.diff(name) == 0) & (np.diff(other) == 0) & (lower[1:] < upper[:-1])
    twins = np.setdiff1d(np.flatnonzero(np.bincount(names) > 1), name[1:][overlap])
    if len(twins):
        first, second = labels[names == twins[0]].tolist()[:2]
        raise ValueError(f"{first!r} is also spelled {second!r}: choose one spelling")
