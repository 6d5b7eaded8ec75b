"""Parse a column of interval cells in compiled code, if all are punctuated like the first."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd

from .bounds import Bounds
from .numerals import EXACT_FLOATS, MISSING

_DIGITS = b"0123456789.+-eE "


def parse_regular(cells: Any) -> Bounds | None:
    """Return the bounds, or None if some cell needs the general parser."""
    present = np.asarray(pd.notna(cells))
    return _parse_present(cells, present) or _parse_present(
        cells, present & ~pd.Series(cells).isin(MISSING).to_numpy()
    )


def _parse_present(cells: Any, present: np.ndarray) -> Bounds | None:
    filled = cells if present.all() else cells[present]
    punctuation = str(filled[0]).encode(errors="replace").translate(None, _DIGITS).decode()
    if not re.fullmatch(r"\[[,;:]\]|,", punctuation):
        return None
    in_arrow = isinstance(cells, pd.arrays.ArrowExtensionArray) and len(punctuation) == 3
    try:
        bounds = (_from_arrow if in_arrow else _from_objects)(filled, punctuation)
    except ValueError:
        return None
    if bounds is None or present.all():
        return bounds
    spread = Bounds(np.full(len(cells), np.nan), np.full(len(cells), np.nan))
    spread.lower[present], spread.upper[present] = bounds
    return spread


def _from_objects(cells: Any, punctuation: str) -> Bounds | None:
    text = "\n".join([*map(str, np.asarray(cells).tolist()), ""]).encode("ascii")
    if text.translate(None, _DIGITS) != f"{punctuation}\n".encode() * len(cells):
        return None
    lines = io.BytesIO(text.translate(bytes.maketrans(b"[]", b"  ")))
    options = {"header": None, "dtype": np.float64, "na_filter": False, **EXACT_FLOATS}
    return Bounds(*pd.read_csv(lines, sep=punctuation.strip("[]"), **options).to_numpy(copy=True).T)


def _from_arrow(cells: Any, punctuation: str) -> Bounds | None:
    """Where pandas keeps text in Arrow's memory, Python strings would take ten times as long."""
    import pyarrow as pa
    from pyarrow import csv

    options = {
        "read_options": csv.ReadOptions(column_names=["lower", "upper"], use_threads=False),
        "parse_options": csv.ParseOptions(delimiter=punctuation[1], quote_char=False),
        "convert_options": csv.ConvertOptions(
            column_types={"lower": pa.float64(), "upper": pa.float64()}, null_values=[]
        ),
    }
    parts = []
    for chunk in cells.__arrow_array__().cast(pa.large_string()).chunks:
        if not len(chunk):
            continue
        _, offsets, characters = chunk.buffers()
        ends = np.frombuffer(offsets, np.int64)[chunk.offset :][: len(chunk) + 1]
        text = np.frombuffer(characters, np.uint8)[ends[0] : ends[-1]].copy()
        first, last = ends[:-1] - ends[0], ends[1:] - ends[0] - 1
        if (
            (first >= last).any()
            or (text[first] != ord("[")).any()
            or (text[last] != ord("]")).any()
        ):
            return None
        # The cells lie end to end, so their closing brackets can serve as line ends.
        text[first], text[last] = ord(" "), ord("\n")
        parts.append(csv.read_csv(pa.py_buffer(text), **options))
    table = pa.concat_tables(parts)
    if len(table) != len(cells):
        return None
    return Bounds(*(np.concatenate([part.to_numpy() for part in side.chunks]) for side in table))
