"""RSDA's layout: each variable is a run of columns that a marker such as $I opens."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from symsom.table import HistogramArray, ModalArray
from symsom.table._cells import cell_error
from symsom.table.bounds import Bounds, Columns
from symsom.table.modal import from_entries
from symsom.table.notation import parse_intervals, sample, split_interval
from symsom.table.numerals import Numerals, is_number, plain
from symsom.table.pairing import find_pairs

from .columns import distinct, set_column
from .text import marker, protect, restore, restore_all, tidy

MAX_CATEGORIES = 2000


def rsda_columns(
    names: Sequence[str], cells: Sequence[Any], rows: pd.Index, numerals: Numerals
) -> Columns:
    """Gather the columns of a file, less its row names, into variables."""
    starts = [position for position, name in enumerate(names) if marker(name)]
    if starts[:1] != [0]:
        raise ValueError(f"in an RSDA file, column {names[0]!r} must follow a marker such as $C")
    columns = [
        column
        for start, stop in pairwise([*starts, len(names)])
        for column in _run(names[start:stop], cells[start:stop], rows, numerals)
    ]
    titles, values = zip(*columns, strict=True)
    return list(zip(distinct(titles), values, strict=True))


def _run(
    names: Sequence[str], cells: Sequence[Any], rows: pd.Index, numerals: Numerals
) -> Iterator[tuple[str, Any]]:
    """Yield the variable that a marker opens, and any columns of remarks after it."""
    kind = marker(names[0])
    size = {"$C": 2, "$I": 3}.get(f"${kind}", len(names))
    remarks = range(size, len(names))
    if len(names) < max(size, 2) or any(is_number(t) for k in remarks for t in sample(cells[k])):
        raise ValueError(f"the marker ${kind} does not fit the columns {names[1:]} that follow it")
    pair = find_pairs(names[1:3]) if kind == "I" and names[1] != names[2] else ()
    variable = restore(pair[0].variable if pair else names[1])

    def refuse(row: int, problem: str) -> ValueError:
        return cell_error(row, rows, variable, problem)

    def numbers(columns: Sequence[Any]) -> np.ndarray:
        converted = [numerals.convert(column, refuse) for column in columns]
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
        # Early versions list a set's members, where later ones have a 0 or 1 for each.
        listed = np.array([np.asarray(column, object) for column in cells[2:]]).T
        owners, places = np.nonzero(pd.notna(listed))
        members = np.array([plain(m).removesuffix(".0") for m in listed[owners, places]], object)
        yield (
            variable,
            set_column(from_entries(owners, members, np.ones(len(owners)), rows, variable)),
        )
    elif kind == "H" and any(any(split_interval(plain(label)) or ()) for label in names[2:]):
        weights = numbers(cells[2:]).T
        owners, used = np.nonzero(~np.isnan(weights))  # NA: the cell does not have this bin
        lower, upper = parse_intervals(
            np.array(names[2:], object),
            lambda _, problem: ValueError(f"variable {variable!r}: {problem}"),
            Numerals(),
        )
        offsets = np.searchsorted(owners, np.arange(len(rows) + 1))
        bins = lower[used], upper[used], weights[owners, used]
        yield variable, HistogramArray.from_bins(offsets, *bins, rows=rows, variable=variable)
    else:
        labels = distinct([restore(label) for label in names[2:]])
        modal = ModalArray.from_shares(numbers(cells[2:]).T, labels, rows=rows, variable=variable)
        yield variable, set_column(modal) if kind == "S" else modal
    for k in remarks:
        yield restore(names[k]), restore_all(cells[k])


def rsda_text(label: object) -> str:
    """Protect a name only where that cannot be avoided, since R would show the apostrophe."""
    text = str(label)
    runs = plain(text)[:1] in "=+-@'" and not is_number(text)
    return protect(text) if runs or marker(text) or text != tidy(text) or text == "NA" else text


def rsda_fields(name: Hashable, column: pd.Series) -> Iterator[tuple[str, Any]]:
    """Yield the header and the values of each column that one variable takes in a file."""
    title, cells = rsda_text(name), column.array
    if isinstance(column.dtype, pd.IntervalDtype):
        yield from [("$I", "$I"), (title, cells.left), (title, cells.right)]
        return
    if column.dtype.kind in "iuf":
        yield from [("$C", "$C"), (title, cells)]
        return
    if isinstance(cells, ModalArray):
        kind, labels, weights = "$M", [*map(rsda_text, cells.categories)], cells.shares
    elif isinstance(cells, HistogramArray):
        kind, (labels, weights) = "$H", _common_bins(name, cells)
    else:
        codes, categories = pd.factorize(column)
        _check_width(name, len(categories), "categories")
        kind, labels = "$S", [*map(rsda_text, categories)]
        weights = (codes[:, None] == np.arange(len(labels))).view(np.int8)
    yield from [(kind, kind), (title, len(labels)), *zip(labels, weights.T, strict=True)]


def _common_bins(name: Hashable, cells: HistogramArray) -> tuple[list[str], np.ndarray]:
    """Split histograms on all their breaks, of which RSDA makes one list from the header."""
    breaks = np.unique([cells.lower, cells.upper]) + 0.0
    _check_width(name, len(breaks) - 1, "distinct bins")
    for bad, what in (breaks < 0, "a negative break"), (cells.lower == cells.upper, "no width"):
        if bad.any():
            raise ValueError(
                f"variable {name!r} has a bin with {what}, which RSDA's reader would misread: it "
                "drops signs and repeated breaks. Write CSV or Parquet instead"
            )
    starts, stops = np.searchsorted(breaks, [cells.lower, cells.upper])
    bins = np.arange(len(starts)).repeat(stops - starts)
    parts = np.arange(len(bins)) + (stops - np.cumsum(stops - starts))[bins]
    owners = np.arange(len(cells)).repeat(np.diff(cells.offsets))
    weights = np.zeros((len(cells), max(len(breaks) - 1, 0)))
    fractions = np.diff(breaks)[parts] / (cells.upper - cells.lower)[bins]
    weights[owners[bins], parts], weights[cells.isna()] = cells.shares[bins] * fractions, np.nan
    # RSDA finds only numbers with a point and no exponent.
    texts = [np.format_float_positional(value, trim="0") for value in breaks]
    return [f"[{lower} : {upper}]" for lower, upper in pairwise(texts)], weights


def _check_width(name: Hashable, count: int, what: str) -> None:
    if count > MAX_CATEGORIES:
        raise ValueError(
            f"variable {name!r} has {count} {what}, and RSDA's format takes a column for "
            f"each: the limit is {MAX_CATEGORIES}. Write CSV or Parquet instead"
        )
