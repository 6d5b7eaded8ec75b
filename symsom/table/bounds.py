"""Check the bounds of interval variables and put the columns of a table together."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ._cells import cell_error
from ._pandas import interval_array

Inverted = Literal["raise", "swap"]
HalfMissing = Literal["raise", "missing"]
Columns = Sequence[tuple[Any, Any]]
_CELLS_LISTED = 10
_HALF_MISSING = 'has one bound missing: give both, or read it with half_missing="missing"'


class Bounds(NamedTuple):
    """An interval variable that is not checked yet: two float64 arrays."""

    lower: np.ndarray
    upper: np.ndarray


def check_bounds(variables: Sequence[tuple[Hashable, Bounds]], rows: pd.Index) -> None:
    """Refuse infinite bounds, and a bound whose other half is missing."""
    for variable, (lower, upper) in variables:
        if np.isfinite(lower).all() and np.isfinite(upper).all():
            continue
        for bad, fault in (
            (np.isinf(lower) | np.isinf(upper), "has an infinite bound"),
            (np.isnan(lower) != np.isnan(upper), _HALF_MISSING),
        ):
            if bad.any():
                row = int(bad.argmax())
                raise cell_error(row, rows, variable, f"[{lower[row]}, {upper[row]}] {fault}")


def _check_order(variables: Sequence[tuple[Hashable, Bounds]], rows: pd.Index) -> None:
    cells, count = [], 0
    for variable, (lower, upper) in variables:
        bad = np.flatnonzero(lower > upper)
        count += len(bad)
        cells += [
            str(cell_error(row, rows, variable, f"[{lower[row]}, {upper[row]}]"))
            for row in bad[:_CELLS_LISTED].tolist()
        ]
    if count:
        more = f"; and {count - _CELLS_LISTED} more" if count > _CELLS_LISTED else ""
        raise ValueError(
            f"inverted intervals (lower > upper) in {'; '.join(cells[:_CELLS_LISTED])}{more}. "
            'Correct them, or pass inverted="swap" to read_table or as_symbolic'
        )


def assemble(
    columns: Columns, rows: pd.Index, inverted: Inverted, half_missing: HalfMissing = "raise"
) -> pd.DataFrame:
    """Make a table of (name, values) columns, in which `Bounds` become intervals."""
    repeated = [name for name, count in Counter(name for name, _ in columns).items() if count > 1]
    if repeated:
        raise ValueError(f"several variables are named {repeated[0]!r}: rename them")
    variables = [(name, values) for name, values in columns if isinstance(values, Bounds)]
    if half_missing == "missing":
        variables = [
            (name, Bounds(*np.where(np.isnan(bounds).any(axis=0), np.nan, bounds)))
            for name, bounds in variables
        ]
    check_bounds(variables, rows)
    if inverted == "raise":
        _check_order(variables, rows)
    table = {
        name: values.set_axis(rows) if isinstance(values, pd.Series) else values
        for name, values in columns
    }
    for name, bounds in variables:
        ordered = (np.minimum(*bounds), np.maximum(*bounds)) if inverted == "swap" else bounds
        table[name] = interval_array(*ordered)
    return pd.DataFrame(table, rows, copy=False)
