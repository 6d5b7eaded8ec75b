"""Read histograms in long form: a line for each bin of each cell."""

import re
from typing import Any

import numpy as np
import pandas as pd

from symsom.table import HistogramArray
from symsom.table._cells import cell_error
from symsom.table.bounds import assemble
from symsom.table.numerals import plain, to_numbers
from symsom.table.pairing import BOUND_WORDS

_ROLES = {
    "variable": "variable",
    **dict.fromkeys((lower for lower, _ in BOUND_WORDS), "lower"),
    **dict.fromkeys((upper for _, upper in BOUND_WORDS), "upper"),
    **dict.fromkeys(("weight", "share", "count", "frequency", "probability", "prob"), "weight"),
}


def long_form_key(names: list[str]) -> int | None:
    """If these are the columns of the long form, return the first that could name the rows."""
    roles = [_ROLES.get(name.casefold()) for name in names]
    return roles.index(None) if set(roles) == {None, *_ROLES.values()} else None


def from_long_form(frame: pd.DataFrame) -> pd.DataFrame | None:
    """Gather the bins of a frame indexed by row name, unless its lines are not bins at all."""
    part: dict[str, pd.Series] = {}
    for name, column in frame.items():
        if (role := _ROLES.get(name.casefold())) is not None:
            part.setdefault(role, column)
    owners, rows = pd.factorize(frame.index)
    codes, variables = pd.factorize(part["variable"])
    if (unnamed := (owners < 0) | (codes < 0)).any():
        raise ValueError(f"bin number {unnamed.argmax() + 1} lacks its row name or its variable")
    rows = rows.rename(frame.index.name)

    def refuse(line: int, problem: str) -> ValueError:
        return cell_error(owners[line], rows, variables[codes[line]], problem)

    bins = np.array([to_numbers(part[role], refuse) for role in ("lower", "upper", "weight")])
    cell_count = len(pd.unique(codes * len(rows) + owners))
    if cell_count < len(rows) * len(variables):
        _check_spelling(rows)
        _check_spelling(variables)
    if cell_count == len(frame) and (bins[2] > 1).any():
        return None  # a summary with a minimum, a maximum and a count for each cell

    columns: list[tuple[Any, Any]] = []
    for name in frame.columns.drop([column.name for column in part.values()]):
        values = frame[name].groupby(owners)
        if (varies := values.nunique().to_numpy() > 1).any():
            raise cell_error(int(varies.argmax()), rows, name, "it differs from bin to bin")
        columns.append((name, values.first()))
    by_variable = np.split(np.lexsort((owners, codes)), np.bincount(codes).cumsum()[:-1])
    for variable, lines in zip(variables, by_variable, strict=True):
        lines = lines[~np.isnan(bins[:, lines]).all(axis=0)]  # a line with no bin: a missing cell
        offsets = np.searchsorted(owners[lines], np.arange(len(rows) + 1))
        cells = HistogramArray.from_bins(offsets, *bins[:, lines], rows=rows, variable=variable)
        columns.append((variable, cells))
    return assemble(columns, rows, "raise")


def _check_spelling(labels: pd.Index) -> None:
    """Refuse a name typed in two ways, which would split its histograms in two."""
    seen: dict[str, Any] = {}
    for label in labels:
        first = seen.setdefault(re.sub(r"\s", "", plain(label)).rstrip(".").casefold(), label)
        if first != label:
            raise ValueError(f"{first!r} is also spelled {label!r}: choose one spelling")
