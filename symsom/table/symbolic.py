"""Turn a DataFrame of bound columns or text cells into a symbolic table."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from symsom.table.bounds import Bounds, Inverted, assemble, cell_name, check_bounds
from symsom.table.pairing import Pair, find_pairs

_INTERVAL = pd.IntervalDtype(np.float64, "both")


def as_symbolic(frame: pd.DataFrame, *, inverted: Inverted = "raise") -> pd.DataFrame:
    """Pair the bound columns of a DataFrame into interval columns."""
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"as_symbolic needs a pandas DataFrame, not {type(frame).__name__}")
    if inverted not in ("raise", "swap"):
        raise ValueError(f'inverted must be "raise" or "swap", not {inverted!r}')
    names, dtypes = frame.columns.tolist(), frame.dtypes.tolist()
    changed: dict[int, tuple[Hashable, Any] | None] = {}
    for pair, bounds in _paired_bounds(frame, names, dtypes).items():
        variable = pair.variable
        if variable in names and not pair.numbered:
            variable += "_interval"
        changed[min(pair.lower, pair.upper)] = variable, bounds
        changed[max(pair.lower, pair.upper)] = None
    for position, (name, dtype) in enumerate(zip(names, dtypes, strict=True)):
        if isinstance(dtype, pd.IntervalDtype) and dtype.subtype.kind in "iuf":
            cells = frame.iloc[:, position].array
            bounds = Bounds(np.asarray(cells.left, float), np.asarray(cells.right, float))
            if dtype == _INTERVAL:
                check_bounds([(name, bounds)], frame.index)
            else:
                changed[position] = name, bounds
    if not changed:
        return frame
    columns = [
        changed[position] if position in changed else (name, frame.iloc[:, position].array)
        for position, name in enumerate(names)
    ]
    return assemble([column for column in columns if column], frame.index, inverted)


def _paired_bounds(frame: pd.DataFrame, names: list, dtypes: list) -> dict[Pair, Bounds]:
    eligible = [dtype.kind in "iuf" or pd.api.types.is_string_dtype(dtype) for dtype in dtypes]
    found = {}
    for pair in find_pairs(tuple(n if ok else None for n, ok in zip(names, eligible, strict=True))):
        sides = frame.iloc[:, pair.lower], frame.iloc[:, pair.upper]
        bounds = Bounds(
            *(pd.to_numeric(s, errors="coerce").to_numpy(float, na_value=np.nan) for s in sides)
        )
        for side, numbers in zip(sides, bounds, strict=True):
            if (
                side.dtype.kind == "O"
                and (bad := np.isnan(numbers) & side.notna().to_numpy()).any()
            ):
                if np.isnan(bounds).all():
                    break
                row = int(bad.argmax())
                where = cell_name(frame.index, row, side.name)
                raise ValueError(f"{where}: {side.iloc[row]!r} is not a number")
        else:
            found[pair] = bounds
    numbered = [bounds for pair, bounds in found.items() if pair.numbered]
    disordered = sum(np.count_nonzero(lower > upper) for lower, upper in numbered)
    if disordered > max(1, len(numbered) * len(frame) / 4):
        return {pair: bounds for pair, bounds in found.items() if not pair.numbered}
    return found
