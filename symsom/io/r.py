"""Read the tables of R's packages for symbolic data from .rda, .RData and .rds files."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from symsom.table import HistogramArray
from symsom.table._cells import cell_error
from symsom.table.bounds import Bounds
from symsom.table.modal import from_entries
from symsom.table.numerals import Numerals
from symsom.table.pairing import find_pairs
from symsom.table.symbolic import conversions, merge

from .columns import RawTable, set_column, text_column, unnamed_rows
from .options import Options
from .r_objects import RObject, read_objects
from .rsda import rsda_columns
from .sodas import SodasVariable, sodas_table

_MAX_LIST_DEPTH = 3
_SODAS_TYPES = {"IC": "inter_cont", "C": "continue", "NM": "mult_nominal_modif"}


def read_r(data: bytes, options: Options) -> RawTable:
    numerals = Numerals(options.decimal)
    try:
        item, layout = _choose(read_objects(data, options.encoding), options.select)
        columns, rows = layout(item)
        columns = [
            (name, _histograms(cells, rows, name, options) if isinstance(cells, list) else cells)
            for name, cells in columns
        ]
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"the R object is not laid out as its class says: {error}") from error
    return merge(
        columns, numerals.settle(lambda: conversions(columns, rows, options, numerals))
    ), rows


def _histograms(cells: list, rows: pd.Index, variable: Any, options: Options) -> HistogramArray:
    """Check a list of each cell's breaks and shares."""
    bins = [np.empty((3, 0))]
    for row, (breaks, shares) in enumerate(cells):
        if len(shares) != max(len(breaks) - 1, 0):
            raise cell_error(row, rows, variable, "the breaks do not match the shares")
        if options.inverted == "raise" and (np.diff(breaks) < 0).any():
            problem = f"the breaks {breaks.tolist()} are inverted. Correct them, or pass "
            raise cell_error(row, rows, variable, problem + 'inverted="swap" to sort them')
        ordered, is_missing = np.sort(breaks), np.isnan(shares).all()
        bins.append(bins[0] if is_missing else np.array([ordered[:-1], ordered[1:], shares]))
    offsets = np.cumsum([part.shape[1] for part in bins])
    return HistogramArray.from_bins(offsets, *np.hstack(bins), rows=rows, variable=variable)


def _layout(item: RObject) -> Callable[[RObject], RawTable] | None:
    slots, shape = item.attributes, list(item.get("dim"))
    if item.is_a("data.frame"):
        return _data_frame
    if item.is_a("sym.data.table"):
        return _marked_table
    if item.is_a("symbolic"):
        return _sodas_lists
    if "MidP" in slots and "LogR" in slots:
        return _midpoints
    if item.type == "S4" and "M" in slots:
        return _histogram_matrix
    if item.type in ("REAL", "INT") and (len(shape) == 2 or (len(shape) == 3 and 2 in shape[1:])):
        return _array
    return None


def _tables(name: str, item: RObject, depth: int = 0) -> Iterator[tuple[str, RObject]]:
    """Yield an object if it is a table, or else the tables that it holds as a list."""
    if _layout(item):
        yield name, item
    elif item.type == "VEC" and depth < _MAX_LIST_DEPTH:
        keys = item.get("names") or [""] * len(item.values)
        for k, (key, part) in enumerate(zip(keys, item.values, strict=True), 1):
            yield from _tables(f"{name}${key or k}".lstrip("$"), part, depth + 1)


def _choose(objects: dict[str, RObject], select: str | None) -> tuple[RObject, Any]:
    tables = dict(table for name, item in objects.items() for table in _tables(name, item))
    if not tables:
        raise ValueError("the file holds no data frame, symbolic table or array of bounds")
    # A symbolic table often comes with the plain data that it summarises.
    symbolic = [
        n for n, t in tables.items() if t.type == "S4" or t.is_a("symbolic_tbl", "symbolic")
    ]
    within = [name for name in tables if select in (name, name.partition("$")[0])]
    if select is not None and not within:
        raise ValueError(f"select={select!r} is not among the file's tables: {list(tables)}")
    first, *others = within or symbolic or [name for name in objects if name in tables] or tables
    if others:
        raise ValueError(f"the file holds several tables: pass one of {list(tables)} as select=")
    return tables[first], _layout(tables[first])


def _labels(names: Any, count: int) -> pd.Index:
    return pd.Index(names) if len(names) else unnamed_rows(count)


def _row_names(frame: RObject) -> pd.Index:
    names = frame.get("concept") if "concept" in frame.attributes else frame.get("row.names")
    # R stores automatic row names as (NA, -n).
    if isinstance(names, np.ndarray) and len(names) == 2 and np.isnan(names[0]):
        return unnamed_rows(abs(int(names[1])))
    return pd.Index(names)


def _data_frame(frame: RObject) -> RawTable:
    rows = _row_names(frame)
    columns: list[tuple[str, Any]] = []
    for name, column in zip(frame.get("names"), frame.values, strict=True):
        if len(column.get("dim")) == 2 and _layout(column):  # as aggregate(..., range) makes
            parts = _array(column, numbered="")[0]
            columns += [(f"{name}.{part}" if parts[1:] else name, cells) for part, cells in parts]
        else:
            columns.append((name, _column(column, rows, name)))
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
        raise ValueError(f"variable {name!r} is a table, not a column")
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
        return [_elements(cell, "breaks", "props") for cell in cells]
    if column.is_a("symbolic_modal"):
        entries = [[*zip(*_elements(cell, "var", "prop"), strict=True)] for cell in cells]
    elif column.is_a("symbolic_set"):
        entries = [[(member, 1.0) for member in _strings(cell) if member] for cell in cells]
    else:
        raise ValueError(f"variable {name!r} is a list of something other than symbolic values")
    flat = [(row, *entry) for row, own in enumerate(entries) for entry in own]
    owners, labels, shares = np.array(flat, object).reshape(-1, 3).T
    modal = from_entries(owners, labels, shares.astype(float), rows, name)
    return set_column(modal) if column.is_a("symbolic_set") else modal


def _elements(cell: RObject, first: str, second: str) -> tuple[Any, Any]:
    """Return the values of two parts of a list cell; a NULL or NA cell has none."""
    if cell.type != "VEC":
        return [], []
    part = cell[first]
    return _strings(part) if part.is_a("factor") else part.values, cell[second].values


def _marked_table(table: RObject) -> RawTable:
    """RSDA before version 3 keeps its CSV file's columns, markers and all."""
    frame = table["meta"]
    rows = _row_names(frame)
    cells = [
        np.array(_strings(column), object) if column.is_a("factor") else np.asarray(column.values)
        for column in frame.values
    ]
    return rsda_columns(frame.get("names"), cells, rows, Numerals(".")), rows


def _midpoints(table: RObject) -> RawTable:
    """MAINT.Data's IData: midpoints, and the logarithms of the widths."""
    middles, logs = table["MidP"].values, table["LogR"].values
    columns = []
    for name, middle, log in zip(table.get("VarNames"), middles, logs, strict=True):
        radius = np.exp(log.values) / 2
        columns.append((name, Bounds(middle.values - radius, middle.values + radius)))
    return columns, _labels(table.get("ObsNames"), len(middles[0].values))


def _sodas_lists(table: RObject) -> RawTable:
    """symbolicDA's class, which keeps the parts of a SODAS file."""

    def records(part: str, *fields: str) -> list[tuple]:
        frame = table[part]
        return (
            [*zip(*(_strings(frame[f]) for f in fields), strict=True)] if frame.get("names") else []
        )

    individuals = [label for (label,) in records("individuals", "label")]
    described = records("variables", "label", "type", "details")
    matrix: list[list] = [[[] for _ in described] for _ in individuals]
    for part, weight in ("indivN", []), ("indivNM", ["frequency"]):
        for row, k, code, *share in records(part, "indiv", "variable", "value", *weight):
            matrix[int(float(row)) - 1][int(float(k)) - 1].append((code, [*share, "1"][0]))
    variables = []
    for k, (label, kind, details) in enumerate(described):
        listed = records("detailsListNom" + "Modif" * (kind == "NM"), "details_no", "label")
        categories = [category for owner, category in listed if owner == details]
        variables.append(SodasVariable(label, _SODAS_TYPES.get(kind, "nominal"), categories))
        if kind in ("IC", "C"):
            for row, ends in zip(matrix, _numbers(table[f"indiv{kind}"])[:, k], strict=True):
                row[k] = tuple(map(str, ends)) if kind == "IC" else str(ends[0])
    return sodas_table(individuals, variables, matrix)


def _numbers(array: RObject) -> np.ndarray:
    return array.values.astype(np.float64).reshape(array.get("dim"), order="F")


def _axes(array: RObject, axis: int = 1, numbered: str = "V") -> tuple[pd.Index, list[str]]:
    shape, names = array.get("dim"), [part.values for part in array.get("dimnames")] or [[]] * 3
    variables = list(names[axis]) or [f"{numbered}{k + 1}" for k in range(shape[axis])]
    return _labels(names[0], shape[0]), variables


def _histogram_matrix(table: RObject) -> RawTable:
    """HistDAWass's MatH: cells column by column, each with breaks and cumulative shares."""
    rows, variables = _axes(table["M"])
    cells = [(cell.get("x"), np.diff(cell.get("p"))) for cell in table["M"].values]
    size = len(rows)
    return [(name, cells[k * size : (k + 1) * size]) for k, name in enumerate(variables)], rows


def _array(array: RObject, numbered: str = "V") -> RawTable:
    """A matrix, or rows x variables x (lower, upper) with the last two axes in either order."""
    values, axis = _numbers(array), 1
    if values.shape[1:] == (2, 2):  # only the names or the order of the numbers can tell
        named = [pair for pair in find_pairs(_axes(array)[1]) if pair.variable == "interval"]
        disordered = [(np.diff(values, axis=k) < 0).sum() for k in (1, 2)]
        axis = 2 if named or disordered[0] < disordered[1] else 1
    elif values.ndim == 3 and values.shape[2] != 2:
        axis = 2
    rows, variables = _axes(array, axis, numbered)
    parts = np.moveaxis(values, axis, 0)
    cells = [Bounds(*part.T) if part.ndim == 2 else part for part in parts]
    return list(zip(variables, cells, strict=True)), rows
