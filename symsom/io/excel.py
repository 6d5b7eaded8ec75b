"""Read a sheet of an Excel workbook, by way of the delimited text that it would be saved as."""

import csv
import io
import warnings
import zipfile
from dataclasses import replace
from typing import Any

import pandas as pd

from symsom._extras import require

from .options import Options
from .sheet import read_sheet
from .source import check_expansion, library_errors

MAX_CELLS = 100_000_000


def read_excel(data: bytes, options: Options) -> pd.DataFrame:
    openpyxl = require("openpyxl", "excel")
    with library_errors("workbook"), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_expansion(len(data), sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        rows = _choose(book, options.select)
    text = io.StringIO()
    width = max(map(len, rows), default=0)
    csv.writer(text).writerows([*row, *[None] * (width - len(row))] if row else () for row in rows)
    return read_sheet(text.getvalue().encode(), replace(options, delimiter=","))


def _choose(book: Any, select: str | None) -> list[tuple]:
    """Return the rows of the sheet that is named, or else of the first that holds a table."""
    if select is not None:
        if select not in book.sheetnames:
            raise ValueError(f"select={select!r} is not among its sheets: {book.sheetnames}")
        return _rows(book[select])
    best: tuple[int, list[tuple]] = 0, []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            rows = _rows(sheet)
            counts = [sum(cell is not None for cell in row) for row in rows]
            if sum(count > 2 for count in counts) > 1:
                return rows
            # A table of one or two columns is told from a page of notes by its size.
            best = max(best, (sum(counts), rows), key=lambda entry: entry[0])
    return best[1]


def _rows(sheet: Any) -> list[tuple]:
    sheet.reset_dimensions()  # the declared size is often wrong
    rows: list[tuple] = []
    filled = width = 0
    for row in sheet.iter_rows(values_only=True):
        filled, width = filled + bool(row), max(width, len(row))
        if filled * width > MAX_CELLS or len(rows) >= 2**20:
            raise ValueError(f"sheet {sheet.title!r} spans more than {MAX_CELLS} cells")
        rows.append(row)
    return rows
