"""Make a table of the columns of a delimited file or a worksheet."""

import re
from typing import Any

import numpy as np
import pandas as pd

from symsom.table._cells import cell_error
from symsom.table.bounds import Bounds
from symsom.table.notation import RANGE, find_symbolic, is_bare_intervals, sample
from symsom.table.numerals import MISSING, Numerals, is_number, plain
from symsom.table.pairing import find_pairs
from symsom.table.symbolic import conversions, merge

from . import roles
from .columns import RawTable, text_column, unnamed_rows
from .long_form import from_long_form, long_form_keys
from .options import Options
from .roles import CLASS_NAMES, ROW_NAME_SUFFIX, UNNAMED, is_identifier, is_whole
from .rsda import rsda_columns
from .text import BOOLEANS, TOTAL, marker, restore, restore_all, tidy

_INTEGER = r"(?:0|-?[1-9][0-9]{0,17})"


def read_sheet(
    header: list[str] | None, columns: list[Any], options: Options, numerals: Numerals
) -> RawTable:
    """Read columns of numbers, dates or raw text. A worksheet's may mix numbers with text."""
    if not len(columns[0]):
        raise ValueError("the file has no values below its header")
    titles = header or [f"V{k + 1}" for k in range(len(columns))]
    used = [k for k, title in enumerate(titles) if title.strip() or pd.notna(columns[k]).any()]
    if unnamed := [k + 1 for k in used[1:] if not titles[k].strip()]:
        raise ValueError(f"column {unnamed[0]} has no name. Name it, or pass the header= line")
    # A protected name is restored last, so that it has no special meaning until then.
    names = [titles[k] if titles[k].startswith("'") else tidy(titles[k]) for k in used]
    columns = [columns[k] for k in used]
    wanted = {name.casefold() for name in options.text}
    if unknown := wanted - {name.casefold() for name in names}:
        raise ValueError(f"text={sorted(unknown)} names no column of the file")

    keys = long_form_keys(names)
    if (
        len(keys) > 1
        and names[0].casefold() in roles.FIRST_COLUMN_ROW_NAMES
        and roles.is_distinct_whole(columns[0])
    ):
        names, columns, keys = names[1:], columns[1:], [k - 1 for k in keys[1:]]  # line numbers
    positions = roles.row_name_positions(names, columns[0], wanted, keys)
    labels = [(names.pop(k), columns.pop(k)) for k in reversed(positions)][::-1]
    rows = _row_names(labels, wanted, len(columns[0]))
    if any(map(marker, names)):
        return rsda_columns(names, columns, rows, numerals), rows

    columns = _with_numbers(names, columns, rows, options, numerals)
    if _ends_with_totals([cells for _, cells in labels], columns, options):
        columns, rows = [cells[:-1] for cells in columns], rows[:-1]
    if header is None:
        names = _headerless_names(columns)
    text = {k for k, name in enumerate(names) if name.casefold() in wanted}
    for k, (name, cells) in enumerate(zip(names, columns, strict=True)):
        is_class = name.casefold() in CLASS_NAMES
        if cells.dtype.kind != "O" and (is_class or k in text or is_identifier(name, cells)):
            columns[k] = _as_text(cells)
        elif is_class and all(map(RANGE.fullmatch, sample(cells))):
            text.add(k)
    named = list(zip(names, columns, strict=True))
    if keys and (histograms := from_long_form(_finished(named), rows, numerals)):
        return histograms
    return _finished(merge(named, conversions(named, rows, options, numerals, text)), wanted), rows


def _as_text(cells: Any) -> Any:
    """Spell a typed column, such as a worksheet's, as the sheet shows it."""
    if pd.api.types.infer_dtype(cells) == "string":
        return cells
    codes, distinct = pd.factorize(cells)
    texts = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in distinct]
    return text_column([*texts, None]).take(codes)


def _row_names(labels: list[tuple[str, Any]], wanted: set[str], count: int) -> pd.Index:
    levels = []
    for title, cells in labels:
        if pd.isna(cells[0]) and pd.isna(cells).all():
            continue
        if cells.dtype.kind == "O":
            cells = _as_text(cells)
            is_integer = title.casefold() not in wanted and re.fullmatch(_INTEGER, str(cells[0]))
            if is_integer and pd.Series(cells).str.fullmatch(_INTEGER, na=False).all():
                cells = np.asarray(cells).astype(np.int64)
            else:
                cells = restore_all(cells)
        elif cells.dtype.kind == "f" and is_whole(cells) and not np.isnan(cells).any():
            cells = cells.astype(np.int64)  # blank rows had made the column float
        title = title.removesuffix(ROW_NAME_SUFFIX)
        name = None if title.casefold() in UNNAMED else restore(title)
        levels.append(pd.Index(cells, copy=False, name=name))
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels)
    return levels[0] if levels else unnamed_rows(count)


def _with_numbers(
    names: list[str], columns: list[Any], rows: pd.Index, options: Options, numerals: Numerals
) -> list[Any]:
    """Convert the text columns that hold numbers, however those are spelled."""
    keep = CLASS_NAMES | {name.casefold() for name in options.text}
    samples = {
        k: sample(cells, len(columns))
        for k, cells in enumerate(columns)
        if cells.dtype.kind == "O" and names[k].casefold() not in keep
    }
    symbolic = set(find_symbolic(samples, options.decimal))
    numeric = [
        k
        for k, texts in samples.items()
        if k not in symbolic
        and (
            2 * sum(map(is_number, texts)) > len(texts) or (not texts and pd.isna(columns[k]).all())
        )
        and not roles.is_code(columns[k])
    ]
    bounds = {k for pair in find_pairs(names) for k in pair[1:3]} if numeric else ()
    commas = [k for k in numeric if any("," in text for text in samples[k])]
    if (
        commas
        and options.decimal is None
        and options.delimiter != ";"
        and all(k not in bounds and is_bare_intervals(samples[k]) for k in commas)
    ):
        raise ValueError(
            f"variable {names[commas[0]]!r}: {samples[commas[0]][0]!r} may be a number or an "
            'interval. Pass decimal="," if commas are decimal marks, else decimal="."'
        )

    def numbers(k: int) -> np.ndarray:
        def refuse(row: int, problem: str) -> ValueError:
            if k not in bounds and problem.endswith("not a number"):
                problem += f". If the column is text, pass text={[names[k]]}"
            return cell_error(row, rows, names[k], problem)

        return numerals.convert(columns[k], refuse)

    converted = {k: numbers(k) for k in numeric}
    return [converted.get(k, cells) for k, cells in enumerate(columns)]


def _ends_with_totals(labels: list[Any], columns: list[Any], options: Options) -> bool:
    """Tell whether the last row is called Total and holds nothing but sums, and say so."""
    words = [c[-1] for c in labels + columns if c.dtype.kind == "O" and not pd.isna(c[-1])]
    if len(columns[0]) < 3 or not (words and TOTAL.fullmatch(plain(words[0]))):
        return False
    numbers = [c for c in columns if c.dtype.kind in "iuf" and not np.isnan(c[-1])]
    sums = all(TOTAL.fullmatch(plain(word)) for word in words) and all(
        np.isclose(cells[-1], np.nansum(cells[:-1]), 1e-3) for cells in numbers
    )
    fate = "holds its columns' sums, and is left out" if sums else "is kept"
    options.warnings.append(f"the last row, {words[0]!r}, {fate}. If it is data, write '{words[0]}")
    return sums


def _headerless_names(columns: list[Any]) -> list[str]:
    """Name the columns of a file without a header, if its values show what they are.

    Neighbours are bounds if they are in order in every row although their ranges overlap. But a
    first row that rises all along may be a header of years or the like.
    """
    names = [f"V{k + 1}" for k in range(len(columns))]
    numeric = [k for k, cells in enumerate(columns) if cells.dtype.kind in "iuf"]
    rises = len(numeric) > 1 and (np.diff([columns[k][0] for k in numeric]) > 0).all()
    for number, (left, right) in enumerate(zip(numeric[::2], numeric[1::2], strict=False), 1):
        lower, upper = columns[left], columns[right]
        if rises or (lower > upper).any() or not np.fmax.reduce(lower) >= np.fmin.reduce(upper):
            break
        names[left], names[right] = f"X{number}_lower", f"X{number}_upper"
    else:
        if len(numeric) % 2 and is_whole(columns[numeric[-1]]):
            names[numeric[-1]] = "class"
        if len(numeric) != 1:
            return names
    raise ValueError(
        "the first line may be data or a header. Pass column names, as in "
        'names=["x_min", "x_max"], or else the header= line or the delimiter='
    )


def _finished(columns: Any, wanted: set[str] | None = None) -> list[tuple[str, Any]]:
    """Remove the protection from names and text, and turn True and False into flags."""

    def finish(name: str, cells: Any) -> Any:
        if isinstance(cells, Bounds) or not pd.api.types.is_string_dtype(cells.dtype):
            return cells
        column = pd.Series(_as_text(cells), copy=False)
        texts = set() if name.casefold() in (wanted or ()) else {*sample(column.values, 100)}
        if texts and texts <= BOOLEANS and {*column.dropna()} <= BOOLEANS | MISSING:
            flags = column.str.lower().map({"true": True, "false": False})
            return flags.astype("boolean").array
        return restore_all(column.values)

    return [(restore(name), finish(name, cells)) for name, cells in columns]
