"""RSDA's layout: each variable is a run of columns that a marker such as $I opens."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from symsom.table import HistogramArray, ModalArray
from symsom.table._cells import cell_error
from symsom.table.bounds import Bounds, Columns
from symsom.table.notation import parse_intervals, sample, split_interval
from symsom.table.numerals import is_number, plain, to_numbers
from symsom.table.pairing import find_pairs

from .columns import distinct, set_column, tabulate
from .text import MARKER, protect, restore, restore_all

MAX_CATEGORIES = 2000


def marker(cell: object) -> str | None:
    """Return the letter of a marker, or None for any other cell."""
    match = MARKER.fullmatch(plain(cell))
    return match[1].upper() if match else None


def rsda_columns(
    names: Sequence[str],
    cells: Sequence[Any],
    rows: pd.Index,
    decimal: str | None = None,
    usual: str | None = None,
) -> Columns:
    """Gather the columns of a file, less its row names, into variables."""
    starts = [position for position, name in enumerate(names) if marker(name)]
    if starts[:1] != [0]:
        raise ValueError(f"in an RSDA file, column {names[0]!r} must follow a marker such as $C")
    columns = [
        column
        for start, stop in pairwise([*starts, len(names)])
        for column in _run(names[start:stop], cells[start:stop], rows, decimal, usual)
    ]
    titles, values = zip(*columns, strict=True)
    return list(zip(distinct(titles), values, strict=True))


def _run(
    names: Sequence[str],
    cells: Sequence[Any],
    rows: pd.Index,
    decimal: str | None,
    usual: str | None,
) -> Iterator[tuple[str, Any]]:
    """Yield the variable that a marker opens, and any columns of remarks after it."""
    kind = marker(names[0])
    size = {"$C": 2, "$I": 3}.get(f"${kind}", len(names))
    remarks = range(size, len(names))
    if len(names) < max(size, 2) or any(is_number(t) for k in remarks for t in sample(cells[k])):
        raise ValueError(f"the marker ${kind} does not fit the columns {names[1:]} that follow it")
    pair = find_pairs(tuple(names[1:3])) if kind == "I" and names[1] != names[2] else ()
    variable = restore(pair[0].variable if pair else names[1])

    def refuse(row: int, problem: str) -> ValueError:
        return cell_error(row, rows, variable, problem)

    def numbers(columns: Sequence[Any]) -> np.ndarray:
        converted = [to_numbers(column, refuse, decimal, usual) for column in columns]
        return np.array(converted).reshape(len(columns), len(rows))

    codes, markers = pd.factorize(cells[0], use_na_sentinel=False)
    if (wrong := np.array([marker(found) != kind for found in markers])[codes]).any():
        raise refuse(int(wrong.argmax()), f"the marker ${kind} is missing")
    if kind == "C":
        yield variable, numbers(cells[1:2])[0]
    elif kind == "I":
        yield variable, Bounds(*numbers(cells[1:3]))
    elif (wrong := np.abs(numbers(cells[1:2])[0] - (size - 2)) > 0).any():
        raise refuse(int(wrong.argmax()), f"the count must be {size - 2}, as in the header")
    elif kind == "S" and not all(is_number(t) for column in cells[2:] for t in sample(column)):
        yield variable, _listed_sets(cells[2:], rows, variable)
    else:
        yield variable, _weighted(kind, numbers(cells[2:]).T, names[2:], rows, variable)
    for k in remarks:
        yield restore(names[k]), restore_all(cells[k])


def _listed_sets(cells: Sequence[Any], rows: pd.Index, variable: str) -> Any:
    """Early versions of RSDA list a set's members, where later ones have a 0 or 1 for each."""
    sets = [
        {plain(member).removesuffix(".0"): 1.0 for member in row if not pd.isna(member)}
        for row in zip(*cells, strict=True)
    ]
    return set_column(*tabulate(sets), rows, variable)


def _weighted(
    kind: str | None, weights: np.ndarray, labels: Sequence[str], rows: pd.Index, variable: str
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
