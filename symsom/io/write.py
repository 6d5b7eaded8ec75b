"""Write a symbolic table as CSV, RSDA's CSV, an Excel workbook or Parquet."""

import csv
import json
import os
import re
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from symsom._files import atomic_write
from symsom.table import HistogramArray, ModalArray
from symsom.table.frames import to_pandas
from symsom.table.pairing import find_pairs

from .excel import write_excel
from .parquet import write_parquet
from .roles import CLASS_NAMES, ROW_NAME_SUFFIX, row_name_positions
from .rsda import rsda_fields, rsda_text
from .text import protect

FORMATS = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".xlsx": "excel"}
FORMATS |= {".parquet": "parquet", ".pq": "parquet"}


def write_table(
    table: pd.DataFrame,
    path: str | os.PathLike[str],
    *,
    format: Literal["csv", "rsda", "excel", "parquet"] | None = None,
) -> None:
    """Write a table so that `read_table`, R or a spreadsheet can read it.

    The file appears whole or not at all. In CSV, text that a spreadsheet would run as a formula
    or take for a number gets a leading apostrophe, which `read_table` removes.

    Parameters
    ----------
    table : DataFrame
        Its index is written as the row names.
    path : str or path-like
    format : {"csv", "rsda", "excel", "parquet"}, optional
        By default, that of the extension: .csv, .tsv, .txt, .xlsx, .parquet or .pq.

    Examples
    --------
    >>> write_table(som.prototypes_, "prototypes.xlsx")  # doctest: +SKIP
    """
    suffix = Path(path).suffix.lower()
    chosen = format or FORMATS.get(suffix)
    if chosen not in ("csv", "rsda", "excel", "parquet"):
        problem = f"not {format!r}" if format else f"as the extension of {path} names none"
        raise ValueError(f'pass format="csv", "rsda", "excel" or "parquet", {problem}')
    frame = to_pandas(table)
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"table must be a DataFrame, not {type(table).__name__}")
    frame = frame.infer_objects()
    if not len(frame.columns):
        raise ValueError("the table has no variables")
    if not frame.columns.map(str).is_unique:
        raise ValueError("several variables have the same name: rename them")
    with atomic_write(path) as draft:
        if chosen == "parquet":
            return write_parquet(frame, draft)
        layout = rsda_fields if chosen == "rsda" else _csv_fields
        fields = [field for name, column in frame.items() for field in layout(name, column)]
        names = _row_names(frame.index, [title for title, _ in fields], chosen)
        titles, columns = zip(*names, *fields, strict=True)
        if chosen == "excel":
            return write_excel(titles, columns, draft)
        pd.DataFrame(dict(enumerate(columns)), copy=False).to_csv(
            draft,
            header=list(titles),
            index=False,
            sep=";" if chosen == "rsda" else "\t" if suffix == ".tsv" else ",",
            quoting=csv.QUOTE_NONNUMERIC,
            lineterminator="\n",
            compression=None,
        )


def _row_names(index: pd.Index, others: list[str], layout: str) -> list[tuple[str, Any]]:
    spell = rsda_text if layout == "rsda" else protect
    levels = [
        ("" if name is None else spell(str(name)), _scalars(index.get_level_values(k), spell))
        for k, name in enumerate(index.names)
    ]
    title, cells = levels[0]
    if not levels[1:] and row_name_positions([title, *others], cells) == [0]:
        return levels
    if layout == "rsda":
        raise ValueError("the index has several levels, and RSDA takes one: make it flat")
    return [(title + ROW_NAME_SUFFIX, cells) for title, cells in levels]


def _scalars(values: pd.Series | pd.Index, spell: Callable[[str], str]) -> Any:
    """Return numbers as they are, and anything else as text."""
    if values.dtype.kind in "biuf":
        # float32 is widened, so that the digits written are the value's own.
        return (values.astype(np.float64) if values.dtype == np.float32 else values).array
    positions, distinct = pd.factorize(values)
    return np.array([*(spell(str(value)) for value in distinct), None], dtype=object)[positions]


def _csv_fields(name: Hashable, column: pd.Series) -> Iterator[tuple[str, Any]]:
    title, cells = protect(str(name)), column.array
    if isinstance(column.dtype, pd.IntervalDtype):
        titles = f"{title}_lower", f"{title}_upper"
        if [pair.variable for pair in find_pairs(titles)] == [title]:
            yield from zip(titles, (cells.left, cells.right), strict=True)
            return
    if isinstance(cells, ModalArray):
        yield title, _modal_texts(cells)
    elif isinstance(cells, HistogramArray | pd.arrays.IntervalArray):
        yield title, [None if pd.isna(cell) else str(cell) for cell in cells]
    else:
        is_class = title.casefold() in CLASS_NAMES  # which is read as text in any case
        yield title, _scalars(column, lambda t: t if is_class and t.isdigit() else protect(t))


def _modal_texts(cells: ModalArray) -> list[str | None]:
    def spelled(category: str) -> str:
        is_plain = re.fullmatch(r"\w([\w .-]*\w)?", category)
        return category if is_plain else json.dumps(category, ensure_ascii=False)

    form = "; ".join(spelled(str(label)).replace("%", "%%") + ", %r" for label in cells.categories)
    rows = zip(cells.shares.tolist(), cells.isna(), strict=True)
    return [None if missing else "{" + form % tuple(shares) + "}" for shares, missing in rows]
