"""Split delimited text into a header and columns."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from symsom.table.numerals import EXACT_FLOATS, MISSING, ambiguous_mark, find_decimal, plain

from .header import find_header
from .options import Options
from .text import BOOLEANS

_HEAD_ROWS = 200
_DELIMITERS = "\t;|, "
_PLAIN_NUMBER = {
    mark: re.compile(rf"[+-]?(?!0\d)(?=[{mark}]?\d)\d*+[{mark}]?\d*+(?:e[+-]?\d+)?", re.I | re.A)
    for mark in ".,"
}
_QUOTED_OR_BRACKETED = re.compile(r'"[^"]*"|(\[[^][")\n]*[])]|\{[^{}"\n]*\})')
csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # a histogram can be a long cell


class Grid(NamedTuple):
    """The columns of a file: arrays of numbers where that is plain, and of raw text otherwise."""

    names: list[str] | None
    columns: list[np.ndarray]
    delimiter: str
    usual: str | None  # the decimal mark that the first rows show


class _Record(NamedTuple):
    line: int
    start: int  # in bytes
    cells: list[str]


def read_grid(data: bytes, options: Options, keep_text: frozenset[str]) -> Grid:
    """Split UTF-8 text. Columns whose case-folded name is in `keep_text` are not converted."""
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    start = data[: 2**20].decode(errors="ignore")
    delimiter = options.delimiter or _sniff(start)
    if any(delimiter in cell for cell in _QUOTED_OR_BRACKETED.findall(start[: 2**16])):
        quoted = _QUOTED_OR_BRACKETED.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], data.decode())
        data = quoted.encode() if delimiter in ", " else data
    records = (r for r in _records(data, delimiter) if r.line >= (options.header or 1))
    head = list(islice(records, _HEAD_ROWS))
    if not head:
        raise ValueError("the file is empty")
    first, names = find_header([record.cells for record in head], options)
    head = head[first:]
    if not head:
        raise ValueError("the file has no rows below its header")
    width = len(names or head[0].cells)
    _check_widths(iter(head), width)
    size = max(width, *(len(record.cells) for record in head))
    samples = [
        [text for r in head if k < len(r.cells) and (text := plain(r.cells[k])) not in MISSING]
        for k in range(width)
    ]
    titles = [name.strip().casefold() for name in names or [""] * width]
    free = [k for k in range(width) if titles[k] not in keep_text]
    usual = options.decimal or _usual_mark([t for k in free for t in samples[k]], delimiter)
    mark = "," if usual == "," != delimiter else "."
    number = _PLAIN_NUMBER[mark if usual in (None, mark) else ","].fullmatch
    numeric = {k for k in free if all(map(number, samples[k])) or set(samples[k]) <= BOOLEANS}
    if usual == "," == delimiter:
        numeric = set()

    def parse() -> pd.DataFrame:
        stream = io.BytesIO(data)
        stream.seek(head[0].start)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                stream,
                sep=r"\s+" if delimiter == " " else delimiter,
                names=range(size),
                dtype={k: object for k in range(size) if k not in numeric},
                na_values={k: MISSING if k in numeric else [""] for k in range(size)},
                keep_default_na=False,
                skipinitialspace=True,
                decimal=mark,
                **EXACT_FLOATS,
            )

    try:
        frame = parse()
        if strays := {k for k in numeric if frame[k].dtype.kind not in "biuf"}:
            numeric -= strays
            frame = parse()
    except pd.errors.ParserError as error:
        _check_widths(_records(data, delimiter, head[0]), width)
        problem = "a quotation mark is not closed" if "EOF" in str(error) else str(error).strip()
        raise ValueError(problem) from None
    # pandas pads a short line in silence. Counting delimiters is a quick way to rule those out.
    if frame[width - 1].isna().any() or size > width:
        fields = data.count(delimiter.encode(), head[0].start)
        if size > width or fields != len(frame) * (size - 1) or b'"' in data:
            _check_widths(_records(data, delimiter, head[0]), width)
    columns = _without_blank_rows([frame[k].to_numpy() for k in range(width)])
    return Grid(names, columns, delimiter, usual)


def _sniff(text: str) -> str:
    # Quoted text and titles say nothing of the delimiter: judge by the lines richest in numbers.
    lines = re.sub(" +", " ", _QUOTED_OR_BRACKETED.sub("0", text).replace("'", "")).splitlines()
    lines = [line.strip(' "') for line in lines[:_HEAD_ROWS] if line.strip(_DELIMITERS)]
    lines.sort(key=lambda line: len(re.findall(r"\d[\d.]*", line)), reverse=True)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    with suppress(csv.Error):
        sample = "\n".join(lines[: min(5, (len(lines) + 1) // 2)]).replace('"', "")
        return sniffer.sniff(sample, _DELIMITERS).delimiter
    return ","


def _records(data: bytes, delimiter: str, first: _Record | None = None) -> Iterator[_Record]:
    """Yield the records that are not blank, from the start or from `first` on."""
    line, offset = (first.line, first.start) if first else (1, 0)
    stream = io.BytesIO(data)
    stream.seek(offset)

    def lines() -> Iterator[str]:
        nonlocal line, offset
        for text in io.TextIOWrapper(stream, encoding="utf-8", newline=""):
            line, offset = line + 1, offset + len(text.encode())
            yield text.strip().replace("\t", " ") if delimiter == " " else text

    place = line, offset
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if any(map(str.strip, cells)):
                yield _Record(*place, cells)
            place = line, offset
    except csv.Error as error:
        raise ValueError(f"line {place[0]}: {error}") from None


def _check_widths(records: Iterator[_Record], width: int) -> None:
    for line, _, cells in records:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise ValueError(
                f"line {line} ({cells[0][:30]!r}...) has {len(cells)} fields where {width} are "
                "expected. Correct it, or pass the right delimiter= or header= line"
            )


def _usual_mark(texts: list[str], delimiter: str) -> str | None:
    mark = find_decimal(texts)
    # Semicolons come from places where 1.234 is often a thousand and more.
    if mark is None and delimiter == ";":
        dotted = [text for text in texts if "." in text and _PLAIN_NUMBER["."].fullmatch(text)]
        if dotted and find_decimal(dotted) is None:
            raise ValueError(ambiguous_mark(dotted[0]))
    return mark


def _without_blank_rows(columns: list[np.ndarray]) -> list[np.ndarray]:
    blank = np.arange(len(columns[0]))
    for column in sorted(columns, key=lambda column: column.dtype.kind == "O"):
        cells = column[blank]
        empty = pd.isna(cells)
        if column.dtype.kind == "O":
            empty |= np.array([str(cell).isspace() for cell in cells], dtype=bool)
        blank = blank[empty]
    return [np.delete(column, blank) for column in columns] if len(blank) else columns
