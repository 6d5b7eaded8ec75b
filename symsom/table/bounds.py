"""Check the bounds of interval variables and put the columns of a table together."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

Inverted = Literal["raise", "swap"]
Columns = Sequence[tuple[Hashable, Any]]
_CELLS_LISTED = 10


class Bounds(NamedTuple):
    """An interval variable that is not checked yet: two float64 arrays."""

    lower: np.ndarray
    upper: np.ndarray


def cell_name(rows: pd.Index, position: int, variable: Hashable) -> str:
    """Say where a cell is, for an error message."""
    label = rows[position : position + 1].tolist()[0]
    where = f"row {label!r}"
    if isinstance(rows, pd.RangeIndex) and rows.start == 0:
        where += f" (number {position + 1} counting from 1)"
    return f"{where}, variable {variable!r}"


def check_bounds(variables: Sequence[tuple[Hashable, Bounds]], rows: pd.Index) -> None:
    """Refuse infinite bounds, and a bound whose other half is missing."""
    for variable, (lower, upper) in variables:
        if np.isfinite(lower).all() and np.isfinite(upper).all():
            continue
        for bad, fault in (
            (np.isinf(lower) | np.isinf(upper), "has an infinite bound"),
            (np.isnan(lower) != np.isnan(upper), "has one bound missing: give both or neither"),
        ):
            if bad.any():
                row = int(bad.argmax())
                where = cell_name(rows, row, variable)
                raise ValueError(f"{where}: [{lower[row]:g}, {upper[row]:g}] {fault}")


def _check_order(variables: Sequence[tuple[Hashable, Bounds]], rows: pd.Index) -> None:
    cells, count = [], 0
    for variable, (lower, upper) in variables:
        bad = np.flatnonzero(lower > upper)
        count += len(bad)
        cells += [
            f"{cell_name(rows, row, variable)}: [{lower[row]}, {upper[row]}]"
            for row in bad[:_CELLS_LISTED].tolist()
        ]
    if count:
        more = f"; and {count - _CELLS_LISTED} more" if count > _CELLS_LISTED else ""
        raise ValueError(
            f"inverted intervals (lower > upper) in {'; '.join(cells[:_CELLS_LISTED])}{more}. "
            'Correct them, or pass inverted="swap" to read_table or as_symbolic'
        )


def assemble(columns: Columns, rows: pd.Index, inverted: Inverted) -> pd.DataFrame:
    """Make a table of (name, values) columns, in which `Bounds` become intervals."""
    repeated = [name for name, count in Counter(name for name, _ in columns).items() if count > 1]
    if repeated:
        raise ValueError(f"several variables are named {repeated[0]!r}: rename them")
    variables = [(name, values) for name, values in columns if isinstance(values, Bounds)]
    check_bounds(variables, rows)
    if inverted == "raise":
        _check_order(variables, rows)

    def finish(values: Any) -> Any:
        if not isinstance(values, Bounds):
            return values
        if inverted == "swap":
            values = np.minimum(*values), np.maximum(*values)
        return pd.arrays.IntervalArray.from_arrays(*values, closed="both")

    return pd.DataFrame({name: finish(values) for name, values in columns}, rows, copy=False)
