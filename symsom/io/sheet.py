"""Make a table of delimited text: row names, numbers, text and symbolic cells."""

import re
from typing import Any

import numpy as np
import pandas as pd

from symsom.table._cells import cell_error
from symsom.table.bounds import Bounds, Columns, Inverted, assemble
from symsom.table.notation import find_symbolic, is_bare_intervals, sample
from symsom.table.numerals import is_number, to_numbers
from symsom.table.pairing import find_pairs
from symsom.table.symbolic import conversions

from .columns import text_column, unnamed_rows
from .delimited import Grid, read_grid
from .header import CLASS_NAMES, FIRST_COLUMN_ROW_NAMES, ROW_NAME_SUFFIX, ROW_NAMES
from .long_form import from_long_form, long_form_key
from .options import Options
from .rsda import marker, rsda_columns
from .source import Source
from .text import BOOLEANS, restore, restore_all, tidy

_UNNAMED = frozenset({"", "unnamed: 0"})
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_CODE = re.compile(r"0\d+")  # 00060 is an identifier, not a quantity
_INTEGER = r"(?:0|-?[1-9][0-9]{0,17})"


def read_sheet(source: Source, options: Options) -> pd.DataFrame:
    """Read UTF-8 text in any of the delimited layouts."""
    wanted = frozenset(name.casefold() for name in options.text)
    grid = read_grid(source, options, ROW_NAMES | CLASS_NAMES | wanted)
    names, columns = _used_columns(grid)
    if unknown := wanted - {name.casefold() for name in names}:
        raise ValueError(f"text={sorted(unknown)} names no column of the file")
    key = long_form_key(names)
    position = _row_name_position(names, columns, wanted, key)
    if position is None:
        rows = unnamed_rows(len(columns[0]))
    else:
        rows = _row_names(columns.pop(position), names.pop(position))
    if any(map(marker, names)):
        variables = rsda_columns(names, columns, rows, options.decimal, grid.usual)
        return assemble(variables, rows, options.inverted)

    columns = _typed(names, columns, rows, grid, options)
    if _ends_with_totals(columns, rows):
        columns, rows = [column[:-1] for column in columns], rows[:-1]
    if grid.names is None:
        names = _headerless_names(columns)
    if key is not None:
        lines = _finished(list(zip(names, columns, strict=True)), rows, options.inverted)
        if (histograms := from_long_form(lines)) is not None:
            return histograms
    changed = conversions(names, columns, rows, options.decimal, copy=False)
    kept = [changed.get(k, column) for k, column in enumerate(zip(names, columns, strict=True))]
    return _finished([column for column in kept if column], rows, options.inverted)


def _used_columns(grid: Grid) -> tuple[list[str], list[Any]]:
    """Return the names and the columns, less those that have neither name nor values."""
    titles = grid.names or [f"V{k + 1}" for k in range(len(grid.columns))]
    used = [k for k, title in enumerate(titles) if title.strip() or pd.notna(grid.columns[k]).any()]
    if unnamed := [k for k in used[1:] if not titles[k].strip()]:
        raise ValueError(
            f"column {unnamed[0] + 1} has no name. Name it, or pass the header's line as header="
        )
    # A protected name is restored last, so that it has no special meaning until then.
    names = [titles[k] if titles[k].startswith("'") else tidy(titles[k]) for k in used]
    return names, [grid.columns[k] for k in used]


def _row_name_position(
    names: list[str], columns: list[Any], wanted: frozenset[str], key: int | None
) -> int | None:
    titles = [name.casefold() for name in names]
    if len(names) < 2 or marker(names[0]):
        return None
    if any(map(marker, names)) or titles[0].endswith(ROW_NAME_SUFFIX):
        return 0
    if titles[0] in ROW_NAMES | _UNNAMED:
        return 0
    for position, title in enumerate(titles):
        if title in ROW_NAMES:
            return position
    if key is not None:
        return key
    if titles[0] in CLASS_NAMES | wanted or any(
        0 in pair[1:3] for pair in find_pairs(tuple(names))
    ):
        return None
    texts = sample(columns[0])
    is_text = not (
        _mostly_numbers(texts) or find_symbolic({0: texts}, None) or {*texts} <= BOOLEANS
    )
    if not (is_text or titles[0] in FIRST_COLUMN_ROW_NAMES):
        return None
    cells = pd.Index(columns[0])
    return 0 if cells.is_unique and not cells.hasnans else None


def _row_names(cells: Any, title: str) -> pd.Index:
    name = None if title.casefold() in _UNNAMED else restore(title.removesuffix(ROW_NAME_SUFFIX))
    if pd.isna(cells[0]) and pd.isna(cells).all():
        return unnamed_rows(len(cells))
    if cells.dtype.kind == "O":
        whole = (
            re.fullmatch(_INTEGER, str(cells[0]))
            and pd.Series(cells).str.fullmatch(_INTEGER, na=False).all()
        )
        cells = np.asarray(cells).astype(np.int64) if whole else restore_all(cells)
    elif cells.dtype.kind == "f" and _is_whole(cells):
        cells = cells.astype(np.int64)  # blank rows had made the column float
    return pd.Index(cells, copy=False, name=name)


def _is_whole(numbers: np.ndarray) -> bool:
    return bool((np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all())


def _mostly_numbers(texts: list[str]) -> bool:
    return 2 * sum(map(is_number, texts)) > len(texts) and not any(map(_CODE.fullmatch, texts))


def _typed(
    names: list[str], columns: list[Any], rows: pd.Index, grid: Grid, options: Options
) -> list[Any]:
    """Convert the text columns that hold numbers, however those are spelled."""
    keep = CLASS_NAMES | {name.casefold() for name in options.text}
    samples = {
        k: sample(column, len(columns))
        for k, column in enumerate(columns)
        if column.dtype.kind == "O" and names[k].casefold() not in keep
    }
    symbolic = set(find_symbolic(samples, options.decimal))
    numeric = [k for k, texts in samples.items() if k not in symbolic and _mostly_numbers(texts)]
    bounds = {k for pair in find_pairs(tuple(names)) for k in (pair.lower, pair.upper)}

    commas = [k for k in numeric if any("," in text for text in samples[k])]
    if (
        commas
        and options.decimal is None
        and grid.delimiter != ";"
        and all(k not in bounds and is_bare_intervals(samples[k]) for k in commas)
    ):
        raise ValueError(
            f"variable {names[commas[0]]!r}: {samples[commas[0]][0]!r} may be a number or an "
            'interval. Pass decimal="," if commas are decimal marks, else decimal="."'
        )

    def numbers(k: int) -> Any:
        def refuse(row: int, problem: str) -> ValueError:
            if k not in bounds and problem.endswith("not a number"):
                problem += f". If the column is text, pass text={[names[k]]}"
            return cell_error(row, rows, names[k], problem)

        return to_numbers(columns[k], refuse, options.decimal, grid.usual)

    converted = {k: numbers(k) for k in numeric}
    return [converted.get(k, column) for k, column in enumerate(columns)]


def _ends_with_totals(columns: list[Any], rows: pd.Index) -> bool:
    """Tell whether the last row is called Total and holds nothing but its columns' sums."""
    filled = [column for column in columns if not pd.isna(column[-1])]
    numbers = [column for column in filled if column.dtype.kind in "iuf"]
    words = [column[-1] for column in filled if column.dtype.kind == "O"] or [rows[-1]]
    return (
        len(rows) > 2
        and len(numbers) > 0
        and all(_TOTAL.fullmatch(str(word).strip()) for word in words)
        and all(np.isclose(column[-1], np.nansum(column[:-1]), rtol=1e-3) for column in numbers)
    )


def _headerless_names(columns: list[Any]) -> list[str]:
    """Name the columns of a file without a header, if its values show what they are.

    Neighbours are bounds if they are in order in every row although their ranges overlap.
    """
    names = [f"V{k + 1}" for k in range(len(columns))]
    numeric = [k for k, column in enumerate(columns) if column.dtype.kind in "iuf"]
    for number, (left, right) in enumerate(zip(numeric[::2], numeric[1::2], strict=False), 1):
        lower, upper = columns[left], columns[right]
        if (lower > upper).any() or not np.fmax.reduce(lower) >= np.fmin.reduce(upper):
            raise ValueError(
                "the file seems to have no header. Pass its column names, as in "
                'names=["x_min", "x_max"], or else its header= line or its delimiter='
            )
        names[left], names[right] = f"X{number}_lower", f"X{number}_upper"
    if len(numeric) % 2 and _is_whole(columns[numeric[-1]]):
        names[numeric[-1]] = "class"
    return names


def _finished(columns: Columns, rows: pd.Index, inverted: Inverted) -> pd.DataFrame:
    finished = [(restore(str(name)), _finished_column(str(name), cells)) for name, cells in columns]
    return assemble(finished, rows, inverted)


def _finished_column(name: str, cells: Any) -> Any:
    if isinstance(cells, Bounds):
        return cells
    if name.casefold() in CLASS_NAMES and cells.dtype.kind in "iuf":
        return text_column(pd.Series(cells).astype(np.int64).astype(str))
    if not pd.api.types.is_string_dtype(cells.dtype):
        return cells
    column = pd.Series(cells, copy=False)
    if (texts := sample(column.array)) and {*texts} <= BOOLEANS and {*column.dropna()} <= BOOLEANS:
        return (column.str.lower() == "true").astype("boolean").mask(column.isna())
    return restore_all(column.array)
