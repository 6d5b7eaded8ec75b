"""Split delimited text into a header and columns."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symsom.table._pandas import column_arrays
from symsom.table.notation import is_bare_intervals
from symsom.table.numerals import EXACT_FLOATS, MISSING, Numerals, is_number, plain

from . import scans
from .columns import RawTable
from .header import find_header
from .options import Options
from .roles import CLASS_NAMES, ROW_NAMES
from .sheet import read_sheet
from .source import Source, open_source, read
from .text import BOOLEANS, leading_zero_count, marker

# The first rows show the header, and suggest which columns pandas can convert.
_HEAD_ROWS, _HEAD_CELLS = 100, 2000
_WIDE = 200  # columns
_DELIMITERS = "\t;|, "
_PLAIN_NUMBER = {
    mark: re.compile(rf"[+-]?(?!0\d)(?=[{mark}]?\d)\d*+[{mark}]?\d*+(?:e[+-]?\d+)?", re.I | re.A)
    for mark in ".,"
}
_QUOTED_OR_BRACKETED = re.compile(r'"[^"]*"|(\[[-+\d.eE ,;:]++[])])')


class _Record(NamedTuple):
    line: int
    start: int  # in bytes
    cells: list[str]


def read_delimited(source: Source, options: Options) -> RawTable:
    """Read UTF-8 text in any of the layouts of a sheet."""
    start = read(source, 2**18).decode(errors="ignore")
    if "\n" not in start and "\r" in start:
        source = read(source).replace(b"\r", b"\n")
    delimiter = options.delimiter or _sniff(start)
    if any(delimiter in cell for cell in _QUOTED_OR_BRACKETED.findall(start)):
        # Typed by hand, an interval often lacks the quotes that its delimiter calls for.
        text = read(source).decode()
        source = _QUOTED_OR_BRACKETED.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], text).encode()
    options = replace(options, delimiter=delimiter)
    records = (r for r in _records(source, delimiter) if r.line >= (options.header or 1))
    head = list(islice(records, 20))
    head += islice(records, min(_HEAD_ROWS, _HEAD_CELLS // len(head[-1].cells)) if head else 0)
    first, names = find_header([record.cells for record in head], options)
    head, width = head[first:], len(names or head[first].cells)
    _check_widths(head, width)

    kept = ROW_NAMES | CLASS_NAMES | {name.casefold() for name in options.text}
    samples = {
        k: [
            text
            for record in head[: _HEAD_CELLS // width + 3]
            if (text := plain(record.cells[k])) not in MISSING
        ]
        for k in range(width)
        if not names or names[k].strip().casefold() not in kept
    }
    numerals, is_rsda = Numerals(options.decimal), any(map(marker, names or ()))
    # Semicolons come from places where 1.234 is often a thousand and more. RSDA's are no sign.
    numerals.wary = delimiter == ";" and not is_rsda
    for texts in samples.values():
        if all(map(is_number, texts)) and (numerals.wary or not is_bare_intervals(texts)):
            numerals.note(texts)
    # With RSDA's markers, text is quoted and numbers are not: there "1974" is a name.
    quoted = is_rsda and re.match('"[^$]', start) and read(source, 1, head[0].start) == b'"'
    if quoted:
        samples.pop(0, None)

    def table() -> RawTable:
        columns = _columns(source, delimiter, head, width, samples, numerals.usual)
        if quoted:
            columns[0] = pd.Series(columns[0]).str.replace(r"^(-?\d+)$", r"'\1", regex=True).values
        return read_sheet(names, columns, options, numerals)

    return numerals.settle(table)


def _columns(
    source: Source,
    delimiter: str,
    head: list[_Record],
    width: int,
    samples: dict[int, list[str]],
    mark: str | None,
) -> list[Any]:
    """Return arrays of numbers where all of a column is plainly that, and of raw text otherwise."""
    mark = None if mark == delimiter else mark
    is_plain = _PLAIN_NUMBER[mark or "."].fullmatch
    numeric = {
        k for k, texts in samples.items() if all(map(is_plain, texts)) or {*texts} <= BOOLEANS
    }
    fields, start = range(max(len(record.cells) for record in head)), head[0].start
    # pandas studies each column's words anew, which for a wide file takes as long as reading it.
    gaps = MISSING if width < _WIDE else scans.occurring(MISSING, source, start)
    # pandas reads a path on several threads, but counts the lines to skip in its own way.
    by_path = isinstance(source, Path) and head[0].line == 2

    def parse(spaced: bool = True, **settings: Any) -> list[Any]:
        with open_source(source) as stream, warnings.catch_warnings(action="ignore"):
            stream.seek(start)
            frame = pd.read_csv(
                source if by_path else stream,
                skiprows=int(by_path),
                compression=None,
                sep=r"\s+" if delimiter == " " else delimiter,
                names=fields,
                keep_default_na=False,
                skipinitialspace=spaced,
                **settings,
            )
        return column_arrays(frame)

    def as_text(wanted: list[int]) -> dict[int, Any]:
        texts = parse(usecols=wanted, dtype=str, na_values=[""]) if wanted else []
        return dict(zip(sorted(set(wanted)), texts, strict=True))

    def as_expected(k: int, cells: Any) -> bool:
        if k in numeric:
            return cells.dtype.kind in ("biuf" if mark else "biu")
        return pd.api.types.infer_dtype(cells) == "string"

    # pandas is far quicker at inferring text than at being told, so it is told only where it errs.
    settings: dict[str, Any] = EXACT_FLOATS | {
        "dtype": {k: str for k in {*range(width)} - numeric if is_number(head[0].cells[k])},
        "na_values": {k: gaps if k in numeric else [""] for k in fields},
        "decimal": mark if mark and numeric else ".",
    }
    found = None
    if 2 * len(numeric) > width:  # looking for a space before each field costs numbers a third more
        with suppress(pd.errors.ParserError, OverflowError):
            found = parse(spaced=False, **settings)
    try:
        if not found or any(_may_be_spaced(cells) for cells in found):
            found = parse(**settings)
    except (pd.errors.ParserError, OverflowError) as error:
        if "EOF inside string" in str(error):
            raise ValueError("a quotation mark is not closed") from None
        _check_widths(_records(source, delimiter, head[0]), width)
        raise ValueError(f"the lines differ in length: {str(error).strip()}") from None
    # pandas pads a short line in silence. Counting delimiters is a quick way to rule those out.
    if any(pd.notna(cells).any() for cells in found[width:]) or (
        pd.isna(found[width - 1]).any()
        and scans.delimiter_count(source, delimiter, start) != len(found[0]) * (len(fields) - 1)
    ):
        _check_widths(_records(source, delimiter, head[0]), width)
    columns = dict(enumerate(found[:width]))
    columns |= as_text([k for k, cells in columns.items() if not as_expected(k, cells)])
    # Codes lose their leading zeros, and a late one is found only in the file's bytes.
    whole = [k for k in numeric if all(map(str.isdigit, samples[k]))]
    zeros = scans.leading_zero_count(source, delimiter, start) if whole else 0
    if zeros and zeros > sum(map(leading_zero_count, columns.values())):
        columns |= {k: cells for k, cells in as_text(whole).items() if leading_zero_count(cells)}

    first, *others = sorted(columns.values(), key=lambda cells: cells.dtype.kind == "O")
    blank = np.flatnonzero(pd.isna(first))
    for cells in others:
        blank = blank[pd.isna(cells[blank])] if len(blank) else blank
    for cells in as_text([0, width - 1] if len(blank) else []).values():
        blank = blank[pd.isna(cells[blank])]  # a line of NA is a row
    kept = np.delete(np.arange(len(first)), blank) if len(blank) else slice(None)
    return [cells[kept] for cells in columns.values()]


def _may_be_spaced(cells: Any) -> bool:
    return cells.dtype.kind == "O" and pd.Series(cells).astype(str).str.startswith(" ").any()


def _sniff(text: str) -> str:
    # Quoted text and titles say nothing of the delimiter: judge by the rest of the lower lines.
    masked = re.sub(r" +", " ", re.sub("['\"]", "", _QUOTED_OR_BRACKETED.sub("0", text)))
    lines = [line.strip(" ") for line in masked.splitlines() if line.strip(_DELIMITERS)]
    lines = lines[:_HEAD_ROWS]

    def reach(mark: str) -> int:  # unlike a decimal comma, a delimiter reaches up to the header
        return 0 if mark == " " else len(list(takewhile(lambda line: mark in line, lines[::-1])))

    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_DELIMITERS, key=reach, reverse=True)
    lower = lines[(len(lines) + 1) // 2 :][-5:] or lines
    for sample in (lower, lower[:1]):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(sample), _DELIMITERS).delimiter
    return ","


def _records(source: Source, delimiter: str, first: _Record | None = None) -> Iterator[_Record]:
    """Yield the records that are not blank, from the start or from `first` on."""
    line, offset = (first.line, first.start) if first else (1, 0)
    field = rf'"(?:[^"]++|"")*+"|[^"\r\n{re.escape(delimiter)}]++'

    def lines() -> Iterator[str]:
        nonlocal line, offset
        with io.TextIOWrapper(open_source(source), encoding="utf-8", newline="") as stream:
            stream.buffer.seek(offset)
            for raw in stream:
                line, offset = line + 1, offset + len(raw.encode())
                text = raw.removeprefix("\ufeff")
                if len(text) > csv.field_size_limit():  # raising it would affect the whole process
                    text = re.sub(field, lambda m: m[0] if len(m[0]) < 10**5 else "[0:0]", text)
                yield text.strip().replace("\t", " ") if delimiter == " " else text

    place = line, offset
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if any(map(str.strip, cells)):
                yield _Record(*place, cells)
            place = line, offset
    except csv.Error as error:
        raise ValueError(f"line {place[0]}: {error}") from None


def _check_widths(records: Iterable[_Record], width: int) -> None:
    for line, _, cells in records:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise ValueError(
                f"line {line} ({cells[0][:30]!r}...) has {len(cells)} fields where {width} are "
                "expected. Correct it, or pass the right delimiter= or header= line"
            )
