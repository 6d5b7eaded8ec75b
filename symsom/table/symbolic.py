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
from .histogram import Histogram
from .modal import Modal
from .notation import find_symbolic, parse_column, sample
from .numerals import check_decimal, is_number, to_numbers
from .pairing import Pair, find_pairs

_ROWS_FOR_THREADS = 50_000
_NUMBER_WITH_UNIT = re.compile(r"\W{0,3}\d[\d.,]*+\D*")


def as_symbolic(
    frame: pd.DataFrame, *, inverted: Inverted = "raise", decimal: str | None = None
) -> pd.DataFrame:
    """Pair the bound columns of a DataFrame and parse its symbolic text cells.

    Columns such as ``price_min`` and ``price_max`` become the interval column ``price``. Cells
    such as ``"[1, 2]"``, ``"{[0, 1), 0.4; [1, 2), 0.6}"`` and ``"{red, 0.2; blue, 0.8}"`` become
    intervals, histograms and modal values. Other columns, text included, pass through.

    Parameters
    ----------
    frame : DataFrame
        It is never changed, and is itself returned if there is nothing to convert.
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
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"as_symbolic needs a pandas DataFrame, not {type(frame).__name__}")
    check_inverted(inverted)
    check_decimal(decimal)
    return convert(frame, inverted, decimal, copy=True)


def convert(
    frame: pd.DataFrame, inverted: Inverted, decimal: str | None, *, copy: bool
) -> pd.DataFrame:
    """Do the work of `as_symbolic`; a reader, which owns its frame, can do without the `copy`."""
    names, dtypes = frame.columns.tolist(), frame.dtypes.tolist()
    texts = {
        position: frame.iloc[:, position].values
        for position, dtype in enumerate(dtypes)
        if dtype.kind in "OU" and pd.api.types.is_string_dtype(dtype)
    }
    samples = {position: sample(cells) for position, cells in texts.items()}
    eligible = tuple(
        name if dtype.kind in "iuf" or position in texts else None
        for position, (name, dtype) in enumerate(zip(names, dtypes, strict=True))
    )

    changed: dict[int, tuple[Hashable, Any] | None] = {}
    for pair, bounds in _paired_bounds(frame, find_pairs(eligible), samples, decimal).items():
        bounds = Bounds(*map(np.copy, bounds)) if copy else bounds
        taken = pair.variable in frame.columns and not pair.numbered
        changed[min(pair.lower, pair.upper)] = pair.variable + "_interval" * taken, bounds
        changed[max(pair.lower, pair.upper)] = None
    unpaired = {position: cells for position, cells in samples.items() if position not in changed}
    symbolic = find_symbolic(unpaired, decimal)

    def parse(position: int) -> tuple[Hashable, Any]:
        return names[position], _parse(texts[position], frame.index, names[position], decimal)

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:  # it starts threads on demand
        apply = pool.map if len(frame) > _ROWS_FOR_THREADS else map
        changed.update(zip(symbolic, apply(parse, symbolic), strict=True))
    for position, bounds in _foreign_intervals(frame, dtypes):
        changed[position] = names[position], bounds
    if not changed:
        return frame
    columns = [
        changed[position] if position in changed else (name, frame.iloc[:, position])
        for position, name in enumerate(names)
    ]
    return assemble([column for column in columns if column], frame.index, inverted)


def _paired_bounds(
    frame: pd.DataFrame, pairs: tuple[Pair, ...], samples: dict[int, list[str]], decimal: str | None
) -> dict[Pair, Bounds]:
    """Return the bounds of the pairs whose values bear out their names."""

    def holds_numbers(position: int) -> bool:
        return position not in samples or any(
            is_number(text) or _NUMBER_WITH_UNIT.fullmatch(text) for text in samples[position]
        )

    def numbers(position: int) -> np.ndarray:
        column = frame.iloc[:, position]
        if position not in samples:
            return np.asarray(column.array, np.float64)
        return to_numbers(
            column.to_numpy(object),
            lambda row, problem: cell_error(row, frame.index, column.name, problem),
            decimal,
        )

    found = {
        pair: Bounds(numbers(pair.lower), numbers(pair.upper))
        for pair in pairs
        if (all if pair.numbered else any)(map(holds_numbers, (pair.lower, pair.upper)))
    }
    # x.1 and x.2 may as well be coordinates. Bounds are in order, but for a slip or two.
    numbered = [bounds for pair, bounds in found.items() if pair.numbered]
    disordered = sum(np.count_nonzero(lower > upper) for lower, upper in numbered)
    if disordered > max(1, len(numbered) * len(frame) / 5):
        return {pair: bounds for pair, bounds in found.items() if not pair.numbered}
    return found


def _parse(cells: Any, rows: pd.Index, variable: Hashable, decimal: str | None) -> Any:
    # Modal cells keep their own categories, which need not be text.
    first = next((cell for cell in cells if isinstance(cell, str | Histogram | Modal)), None)
    if isinstance(first, Histogram | Modal):
        return pd.array(cells, dtype="modal" if isinstance(first, Modal) else "histogram")
    return parse_column(cells, rows, variable, decimal)


def _foreign_intervals(frame: pd.DataFrame, dtypes: list) -> Iterator[tuple[int, Bounds]]:
    """Yield the interval columns that are not closed float64 ones, and check those that are."""
    for position, dtype in enumerate(dtypes):
        if isinstance(dtype, pd.IntervalDtype) and dtype.subtype.kind in "iuf":
            cells = frame.iloc[:, position].array
            bounds = Bounds(np.asarray(cells.left, float), np.asarray(cells.right, float))
            if dtype == INTERVAL:
                check_bounds([(frame.columns[position], bounds)], frame.index)
            else:
                yield position, Bounds(*map(np.copy, bounds))
