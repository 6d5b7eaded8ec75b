"""Read the tables of R's packages for symbolic data from .rda, .RData and .rds files."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symsom.table import HistogramArray, ModalArray
from symsom.table._cells import cell_error
from symsom.table.bounds import Bounds, Columns, Inverted, assemble
from symsom.table.symbolic import as_symbolic

from .columns import set_column, tabulate, text_column, unnamed_rows
from .options import Options
from .r_objects import RObject, read_objects
from .rsda import rsda_columns

Layout = Callable[[RObject], tuple[Columns, pd.Index]]


class Breaks(NamedTuple):
    """A histogram variable that is not checked yet: each cell's breaks, and its shares."""

    cells: list[tuple[Any, Any]]

    def histograms(self, rows: pd.Index, variable: Any, inverted: Inverted) -> HistogramArray:
        bins = [np.empty((3, 0))]
        for row, (breaks, shares) in enumerate(self.cells):
            if len(shares) != max(len(breaks) - 1, 0):
                raise cell_error(row, rows, variable, "the breaks do not match the shares")
            if inverted == "raise" and (np.diff(breaks) < 0).any():
                problem = f"the breaks {breaks.tolist()} are inverted. Correct them, or pass "
                raise cell_error(row, rows, variable, problem + 'inverted="swap" to sort them')
            ordered = np.sort(breaks)
            bins.append(np.array([ordered[:-1], ordered[1:], shares]))
        offsets = np.cumsum([part.shape[1] for part in bins])
        return HistogramArray.from_bins(offsets, *np.hstack(bins), rows=rows, variable=variable)


def read_r(data: bytes, options: Options) -> pd.DataFrame:
    try:
        table = _choose(read_objects(data, options.encoding), options.select)
        layout = _layout(table)
        assert layout is not None
        columns, rows = layout(table)
        columns = [
            (name, cells.histograms(rows, name, options.inverted))
            if isinstance(cells, Breaks)
            else (name, cells)
            for name, cells in columns
        ]
        frame = assemble(columns, rows, options.inverted)
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"the R object is not laid out as its class says: {error}") from error
    return as_symbolic(frame, inverted=options.inverted, decimal=options.decimal)


def _layout(item: RObject) -> Layout | None:
    slots = item.attributes
    if item.is_a("data.frame"):
        return _data_frame
    if item.is_a("sym.data.table"):
        return _marked_table
    if "MidP" in slots and "LogR" in slots:
        return _midpoints
    if item.type == "S4" and "M" in slots:
        return _histogram_matrix
    shape = list(item.get("dim"))
    if item.type in ("REAL", "INT") and (len(shape) == 2 or shape[2:] == [2]):
        return _array
    return None


def _choose(objects: dict[str, RObject], select: str | None) -> RObject:
    tables = {name: item for name, item in objects.items() if _layout(item)}
    if not tables:
        raise ValueError("the file holds no data frame, symbolic table or array of bounds")
    if select is not None:
        if select not in tables:
            raise ValueError(f"select={select!r} is not among the file's tables: {list(tables)}")
        return tables[select]
    # A symbolic table often comes with the plain data that it summarises.
    symbolic = [t for t in tables.values() if t.type == "S4" or t.is_a("symbolic_tbl")]
    candidates = symbolic or list(tables.values())
    if len(candidates) > 1:
        raise ValueError(f"the file holds several tables: pass one of {list(tables)} as select=")
    return candidates[0]


def _labels(names: Any, count: int) -> pd.Index:
    return pd.Index(names) if len(names) else unnamed_rows(count)


def _variables(names: Any, count: int) -> list[str]:
    return list(names) or [f"V{number + 1}" for number in range(count)]


def _row_names(frame: RObject) -> pd.Index:
    names = frame.get("concept") if "concept" in frame.attributes else frame.get("row.names")
    # R stores automatic row names as (NA, -n).
    if isinstance(names, np.ndarray) and len(names) == 2 and np.isnan(names[0]):
        return unnamed_rows(abs(int(names[1])))
    return pd.Index(names)


def _data_frame(frame: RObject) -> tuple[Columns, pd.Index]:
    rows = _row_names(frame)
    columns = [
        (name, _column(column, rows, name))
        for name, column in zip(frame.get("names"), frame.values, strict=True)
    ]
    # Row names are often repeated as the first column.
    if len(columns) > 1 and frame.values[0].type == "STR" and frame.values[0].values == list(rows):
        del columns[0]
    return columns, rows


def _strings(column: RObject) -> list[str | None]:
    if column.is_a("factor"):
        levels = column.get("levels")
        return [levels[int(code) - 1] if code > 0 else None for code in column.values]
    return [cell if cell is None else str(cell) for cell in column.values]


def _column(column: RObject, rows: pd.Index, name: str) -> Any:
    cells = column.values
    if len(cells) != len(rows) or column.is_a("data.frame"):
        raise ValueError(f"variable {name!r} is a matrix or a table, not a column")
    if column.type == "STR" or column.is_a("factor"):
        return text_column(_strings(column))
    if column.type == "CPLX":
        return Bounds(cells.real, cells.imag)
    if column.is_a("Date", "POSIXct"):
        return pd.to_datetime(cells, unit="D" if column.is_a("Date") else "s")
    if column.type == "LGL":
        return pd.array(cells, dtype="boolean")
    if column.type != "VEC":
        return cells
    if column.is_a("symbolic_histogram"):
        return Breaks([_elements(cell, "breaks", "props") for cell in cells])
    if column.is_a("symbolic_modal"):
        pairs = [_elements(cell, "var", "prop") for cell in cells]
        shares = [dict(zip(*pair, strict=True)) for pair in pairs]
        return ModalArray.from_shares(*tabulate(shares), rows=rows, variable=name)
    if column.is_a("symbolic_set"):
        sets = [{member: 1.0 for member in _strings(cell) if member is not None} for cell in cells]
        return set_column(*tabulate(sets), rows, name)
    raise ValueError(f"variable {name!r} is a list of something other than symbolic values")


def _elements(cell: RObject, first: str, second: str) -> tuple[Any, Any]:
    """Return the values of two parts of a list cell; a NULL or NA cell has none."""
    if cell.type != "VEC":
        return [], []
    part = cell[first]
    return _strings(part) if part.is_a("factor") else part.values, cell[second].values


def _marked_table(table: RObject) -> tuple[Columns, pd.Index]:
    """RSDA before version 3 keeps its CSV file's columns, markers and all."""
    frame = table["meta"]
    rows = _row_names(frame)
    cells = [
        np.array(_strings(column), object) if column.is_a("factor") else np.asarray(column.values)
        for column in frame.values
    ]
    return rsda_columns(frame.get("names"), cells, rows), rows


def _midpoints(table: RObject) -> tuple[Columns, pd.Index]:
    """MAINT.Data's IData: midpoints, and the logarithms of the widths."""
    middles, logs = table["MidP"].values, table["LogR"].values
    columns = []
    for name, middle, log in zip(table.get("VarNames"), middles, logs, strict=True):
        radius = np.exp(log.values) / 2
        columns.append((name, Bounds(middle.values - radius, middle.values + radius)))
    return columns, _labels(table.get("ObsNames"), len(middles[0].values))


def _axes(array: RObject) -> tuple[pd.Index, list[str]]:
    shape = array.get("dim")
    names = [axis.values for axis in array.get("dimnames")] or [[], []]
    return _labels(names[0], shape[0]), _variables(names[1], shape[1])


def _histogram_matrix(table: RObject) -> tuple[Columns, pd.Index]:
    """HistDAWass's MatH: cells column by column, each with breaks and cumulative shares."""
    rows, variables = _axes(table["M"])
    cells = [(cell.get("x"), np.diff(cell.get("p"))) for cell in table["M"].values]
    size = len(rows)
    return [
        (name, Breaks(cells[k * size : (k + 1) * size])) for k, name in enumerate(variables)
    ], rows


def _array(array: RObject) -> tuple[Columns, pd.Index]:
    """Rows x variables x (lower, upper), or a plain matrix."""
    rows, variables = _axes(array)
    values = array.values.astype(np.float64).reshape(array.get("dim"), order="F")
    return [
        (name, Bounds(*values[:, k].T) if values.ndim == 3 else values[:, k])
        for k, name in enumerate(variables)
    ], rows
