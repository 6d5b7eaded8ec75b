"""Names, categories and parameters as JSON. What JSON lacks is an object of one key, its type."""

import datetime as dt
import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ..distances import Distance, InnerProduct, Minkowski, Polynomial
from ..grid import Grid
from ..table import HistogramArray, ModalArray
from .archive import Arrays

Pack = Callable[[Any], Any]
Unpack = Callable[..., Any]


def _table(index: list[Any], names: list[Any], columns: list[Any]) -> pd.DataFrame:
    table = pd.DataFrame(dict(enumerate(columns)))
    return table.set_axis(index, axis=0).set_axis(names, axis=1)


def _cells(column: pd.Series) -> Any:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    symbolic = pd.arrays.IntervalArray | HistogramArray | ModalArray | pd.Categorical
    if isinstance(column.array, symbolic):
        return column.array
    return column.to_numpy(object, na_value=None)


# Each type's name in a file, the type, the parts of a value, and the value from its parts.
# A subclass stands before its base.
TYPES: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "float": (float, lambda x: [repr(x)], float),  # infinite or NaN
    "tuple": (tuple, list, lambda *parts: parts),
    "mapping": (Mapping, lambda x: list(map(list, x.items())), lambda *pairs: dict(pairs)),
    "series": (pd.Series, lambda x: [x.tolist(), x.index.tolist()], pd.Series),
    "bytes": (bytes, lambda x: [x.hex()], bytes.fromhex),
    "decimal": (Decimal, lambda x: [str(x)], Decimal),
    "timestamp": (pd.Timestamp, lambda x: [x.isoformat()], pd.Timestamp),
    "datetime": (dt.datetime, lambda x: [x.isoformat()], dt.datetime.fromisoformat),
    "date": (dt.date, lambda x: [x.isoformat()], dt.date.fromisoformat),
    "time": (dt.time, lambda x: [x.isoformat()], dt.time.fromisoformat),
    "duration": (dt.timedelta, lambda x: [str(pd.Timedelta(x))], pd.Timedelta),
    "period": (pd.Period, lambda x: [x.ordinal, x.freqstr], lambda n, f: pd.Period(None, f, n)),
    "interval": (pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "grid": (
        Grid,
        lambda x: [x.rows, x.columns, x.lattice, x.toroidal, x.neighborhood],
        lambda r, c, a, t, n: Grid(r, c, lattice=a, toroidal=t, neighborhood=n),
    ),
    "minkowski": (Minkowski, lambda x: [x.p], Minkowski),
    "inner product": (InnerProduct, lambda x: [x.matrix], InnerProduct),
    "polynomial": (Polynomial, lambda x: [x.forms, x.degree], Polynomial),
    "table": (
        pd.DataFrame,
        lambda x: [x.index.tolist(), x.columns.tolist(), [_cells(c) for _, c in x.items()]],
        _table,
    ),
    "intervals": (
        pd.arrays.IntervalArray,
        lambda x: [np.asarray(x.left), np.asarray(x.right), x.closed],
        pd.arrays.IntervalArray.from_arrays,
    ),
    "histograms": (
        HistogramArray,
        lambda x: [x.offsets, x.lower, x.upper, x.shares],
        HistogramArray.from_bins,
    ),
    "modal values": (ModalArray, lambda x: [x.shares, x.categories], ModalArray.from_shares),
    "categories": (
        pd.Categorical,
        lambda x: [x.codes, x.categories.tolist(), bool(x.ordered)],
        pd.Categorical.from_codes,
    ),
}


def each(convert: Pack, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: convert(value) for name, value in values.items()}


def pack(value: Any, arrays: Arrays) -> Any:
    """Return a value as JSON. Its arrays of numbers are added to `arrays`."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return int(deepcopy(value).choice(2**31))
    if isinstance(value, np.ndarray):
        value = (
            np.ma.filled(value.astype(float), np.nan) if np.ma.isMA(value) else np.asarray(value)
        )
        if value.dtype.kind in "fiub" and value.ndim:
            arrays[name := f"value{len(arrays)}"] = value
            return {"array": [name]}
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | range):
        return [pack(part, arrays) for part in value]
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    for name, (kind, parts, _) in TYPES.items():
        if isinstance(value, kind):
            return {name: pack(parts(value), arrays)}
    if isinstance(value, Distance):  # the user's own, which is code
        return {"separable": []}
    raise ValueError(
        f"cannot save {value!r}, a {type(value).__name__}: names and categories must be text, "
        "numbers, dates, intervals or tuples of those"
    )


def unpack(value: Any, arrays: Arrays, separable: Callable[[], Distance]) -> Any:
    if isinstance(value, list):
        return [unpack(part, arrays, separable) for part in value]
    if not isinstance(value, dict):
        return value
    [(name, parts)] = value.items()
    if name == "array":
        # Each is used once, so a small file cannot unfold into a vast one.
        return arrays.pop(*parts)
    if name == "separable":
        return separable()
    return TYPES[name][2](*unpack(parts, arrays, separable))
