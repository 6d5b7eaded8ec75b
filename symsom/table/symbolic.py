"""Turn a DataFrame of bound columns or text cells into a symbolic table."""

import os
import re
from collections.abc import Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from ._cells import cell_error
from .bounds import INTERVAL, Bounds, Inverted, assemble, check_bounds, check_inverted
from .frames import to_pandas
from .histogram import Histogram
from .modal import Modal
from .notation import find_symbolic, parse_column, sample
from .numerals import check_decimal, is_number, to_numbers
from .pairing import Pair, find_pairs

_ROWS_FOR_THREADS = 50_000
_NUMBER_WITH_UNIT = re.compile(r"\W{0,3}\d[\d.,]*+\D*")


def as_symbolic(
    frame: Any, *, inverted: Inverted = "raise", decimal: str | None = None
) -> pd.DataFrame:
    """Pair the bound columns of a DataFrame and parse its symbolic text cells.

    Columns such as ``price_min`` and ``price_max`` become the interval column ``price``. Cells
    such as ``"[1, 2]"``, ``"{[0, 1), 0.4; [1, 2), 0.6}"`` and ``"{red, 0.2; blue, 0.8}"`` become
    intervals, histograms and modal values. Other columns, text included, pass through.

    Parameters
    ----------
    frame : DataFrame
        Of pandas, polars or Arrow. It is never changed, and a pandas one is itself returned if
        there is nothing to convert.
    inverted : {"raise", "swap"}
        What to do with an interval whose lower bound is above its upper bound.
    decimal : {".", ","}, optional
        The decimal mark of numbers written as text, where the cells do not show it.

    Returns
    -------
    DataFrame
        Its interval columns have the dtype ``interval[float64, both]``.

    Raises
    ------
    ValueError
        Naming the row and variable of a cell that is malformed, inverted, infinite or has only
        one bound.
    """
    frame = to_pandas(frame)
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"as_symbolic needs a DataFrame, not {type(frame).__name__}")
    check_inverted(inverted)
    check_decimal(decimal)
    # A Series for each column would cost a wide table far more than its checks.
    names, columns = frame.columns.tolist(), list(frame._iter_column_arrays())
    if isinstance(frame.columns, pd.MultiIndex):  # as groupby(...).agg(["min", "max"]) makes
        names = ["_".join(filter(None, map(str, levels))) for levels in names]
    changed = conversions(names, columns, frame.index, decimal, copy=True)
    if not changed:
        return frame
    kept = [
        changed[position] if position in changed else (name, frame.iloc[:, position])
        for position, name in enumerate(names)
    ]
    return assemble([column for column in kept if column], frame.index, inverted)


def conversions(
    names: list[Any], columns: list[Any], rows: pd.Index, decimal: str | None, *, copy: bool
) -> dict[int, tuple[Hashable, Any] | None]:
    """Return the new name and values of each column that changes, or None if it merges.

    A reader, which owns its columns, can do without the `copy`.
    """
    dtypes, known = [cells.dtype for cells in columns], set(names)
    texts = [
        position
        for position, dtype in enumerate(dtypes)
        if dtype.kind in "OU"
        and not isinstance(dtype, pd.IntervalDtype)
        and pd.api.types.is_string_dtype(dtype)
    ]
    samples = {position: sample(columns[position], len(texts)) for position in texts}
    eligible = tuple(
        name if dtype.kind in "iuf" or position in samples else None
        for position, (name, dtype) in enumerate(zip(names, dtypes, strict=True))
    )

    changed: dict[int, tuple[Hashable, Any] | None] = {}
    for pair, bounds in _paired_bounds(eligible, columns, rows, samples, decimal).items():
        bounds = Bounds(*map(np.copy, bounds)) if copy else bounds
        taken = pair.variable in known and not pair.numbered
        changed[min(pair.lower, pair.upper)] = pair.variable + "_interval" * taken, bounds
        changed[max(pair.lower, pair.upper)] = None
    unpaired = {position: cells for position, cells in samples.items() if position not in changed}
    symbolic = find_symbolic(unpaired, decimal)

    def parse(position: int) -> tuple[Hashable, Any]:
        name = names[position]
        return name, _parse(columns[position], samples[position], rows, name, decimal)

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:  # it starts threads on demand
        apply = pool.map if len(rows) > _ROWS_FOR_THREADS else map
        changed.update(zip(symbolic, apply(parse, symbolic), strict=True))
    for position, bounds in _foreign_intervals(names, columns, rows):
        changed[position] = names[position], bounds
    return changed


def _paired_bounds(
    names: tuple[Hashable, ...],
    columns: list[Any],
    rows: pd.Index,
    samples: dict[int, list[str]],
    decimal: str | None,
) -> dict[Pair, Bounds]:
    """Return the bounds of the pairs whose values bear out their names."""

    def holds_numbers(position: int) -> bool:
        return position not in samples or any(
            is_number(text) or _NUMBER_WITH_UNIT.fullmatch(text) for text in samples[position]
        )

    def numbers(position: int) -> np.ndarray:
        if position not in samples:
            return np.asarray(columns[position], np.float64)
        return to_numbers(
            np.asarray(columns[position], object),
            lambda row, problem: cell_error(row, rows, names[position], problem),
            decimal,
        )

    found = {
        pair: Bounds(numbers(pair.lower), numbers(pair.upper))
        for pair in find_pairs(names)
        if (all if pair.numbered else any)(map(holds_numbers, (pair.lower, pair.upper)))
    }
    # x.1 and x.2 may as well be coordinates. Bounds are in order, but for a slip or two.
    numbered = [bounds for pair, bounds in found.items() if pair.numbered]
    disordered = sum(np.count_nonzero(lower > upper) for lower, upper in numbered)
    if disordered > max(1, len(numbered) * len(rows) / 5):
        return {pair: bounds for pair, bounds in found.items() if not pair.numbered}
    return found


def _parse(
    cells: Any, texts: list[str], rows: pd.Index, variable: Hashable, decimal: str | None
) -> Any:
    # Modal cells keep their own categories, which need not be text.
    first = next((cell for cell in cells if isinstance(cell, str | Histogram | Modal)), None)
    if isinstance(first, Histogram | Modal):
        return pd.array(cells, dtype="modal" if isinstance(first, Modal) else "histogram")
    return parse_column(cells, texts, rows, variable, decimal)


def _foreign_intervals(
    names: list[Any], columns: list[Any], rows: pd.Index
) -> Iterator[tuple[int, Bounds]]:
    """Yield the interval columns that are not closed float64 ones, and check those that are."""
    for position, cells in enumerate(columns):
        if isinstance(cells.dtype, pd.IntervalDtype) and cells.dtype.subtype.kind in "iuf":
            bounds = Bounds(np.asarray(cells._left, float), np.asarray(cells._right, float))
            if cells.dtype == INTERVAL:
                check_bounds([(names[position], bounds)], rows)
            else:
                yield position, Bounds(*map(np.copy, bounds))
