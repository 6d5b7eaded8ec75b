"""Turn a DataFrame of bound columns or text cells into a symbolic table."""

import os
from collections.abc import Callable, Container, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from ._cells import cell_error
from ._pandas import INTERVAL, column_arrays, interval_bounds
from .bounds import Bounds, Columns, HalfMissing, Inverted, assemble, check_bounds
from .frames import to_pandas
from .histogram import Histogram
from .modal import Modal
from .notation import find_symbolic, parse_column, sample
from .numerals import QUANTITY, Numerals
from .pairing import Pair, find_pairs

Changes = dict[int, tuple[Hashable, Any] | None]  # by position; None merges into another column
_ROWS_FOR_THREADS = 50_000


@dataclass(frozen=True)
class Parsing:
    """The arguments that `as_symbolic` and `read_table` share."""

    inverted: Inverted = "raise"
    half_missing: HalfMissing = "raise"
    decimal: str | None = None
    center_range: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for name, choices in (
            ("inverted", ("raise", "swap")),
            ("half_missing", ("raise", "missing")),
            ("decimal", (".", ",", None)),
        ):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        match self.center_range:
            case None | [str(), str()]:
                return
        raise ValueError(f"center_range must be two words, not {self.center_range!r}")


def as_symbolic(
    frame: Any,
    *,
    inverted: Inverted = "raise",
    half_missing: HalfMissing = "raise",
    decimal: str | None = None,
    center_range: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Pair the bound columns of a DataFrame and parse its symbolic text cells.

    Columns such as ``price_min`` and ``price_max`` become the interval column ``price``. Cells
    such as ``"[1, 2]"``, ``"{[0, 1), 0.4; [1, 2), 0.6}"`` and ``"{red, 0.2; blue, 0.8}"`` become
    intervals, histograms and modal values. Other columns, text included, pass through.

    Parameters
    ----------
    frame : DataFrame
        Of pandas, polars or Arrow. It is never changed.
    inverted : {"raise", "swap"}
        What to do with an interval whose lower bound is above its upper bound.
    half_missing : {"raise", "missing"}
        What to do with an interval that has only one bound.
    decimal : {".", ","}, optional
        The decimal mark of numbers written as text, where the cells do not show it.
    center_range : (str, str), optional
        The words that mark an interval's centre and its whole width, such as ``("c", "r")``
        for the columns ``x_c`` and ``x_r``.

    Returns
    -------
    DataFrame
        `frame` itself if there is nothing to convert. A bad cell raises a ValueError that names it.

    Examples
    --------
    >>> as_symbolic(pd.DataFrame({"x_min": [1], "x_max": [2], "y": ["10 to 20"]}))
                x             y
    0  [1.0, 2.0]  [10.0, 20.0]
    """
    frame = to_pandas(frame)
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"as_symbolic needs a DataFrame, not {type(frame).__name__}")
    parsing, numerals = Parsing(inverted, half_missing, decimal, center_range), Numerals(decimal)
    names, rows = frame.columns.tolist(), frame.index
    if isinstance(frame.columns, pd.MultiIndex):  # as groupby(...).agg(["min", "max"]) makes
        names = ["_".join(filter(None, map(str, levels))) for levels in names]
    given = list(zip(names, column_arrays(frame), strict=True))
    changed = numerals.settle(lambda: conversions(given, rows, parsing, numerals))
    if not changed:
        return frame
    kept = [(name, k in changed or frame.iloc[:, k]) for k, name in enumerate(names)]
    columns = [
        (name, Bounds(*map(np.copy, cells)) if isinstance(cells, Bounds) else cells)
        for name, cells in merge(kept, changed)
    ]
    return assemble(columns, rows, inverted, half_missing)


def merge(columns: Columns, changed: Changes) -> Columns:
    return [kept for k, column in enumerate(columns) if (kept := changed.get(k, column))]


def conversions(
    columns: Columns, rows: pd.Index, parsing: Parsing, numerals: Numerals, text: Container = ()
) -> Changes:
    """Pair bounds and parse symbolic cells, but not in the columns whose positions are `text`."""
    dtypes = {
        k: cells.dtype
        for k, (_, cells) in enumerate(columns)
        if k not in text and not isinstance(cells, Bounds)
    }
    texts = [k for k, dtype in dtypes.items() if dtype.kind in "OU" and is_string_dtype(dtype)]
    samples = {k: sample(columns[k][1], len(texts)) for k in texts}

    def numbers(k: int) -> np.ndarray:
        name, cells = columns[k]
        cells = np.asarray(cells, object if k in samples else np.float64)
        return numerals.convert(cells, lambda row, problem: cell_error(row, rows, name, problem))

    names = [name for name, _ in columns]
    eligible = {k for k, dtype in dtypes.items() if dtype.kind in "iuf" or k in samples}
    candidates = [name if k in eligible else None for k, name in enumerate(names)]
    changed: Changes = {}
    taken = set(names)
    for pair, bounds in _paired(candidates, samples, numbers, parsing.center_range).items():
        name = pair.variable + "_interval" * (pair.variable in taken and not pair.numbered)
        changed[min(pair[1:3])], changed[max(pair[1:3])] = (name, bounds), None

    def parse(k: int) -> tuple[Hashable, Any]:
        name, cells = columns[k]
        # Modal cells keep their own categories, which need not be text.
        first = next((cell for cell in cells if isinstance(cell, str | Histogram | Modal)), None)
        if isinstance(first, Histogram | Modal):
            return name, pd.array(cells, dtype="modal" if isinstance(first, Modal) else "histogram")
        parsed = parse_column(cells, samples[k], rows, name, numerals)
        return columns[k] if parsed is None else (name, parsed)

    symbolic = find_symbolic({k: samples[k] for k in samples if k not in changed}, parsing.decimal)
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:  # it starts threads on demand
        apply = pool.map if len(rows) > _ROWS_FOR_THREADS else map
        changed.update(zip(symbolic, apply(parse, symbolic), strict=True))
    for k, dtype in dtypes.items():
        if isinstance(dtype, pd.IntervalDtype) and dtype.subtype.kind in "iuf":
            variable = columns[k][0], Bounds(*interval_bounds(columns[k][1]))
            if dtype != INTERVAL:
                changed[k] = variable
            else:
                check_bounds([variable], rows)
    return {k: column for k, column in changed.items() if column is not columns[k]}


def _paired(
    names: list[Any],
    samples: dict[int, list[str]],
    numbers: Callable[[int], np.ndarray],
    center_range: Sequence[str] | None,
) -> dict[Pair, Bounds]:
    """Return the bounds of the pairs whose values bear out their names."""
    found = {}
    for pair in find_pairs(names, center_range) if center_range else ():
        center, radius = numbers(pair.lower), numbers(pair.upper) / 2
        found[pair] = Bounds(center - radius, center + radius)
        names[pair.lower] = names[pair.upper] = None
    if center_range and not found:
        raise ValueError(f"center_range={list(center_range)} marks no pair of columns")

    def holds_numbers(k: int) -> bool:
        return k not in samples or any(map(QUANTITY.fullmatch, samples[k]))

    for pair in find_pairs(names):
        if (all if pair.numbered else any)(map(holds_numbers, (pair.lower, pair.upper))):
            found[pair] = Bounds(numbers(pair.lower), numbers(pair.upper))
    # x.1 and x.2 may as well be coordinates. Bounds are in order, but for a slip or two.
    numbered = [bounds for pair, bounds in found.items() if pair.numbered]
    disordered = sum(np.count_nonzero(lower > upper) for lower, upper in numbered)
    coordinates = disordered > max(1, sum(len(lower) for lower, _ in numbered) / 5)
    return {pair: bounds for pair, bounds in found.items() if not (pair.numbered and coordinates)}
