"""A table's variables as the statistics see them: under the squared Wasserstein distance."""

from collections.abc import Iterator

import pandas as pd

from .._encoding import Encoding, as_table, check_in_memory
from .._encoding.variables import Variable, holds_numbers
from .._types import Cells, Floats, Table
from ..distances import NAMED
from ..table._pandas import column_arrays

CODING = NAMED["wasserstein"].coding
CHUNK_VALUES = 2**21  # encoded at one time


def as_frame(X: Table) -> pd.DataFrame:
    table = as_table(check_in_memory(X))
    if isinstance(table, pd.DataFrame):
        return table
    encoding = Encoding.learn(table, len(table), NAMED["euclidean"].coding)
    return encoding.decode(encoding.encode(table)[0], as_frame=True)


def variables_of(table: pd.DataFrame) -> list[tuple[Variable, Cells]]:
    """Return each variable with its cells, which have been checked. Text counts as a category."""
    if not table.shape[1]:
        raise ValueError("X has no variables")
    texts = {
        name: "category"
        for name, cells in zip(table.columns, column_arrays(table), strict=True)
        if pd.api.types.is_string_dtype(cells.dtype) and not holds_numbers(cells)
    }
    table = table.astype(texts) if texts else table
    encoding = Encoding.learn(table, len(table), CODING, pairwise=True)
    plain = [v for v in encoding.variables if v.kind in ("number", "interval")]
    if plain:  # the other kinds cannot hold a bad value
        Encoding(tuple(plain), CODING, True).encode(table[[v.name for v in plain]])
    return list(zip(encoding.variables, column_arrays(table), strict=True))


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    size = max(1, CHUNK_VALUES // width)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def cell_means(variable: Variable, cells: Cells) -> Floats:
    """Return the mean of each number, interval or histogram."""
    return cells.mean() if variable.kind == "histogram" else variable.encode(cells, CODING)[0]
