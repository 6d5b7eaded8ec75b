"""Split delimited text into a header and columns."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symsom.table.notation import find_symbolic
from symsom.table.numerals import EXACT_FLOATS, MISSING, ambiguous_mark, find_decimal, plain

from .header import find_header
from .options import Options
from .rsda import marker
from .scans import delimiter_count, occurring
from .source import Source, open_source, read
from .text import BOOLEANS

# How much of a file is studied for its header and the kinds of its columns.
_HEAD_ROWS, _HEAD_CELLS = 100, 2000
_WIDE = 200  # columns
_DELIMITERS = "\t;|, "
_PLAIN_NUMBER = {
    mark: re.compile(rf"[+-]?(?!0\d)(?=[{mark}]?\d)\d*+[{mark}]?\d*+(?:e[+-]?\d+)?", re.I | re.A)
    for mark in ".,"
}
_WORD = re.compile(r"[^-+\d.,\s]")
_QUOTED_OR_BRACKETED = re.compile(r'"[^"]*"|(\[[-+\d.eE ,;:]++[])])')
csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # a histogram can be a long cell


class Grid(NamedTuple):
    """The columns of a file: arrays of numbers where that is plain, and of raw text otherwise."""

    names: list[str] | None
    columns: list[Any]
    delimiter: str
    usual: str | None  # the decimal mark that the first rows show


class _Record(NamedTuple):
    line: int
    start: int  # in bytes
    cells: list[str]


def read_grid(source: Source, options: Options, keep_text: frozenset[str]) -> Grid:
    """Split UTF-8 text. Columns whose case-folded name is in `keep_text` are not converted."""
    start = read(source, 2**18).decode(errors="ignore")
    if "\n" not in start and "\r" in start:
        source = read(source).replace(b"\r", b"\n")
    delimiter = options.delimiter or _sniff(start)
    if any(delimiter in cell for cell in _QUOTED_OR_BRACKETED.findall(start)):
        # Typed by hand, an interval often lacks the quotes that its delimiter calls for.
        quoted = _QUOTED_OR_BRACKETED.sub(
            lambda m: f'"{m[1]}"' if m[1] else m[0], read(source).decode()
        )
        source = quoted.encode()
    names, head = _head(source, delimiter, options)
    width = len(names or head[0].cells)
    _check_widths(head, width)

    samples = {
        k: [text for record in head if (text := plain(record.cells[k])) not in MISSING]
        for k in range(width)
        if not names or names[k].strip().casefold() not in keep_text
    }
    for k in find_symbolic(samples, options.decimal):
        del samples[k]  # the comma of an interval 3,8 is no decimal mark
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
    # pandas is far quicker at inferring text than at being told, so it is told only where it errs.
    others = set(range(width)) - numeric
    wordy = {k for k in others if any(map(_WORD.search, (record.cells[k] for record in head)))}
    told = others - wordy
    frame = _parse(source, delimiter, head, width, numeric, told, mark)
    strays = {
        k for k, dtype in enumerate(frame.dtypes) if k in numeric and dtype.kind not in "biuf"
    }
    strays |= {k for k in wordy if pd.api.types.infer_dtype(frame[k]) != "string"}
    if strays:
        frame = _parse(source, delimiter, head, width, numeric - strays, told | strays, mark)
    # pandas pads a short line in silence. Counting delimiters is a quick way to rule those out.
    if frame.iloc[:, width:].notna().any(axis=None) or (
        frame[width - 1].isna().any()
        and delimiter_count(source, delimiter, head[0].start) != frame.size - len(frame)
    ):
        _check_widths(_records(source, delimiter, head[0]), width)
    columns = _without_blank_rows(list(islice(frame._iter_column_arrays(), width)))
    if not len(columns[0]):
        raise ValueError("the file has no values below its header")
    return Grid(names, columns, delimiter, usual)


def _head(
    source: Source, delimiter: str, options: Options
) -> tuple[list[str] | None, list[_Record]]:
    """Return the column names and the first records below them."""
    records = (r for r in _records(source, delimiter) if r.line >= (options.header or 1))
    head = list(islice(records, 20))
    head += islice(records, min(_HEAD_ROWS, _HEAD_CELLS // len(head[-1].cells)) if head else 0)
    if not head:
        raise ValueError("the file is empty")
    first, names = find_header([record.cells for record in head], options)
    if first == len(head):
        raise ValueError("the file has no rows below its header")
    return names, head[first:]


def _parse(
    source: Source,
    delimiter: str,
    head: list[_Record],
    width: int,
    numeric: set[int],
    told: set[int],
    mark: str,
) -> pd.DataFrame:
    fields = range(max(len(record.cells) for record in head))
    # pandas studies each column's words anew, which for a wide file takes as long as reading it.
    gaps = MISSING if len(fields) < _WIDE else occurring(MISSING, source, head[0].start)
    # pandas reads a path on several threads, but counts the lines to skip in its own way.
    by_path = isinstance(source, Path) and head[0].line == 2

    def parse(spaced: bool) -> pd.DataFrame:
        with (
            open_source(source) as stream,
            warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
        ):
            stream.seek(head[0].start)
            return pd.read_csv(
                source if by_path else stream,
                skiprows=int(by_path),
                compression=None,
                sep=r"\s+" if delimiter == " " else delimiter,
                names=fields,
                dtype=dict.fromkeys(told, str),
                na_values={k: gaps if k in numeric else [""] for k in fields},
                keep_default_na=False,
                skipinitialspace=spaced,
                decimal=mark if numeric else ".",
                **EXACT_FLOATS,
            )

    # Looking for a space before each field costs a fifth more, which a long file of numbers shows.
    if (
        by_path
        and len(fields) < _WIDE
        and 2 * len(numeric) > width
        and not _is_spaced(source, delimiter)
    ):
        with suppress(pd.errors.ParserError, OverflowError):
            frame = parse(spaced=False)
            if not any(_may_be_spaced(cells) for _, cells in frame.items()):
                return frame
    try:
        return parse(spaced=True)
    except (pd.errors.ParserError, OverflowError) as error:
        if "EOF inside string" in str(error):
            raise ValueError("a quotation mark is not closed") from None
        _check_widths(_records(source, delimiter, head[0]), width)
        raise ValueError(f"the lines differ in length: {str(error).strip()}") from None


def _is_spaced(source: Source, delimiter: str) -> bool:
    start = read(source, 4096).decode(errors="ignore").rpartition("\n")[0]
    return delimiter == " " or f"{delimiter} " in _QUOTED_OR_BRACKETED.sub("0", start)


def _may_be_spaced(cells: pd.Series) -> bool:
    if cells.dtype.kind != "O":
        return False
    return pd.api.types.infer_dtype(cells) != "string" or bool(cells.str.startswith(" ").any())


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

    def lines() -> Iterator[str]:
        nonlocal line, offset
        with io.TextIOWrapper(open_source(source), encoding="utf-8", newline="") as stream:
            stream.buffer.seek(offset)
            for raw in stream:
                line, offset = line + 1, offset + len(raw.encode())
                text = raw.removeprefix("\ufeff")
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


def _without_blank_rows(columns: list[Any]) -> list[Any]:
    first, *others = sorted(columns, key=lambda column: column.dtype.kind == "O")
    blank = np.flatnonzero(pd.isna(first))
    for column in others:
        blank = blank[pd.isna(column[blank])] if len(blank) else blank
    if not len(blank):
        return columns
    kept = np.delete(np.arange(len(first)), blank)
    return [column[kept] for column in columns]
