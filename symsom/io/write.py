"""Write a symbolic table as CSV, RSDA's CSV or Parquet."""

import csv
import json
import os
import re
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from symsom._extras import require
from symsom._files import atomic_write
from symsom.table import HistogramArray, Modal, ModalArray
from symsom.table.pairing import find_pairs

from .header import CLASS_NAMES, FIRST_COLUMN_ROW_NAMES, ROW_NAME_SUFFIX, ROW_NAMES
from .rsda import rsda_fields
from .source import library_errors
from .text import protect

_FORMATS = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".parquet": "parquet", ".pq": "parquet"}


def write_table(
    table: pd.DataFrame,
    path: str | os.PathLike[str],
    *,
    format: Literal["csv", "rsda", "parquet"] | None = None,
) -> None:
    """Write a table so that `read_table`, R or a spreadsheet can read it.

    The file appears whole or not at all. In CSV, text that a spreadsheet would run as a formula
    or take for a number gets a leading apostrophe, which `read_table` removes.

    Parameters
    ----------
    table : DataFrame
        Its index is written as the row names.
    path : str or path-like
    format : {"csv", "rsda", "parquet"}, optional
        By default, the one that the extension stands for: .csv, .tsv, .txt, .parquet or .pq.
    """
    suffix = Path(path).suffix.lower()
    chosen = format or _FORMATS.get(suffix)
    if chosen not in ("csv", "rsda", "parquet"):
        problem = f"not {format!r}" if format else f"as the extension of {path} names none"
        raise ValueError(f'pass format="csv", "rsda" or "parquet", {problem}')
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"table must be a pandas DataFrame, not {type(table).__name__}")
    table = table.infer_objects()
    if not table.columns.map(str).is_unique:
        raise ValueError("several variables have the same name: rename them")
    with atomic_write(path) as draft:
        if chosen == "parquet":
            require("pyarrow", "parquet")
            with library_errors("table as Parquet", "write"):
                table.to_parquet(draft)
            return
        layout = rsda_fields if chosen == "rsda" else _csv_fields
        fields = [field for name, column in table.items() for field in layout(name, column)]
        titles, columns = zip(_row_names(table.index, chosen), *fields, strict=True)
        pd.DataFrame(dict(enumerate(columns)), copy=False).to_csv(
            draft,
            header=list(titles),
            index=False,
            sep=";" if chosen == "rsda" else "\t" if suffix == ".tsv" else ",",
            quoting=csv.QUOTE_NONNUMERIC,
            lineterminator="\n",
            compression=None,
        )


def _row_names(index: pd.Index, layout: str) -> tuple[str, Any]:
    if isinstance(index, pd.MultiIndex):
        raise ValueError("the index has several levels: make it flat, or write Parquet")
    title = "" if index.name is None else protect(str(index.name))
    recognised = title.casefold() in ROW_NAMES or (
        index.is_unique and not index.hasnans and title.casefold() in FIRST_COLUMN_ROW_NAMES
    )
    if title and layout == "csv" and not recognised:
        title += ROW_NAME_SUFFIX
    return title, _scalars(index)


def _scalars(values: pd.Series | pd.Index, *, codes: bool = False) -> Any:
    """Return numbers as they are, and anything else as protected text."""
    if values.dtype.kind in "biuf":
        # float32 is widened, so that the digits written are the value's own.
        return (values.astype(np.float64) if values.dtype == np.float32 else values).array
    positions, distinct = pd.factorize(values)
    texts = [str(value) for value in distinct]
    texts = [text if codes and text.isdigit() else protect(text) for text in texts]
    return np.array([*texts, None], dtype=object)[positions]


def _csv_fields(name: Hashable, column: pd.Series) -> Iterator[tuple[str, Any]]:
    title, cells = protect(str(name)), column.array
    if isinstance(column.dtype, pd.IntervalDtype):
        titles = f"{title}_lower", f"{title}_upper"
        if [pair.variable for pair in find_pairs(titles)] == [title]:
            yield from zip(titles, (cells.left, cells.right), strict=True)
            return
    if isinstance(cells, ModalArray):
        yield title, [_modal_text(cell) if isinstance(cell, Modal) else None for cell in cells]
    elif isinstance(cells, HistogramArray | pd.arrays.IntervalArray):
        yield title, [None if pd.isna(cell) else str(cell) for cell in cells]
    else:
        yield title, _scalars(column, codes=title.casefold() in CLASS_NAMES)


def _modal_text(cell: Modal) -> str:
    def spelled(category: str) -> str:
        is_plain = re.fullmatch(r"\w([\w .-]*\w)?", category)
        return category if is_plain else json.dumps(category, ensure_ascii=False)

    return "{" + "; ".join(f"{spelled(str(c))}, {s}" for c, s in cell.to_dict().items()) + "}"
