"""Check the bounds of interval variables and put the columns of a table together."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ._cells import cell_error

Inverted = Literal["raise", "swap"]
Columns = Sequence[tuple[Hashable, Any]]
INTERVAL = pd.IntervalDtype(np.float64, "both")
_CELLS_LISTED = 10


class Bounds(NamedTuple):
    """An interval variable that is not checked yet: two float64 arrays."""

    lower: np.ndarray
    upper: np.ndarray


def check_inverted(inverted: object) -> None:
    if inverted not in ("raise", "swap"):
        raise ValueError(f'inverted must be "raise" or "swap", not {inverted!r}')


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
        if isinstance(values, pd.Series):
            return values.set_axis(rows)
        if not isinstance(values, Bounds):
            return values
        if inverted == "swap":
            values = np.minimum(*values), np.maximum(*values)
        # from_arrays would check the bounds again, which costs more than all else here.
        return pd.arrays.IntervalArray._simple_new(*values, INTERVAL)

    return pd.DataFrame({name: finish(values) for name, values in columns}, rows, copy=False)
