"""Read histograms in long form: a line for each bin of each cell."""

import numpy as np
import pandas as pd

from symsom.table import HistogramArray
from symsom.table._cells import cell_error
from symsom.table.bounds import assemble
from symsom.table.numerals import to_numbers
from symsom.table.pairing import BOUND_WORDS

_ROLES = {
    "variable": "variable",
    **dict.fromkeys((lower for lower, _ in BOUND_WORDS), "lower"),
    **dict.fromkeys((upper for _, upper in BOUND_WORDS), "upper"),
    **dict.fromkeys(("weight", "share", "count", "frequency", "probability", "prob"), "weight"),
}


def find_roles(names: list[str]) -> dict[str, int] | None:
    """Return the position of each part of a bin, if these are the columns of the long form."""
    roles = {_ROLES.get(name.casefold(), "name"): position for position, name in enumerate(names)}
    return roles if len(roles) == 5 and roles.keys() >= {"variable", "name"} else None


def from_long_form(frame: pd.DataFrame) -> pd.DataFrame:
    """Gather the bins of a frame that has the row names as its index."""
    names = ["name", *frame.columns]
    roles = find_roles(names)
    assert roles is not None
    if len(names) > 5:
        extra = [name for name in frame.columns if name.casefold() not in _ROLES] or names[1:]
        raise ValueError(f"the long form of histograms has five columns, but there is also {extra}")
    part = {role: frame.iloc[:, position - 1] for role, position in roles.items() if position}
    owners, rows = pd.factorize(frame.index)
    codes, variables = pd.factorize(part["variable"])
    if (unnamed := (owners < 0) | (codes < 0)).any():
        raise ValueError(f"bin number {unnamed.argmax() + 1} lacks its row name or its variable")
    rows = rows.rename(frame.index.name)

    def refuse(line: int, problem: str) -> ValueError:
        return cell_error(owners[line], rows, variables[codes[line]], problem)

    bins = np.array([to_numbers(part[role], refuse) for role in ("lower", "upper", "weight")])
    order = np.lexsort((owners, codes))
    columns = []
    for variable, lines in zip(
        variables, np.split(order, np.bincount(codes).cumsum()[:-1]), strict=True
    ):
        lines = lines[~np.isnan(bins[:, lines]).all(axis=0)]  # an empty line is a missing cell
        offsets = np.searchsorted(owners[lines], np.arange(len(rows) + 1))
        cells = HistogramArray.from_bins(offsets, *bins[:, lines], rows=rows, variable=variable)
        columns.append((variable, cells))
    return assemble(columns, rows, "raise")
