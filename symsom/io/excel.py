"""Read and write Excel workbooks, whose cells keep their types."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from symsom._extras import require
from symsom.table.numerals import Numerals

from .columns import RawTable
from .header import find_header
from .options import Options
from .sheet import read_sheet
from .source import check_expansion, library_errors
from .text import protect, restore

MAX_CELLS = 100_000_000
_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT = 2**20, 2**14, 2**15 - 1  # Excel's own limits
_HEAD_ROWS = 120
_CREATOR = "symsom"

RowCells = dict[int, Any]  # the filled cells of a row, by the column's number


def read_excel(data: bytes, options: Options) -> RawTable:
    openpyxl = require("openpyxl", "excel")
    with library_errors("workbook"), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_expansion(len(data), sum(member.file_size for member in archive.infolist()))
            if "xl/workbook.xml" not in archive.namelist():
                raise ValueError("it is some other archive, and that format is not read")
            stale = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
        sheet = _choose(openpyxl.load_workbook(io.BytesIO(data), read_only=True), options)
        lines = dict(_lines(sheet, bool(stale)))
    rows = [cells for line, cells in lines.items() if line >= (options.header or 1)]
    used = sorted({column for cells in rows for column in cells})
    if len(rows) * len(used) > MAX_CELLS:
        raise ValueError(f"sheet {sheet.title!r} spans more than {MAX_CELLS} cells")
    head = [[str(cells.get(column, "")) for column in used] for cells in rows[:_HEAD_ROWS]]
    first, names = find_header(head, options)
    columns = [_column([cells.get(column) for cells in rows[first:]]) for column in used]
    if names is not None:
        if options.names is not None and len(names) != len(columns):
            raise ValueError(f"names= has {len(names)} names for {len(columns)} columns")
        names += [""] * (len(columns) - len(names))
    numerals = Numerals(options.decimal)
    return numerals.settle(lambda: read_sheet(names, columns, options, numerals))


def _choose(book: Any, options: Options) -> Any:
    """Return the sheet that is named, or else the first that holds a table."""
    if options.select is not None:
        if options.select not in book.sheetnames:
            raise ValueError(
                f"select={options.select!r} is not among its sheets: {book.sheetnames}"
            )
        return book[options.select]
    sizes = {
        sheet: [len(cells) for _, cells in islice(_lines(sheet), _HEAD_ROWS)]
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    # A table of one or two columns is told from a page of notes by its size.
    tables = [sheet for sheet, counts in sizes.items() if sum(n > 2 for n in counts) > 1]
    first, *others = tables or [max(sizes, key=lambda sheet: sum(sizes[sheet]))]
    if others:
        titles = [sheet.title for sheet in others]
        options.warnings.append(f"sheet {first.title!r} is read. For one of {titles}, pass select=")
    return first


def _lines(sheet: Any, stale: bool | None = None) -> Iterator[tuple[int, RowCells]]:
    """Yield the rows that hold something. Merged cells are filled once the last has been seen.

    Formulas are checked only if it is known whether the saved results are `stale`.
    """
    # openpyxl's public readers pad rows out, and show neither merged cells nor unsaved results.
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    book, results = sheet.parent, {}
    is_ours = book.properties.creator == _CREATOR

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> tuple[int, Any]:
            cell = super().parse_cell(element)
            value = cell["value"]
            if len(element) and element[0].tag == FORMULA_TAG and element.get("t") != "str":
                results[element.get("r")] = value
            if is_ours and cell["style_id"] and book._cell_styles[cell["style_id"]].quotePrefix:
                value = protect(value or "") if cell["data_type"] != "n" else value
            return cell["column"], None if isinstance(value, str) and not value.strip() else value

    lines: dict[int, RowCells] = {}
    with sheet._get_source() as xml:
        formats = book.epoch, book._date_formats, book._timedelta_formats
        parser = Parser(xml, sheet._shared_strings, True, *formats)
        for line, found in parser.parse():
            if cells := {column: value for column, value in found if value is not None}:
                lines[line] = cells
                yield line, cells
    # Some writers save 0 for every result, and leave it to Excel to work them out.
    unsaved = [place for place, value in results.items() if value is None]
    if stale is not None and (unsaved or (stale and results and not any(results.values()))):
        raise ValueError(
            f"the formula in {[*unsaved, *results][0]} has no saved result. "
            "Open the workbook in a spreadsheet, and save it again"
        )
    for span in parser.merged_cells.mergeCell if parser.merged_cells else ():
        if (value := lines.get(span.min_row, {}).get(span.min_col)) is not None:
            for line in range(span.min_row, min(span.max_row, parser.row_counter) + 1):
                lines.get(line, {})[span.min_col] = value


def _column(cells: list[Any]) -> Any:
    column = pd.Series(cells)
    if pd.api.types.infer_dtype(column) == "boolean" and column.hasnans:
        return column.astype("boolean").array
    return column.to_numpy(copy=True) if column.dtype.kind in "biufM" else column.values


def write_excel(titles: Sequence[str], columns: Sequence[Any], path: Path) -> None:
    """Write numbers and protected text, whose apostrophe becomes Excel's own hidden one."""
    openpyxl = require("openpyxl", "excel")
    columns = [
        [title, *pd.Series(cells).tolist()] for title, cells in zip(titles, columns, strict=True)
    ]
    longest = max(len(cell) for cells in columns for cell in cells if isinstance(cell, str))
    if len(columns[0]) > _MAX_ROWS or len(columns) > _MAX_COLUMNS or longest > _MAX_TEXT:
        raise ValueError(
            f"a sheet holds {_MAX_ROWS:,} rows, {_MAX_COLUMNS:,} columns and {_MAX_TEXT:,} "
            "characters in a cell: write CSV or Parquet instead"
        )
    book = openpyxl.Workbook(write_only=True)
    book.properties.creator, sheet = _CREATOR, book.create_sheet()

    def typed(value: Any) -> Any:
        if isinstance(value, str) and value:
            cell = openpyxl.cell.WriteOnlyCell(sheet, restore(value))
            cell.data_type = "s"  # never a formula
            if cell.value != value:
                cell.quotePrefix = True
        elif isinstance(value, float) and float(f"{value:.16g}") != value == value:
            cell = openpyxl.cell.WriteOnlyCell(sheet, repr(value))  # openpyxl would round it
            cell.data_type = "n"
        else:
            return None if pd.isna(value) else str(value) if value in (np.inf, -np.inf) else value
        return cell

    with library_errors("workbook", "write"):
        for row in zip(*columns, strict=True):
            sheet.append(list(map(typed, row)))
        book.save(path)
