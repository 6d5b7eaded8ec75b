"""RSDA's layout: each variable is a run of columns that a marker such as $I opens."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from symsom.table import HistogramArray, ModalArray
from symsom.table._cells import cell_error
from symsom.table.bounds import Bounds, Columns
from symsom.table.notation import parse_intervals, sample, split_interval
from symsom.table.numerals import is_number, plain, to_numbers
from symsom.table.pairing import find_pairs

from .columns import distinct, set_column, text_column
from .text import protect, restore, restore_all

MAX_CATEGORIES = 2000


def marker(cell: object) -> str | None:
    """Return the letter of a marker; R numbers repeated column names, as in $I.1."""
    match = re.fullmatch(r"\$([CIHMS])(?:\.\d+)?", plain(cell).upper())
    return match[1] if match else None


def rsda_columns(
    names: Sequence[str],
    cells: Sequence[np.ndarray],
    rows: pd.Index,
    decimal: str | None = None,
    usual: str | None = None,
) -> Columns:
    """Gather the columns of a file, less its row names, into variables."""

    def numbers(position: int, variable: str) -> np.ndarray:
        def refuse(row: int, problem: str) -> ValueError:
            return cell_error(row, rows, variable, problem)

        return to_numbers(cells[position], refuse, decimal, usual)

    starts = [position for position, name in enumerate(names) if marker(name)]
    if starts[:1] != [0]:
        raise ValueError(f"in an RSDA file, column {names[0]!r} must follow a marker such as $C")
    variables, columns = [], []
    for start, stop in zip(starts, [*starts[1:], len(names)], strict=True):
        kind, run = marker(names[start]), range(start + 1, stop)
        if not run or len(run) != {"C": 1, "I": 2}.get(kind or "", len(run)):
            raise ValueError(
                f"the marker ${kind} is followed by the columns {names[start + 1 : stop]}"
            )
        pair = find_pairs(tuple(names[start + 1 : stop])) if kind == "I" else ()
        variable = restore(pair[0].variable if pair else names[run[0]])
        for found in pd.unique(cells[start]):
            if marker(found) != kind:
                row = [str(cell) for cell in cells[start]].index(str(found))
                raise cell_error(row, rows, variable, f"the marker ${kind} is missing")
        column: Any
        if kind == "C":
            column = numbers(run[0], variable)
        elif kind == "I":
            column = Bounds(*(numbers(position, variable) for position in run))
        else:
            counts = numbers(run[0], variable)
            if (wrong := (counts != len(run) - 1) & ~np.isnan(counts)).any():
                problem = f"the count after ${kind} must be {len(run) - 1}, as in the header"
                raise cell_error(int(wrong.argmax()), rows, variable, problem)
            if kind == "S" and not all(is_number(t) for k in run[1:] for t in sample(cells[k])):
                column = _listed_sets([cells[k] for k in run[1:]], rows, variable)
            else:
                weights = np.array([numbers(k, variable) for k in run[1:]]).reshape(-1, len(rows)).T
                column = _weighted(kind, weights, [names[k] for k in run[1:]], rows, variable)
        variables.append(variable)
        columns.append(column)
    return list(zip(distinct(variables), columns, strict=True))


def _listed_sets(cells: list[np.ndarray], rows: pd.Index, variable: str) -> Any:
    """Early versions of RSDA list a set's members, where later ones have a 0 or 1 for each."""
    listed = np.column_stack(
        [
            restore_all(text_column(c).astype(object).to_numpy())
            if c.dtype.kind in "OU"
            else c.astype(str)
            for c in cells
        ]
    )
    codes, categories = pd.factorize(listed.ravel())
    members = np.zeros((len(rows), len(categories) + 1))  # the last column takes the blanks
    members[np.arange(len(rows)).repeat(len(cells)), codes] = 1
    return set_column(members[:, :-1], list(categories), rows, variable)


def _weighted(
    kind: str | None, weights: np.ndarray, labels: list[str], rows: pd.Index, variable: str
) -> Any:
    if kind == "H" and all(any(split_interval(plain(label)) or ()) for label in labels):
        bins = parse_intervals(labels, lambda _, text: ValueError(f"variable {variable!r}: {text}"))
        owners, used = np.nonzero(~np.isnan(weights))  # NA: the cell does not have this bin
        offsets = np.searchsorted(owners, np.arange(len(rows) + 1))
        parts = bins.lower[used], bins.upper[used], weights[owners, used]
        return HistogramArray.from_bins(offsets, *parts, rows=rows, variable=variable)
    categories = distinct([restore(label) for label in labels])
    if kind == "S":
        return set_column(weights, categories, rows, variable)
    return ModalArray.from_shares(weights, categories, rows=rows, variable=variable)


def rsda_fields(name: Hashable, column: pd.Series) -> Iterator[tuple[str, Any]]:
    """Yield the header and the values of each column that one variable takes in a file."""
    title, cells = protect(str(name)), column.array
    if isinstance(column.dtype, pd.IntervalDtype):
        yield from [("$I", "$I"), (title, cells.left), (title, cells.right)]
        return
    if column.dtype.kind in "iuf":
        yield from [("$C", "$C"), (title, cells)]
        return
    if isinstance(cells, ModalArray):
        kind, weights = "$M", cells.shares
        labels = [protect(str(category)) for category in cells.categories]
    elif isinstance(cells, HistogramArray):
        bins, codes = np.unique(np.c_[cells.lower, cells.upper], axis=0, return_inverse=True)
        kind, labels = "$H", [f"[{lower} : {upper}]" for lower, upper in bins.tolist()]
        _check_width(name, labels, "distinct bins")
        owners = np.arange(len(cells)).repeat(np.diff(cells.offsets))
        weights = np.full((len(cells), len(bins)), np.nan)
        weights[owners, codes.ravel()] = 0
        np.add.at(weights, (owners, codes.ravel()), cells.shares)
    else:
        codes, categories = pd.factorize(column)
        kind, labels = "$S", [protect(str(category)) for category in categories]
        _check_width(name, labels, "categories")
        weights = (codes[:, None] == np.arange(len(labels))).view(np.int8)
    yield from [(kind, kind), (title, len(labels)), *zip(labels, weights.T, strict=True)]


def _check_width(name: Hashable, labels: list[str], what: str) -> None:
    if len(labels) > MAX_CATEGORIES:
        raise ValueError(
            f"variable {name!r} has {len(labels)} {what}, and RSDA's format takes a column for "
            f"each: the limit is {MAX_CATEGORIES}. Write CSV or Parquet instead"
        )
