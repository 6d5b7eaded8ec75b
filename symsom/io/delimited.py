"""Split delimited text into a header and columns."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from symsom.table.numerals import EXACT_FLOATS, MISSING, ambiguous_mark, find_decimal, plain

from .header import find_header
from .options import Options
from .rsda import marker
from .text import BOOLEANS

_HEAD_ROWS = 200
_DELIMITERS = "\t;|, "
_PLAIN_NUMBER = {
    mark: re.compile(rf"[+-]?(?!0\d)(?=[{mark}]?\d)\d*+[{mark}]?\d*+(?:e[+-]?\d+)?", re.I | re.A)
    for mark in ".,"
}
_QUOTED_OR_BRACKETED = re.compile(r'"[^"]*"|(\[[-+\d.eE ]++[,;:][-+\d.eE ]++[])])')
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
    if any(delimiter in cell for cell in _QUOTED_OR_BRACKETED.findall(start)):
        # Typed by hand, an interval often lacks the quotes that its delimiter calls for.
        quoted = _QUOTED_OR_BRACKETED.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], data.decode())
        data = quoted.encode()
    names, head = _head(data, delimiter, options)
    width = len(names or head[0].cells)
    _check_widths(head, width)

    samples = {
        k: [text for record in head if (text := plain(record.cells[k])) not in MISSING]
        for k in range(width)
        if not names or names[k].strip().casefold() not in keep_text
    }
    # Semicolons come from places where 1.234 is often a thousand and more. RSDA's are no sign.
    wary = delimiter == ";" and not any(map(marker, names or ()))
    usual = options.decimal or _usual_mark([t for texts in samples.values() for t in texts], wary)
    mark = usual or "."
    numeric = {
        k
        for k, texts in samples.items()
        if mark != delimiter
        and (all(map(_PLAIN_NUMBER[mark].fullmatch, texts)) or set(texts) <= BOOLEANS)
    }
    frame = _parse(data, delimiter, head, width, numeric, mark)
    if strays := {k for k in numeric if frame[k].dtype.kind not in "biuf"}:
        frame = _parse(data, delimiter, head, width, numeric - strays, mark)
    # pandas pads a short line in silence. Counting delimiters is a quick way to rule those out.
    if frame.iloc[:, width:].notna().any(axis=None) or (
        frame[width - 1].isna().any()
        and _delimiter_count(data[head[0].start :], delimiter) != frame.size - len(frame)
    ):
        _check_widths(_records(data, delimiter, head[0]), width)
    columns = _without_blank_rows([frame[k].to_numpy() for k in range(width)])
    if not len(columns[0]):
        raise ValueError("the file has no values below its header")
    return Grid(names, columns, delimiter, usual)


def _head(data: bytes, delimiter: str, options: Options) -> tuple[list[str] | None, list[_Record]]:
    """Return the column names and the first records below them."""
    records = (r for r in _records(data, delimiter) if r.line >= (options.header or 1))
    head = list(islice(records, _HEAD_ROWS))
    if not head:
        raise ValueError("the file is empty")
    first, names = find_header([record.cells for record in head], options)
    if first == len(head):
        raise ValueError("the file has no rows below its header")
    return names, head[first:]


def _parse(
    data: bytes, delimiter: str, head: list[_Record], width: int, numeric: set[int], mark: str
) -> pd.DataFrame:
    fields = range(max(len(record.cells) for record in head))
    stream = io.BytesIO(data)
    stream.seek(head[0].start)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                stream,
                sep=r"\s+" if delimiter == " " else delimiter,
                names=fields,
                dtype={k: object for k in fields if k not in numeric},
                na_values={k: MISSING if k in numeric else [""] for k in fields},
                keep_default_na=False,
                skipinitialspace=True,
                decimal=mark if numeric else ".",
                **EXACT_FLOATS,
            )
    except (pd.errors.ParserError, OverflowError) as error:
        if "EOF inside string" in str(error):
            raise ValueError("a quotation mark is not closed") from None
        _check_widths(_records(data, delimiter, head[0]), width)
        raise ValueError(f"the lines differ in length: {str(error).strip()}") from None


def _delimiter_count(data: bytes, delimiter: str) -> int:
    """Count the delimiters outside quotation marks."""
    others = bytes(set(range(256)) - {ord(delimiter), ord('"')})
    marks = np.frombuffer(data.translate(None, others), np.uint8)
    quotes = marks == ord('"')
    return int(np.count_nonzero(~(quotes | np.logical_xor.accumulate(quotes))))


def _sniff(text: str) -> str:
    # Quoted text and titles say nothing of the delimiter: judge by the lines richest in numbers.
    masked = re.sub(r" +", " ", re.sub("['\"]", "", _QUOTED_OR_BRACKETED.sub("0", text)))
    lines = [line.strip(" ") for line in masked.splitlines() if line.strip(_DELIMITERS)]
    lines = lines[:_HEAD_ROWS]
    richest = sorted(lines, key=lambda line: -len(re.findall(r"\d[\d.]*", line)))

    def reach(mark: str) -> int:  # unlike a decimal comma, a delimiter reaches up to the header
        return 0 if mark == " " else len(list(takewhile(lambda line: mark in line, lines[::-1])))

    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_DELIMITERS, key=reach, reverse=True)
    for count in (min(5, (len(lines) + 1) // 2), 1):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(richest[:count]), _DELIMITERS).delimiter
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


def _check_widths(records: Iterable[_Record], width: int) -> None:
    for line, _, cells in records:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise ValueError(
                f"line {line} ({cells[0][:30]!r}...) has {len(cells)} fields where {width} are "
                "expected. Correct it, or pass the right delimiter= or header= line"
            )


def _usual_mark(texts: list[str], wary: bool) -> str | None:
    mark = find_decimal(texts)
    if mark is None and wary:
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
