"""Parse intervals, histograms and modal values that are written as text."""

import json
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ._cells import cell_error
from .bounds import Bounds
from .histogram import HistogramArray
from .modal import ModalArray
from .numerals import MISSING, Refusal, is_number, plain, to_numbers
from .regular_cells import parse_regular

_SAMPLE, _LEAST_SAMPLE, _SAMPLED_CELLS = 100, 20, 2000
_COMMONEST = re.compile(r"\[(-?\d++(?:\.\d++)?), ?(-?\d++(?:\.\d++)?)[])]")
_PUNCTUATION = re.compile(r"[][,]")
_ENTRY = re.compile(r'\s*+(?:"(?:[^"\\]|\\.)*+")?[^;]*')


def sample(cells: Any, among: int = 1) -> list[str]:
    """Return the first cells that are not missing, by which a column's kind is told.

    A column `among` many gives fewer.
    """
    size = min(_SAMPLE, max(_LEAST_SAMPLE, _SAMPLED_CELLS // among))

    def present() -> Iterator[object]:
        yield from np.asarray(cells[:size], object)
        yield from cells[size:][pd.notna(cells[size:])]

    return list(islice((text for text in map(plain, present()) if text not in MISSING), size))


def split_interval(text: str, *, bare: bool = False) -> tuple[str, str] | None:
    """Split "[a, b]", "[a : b]" or "(a; b]", and "a,b" if `bare`, into the texts of two bounds."""
    if match := _COMMONEST.fullmatch(text):
        return match[1], match[2]
    ends = text[:1] + text[-1:]
    # "(a, b)" is more often a point than an interval.
    if ends in ("[]", "[)", "(]", "[[", "]]", "]["):
        text, separators = text[1:-1], [";", ":", ", ", ","]
    else:
        separators = [","] if bare else []
    for separator in separators:
        if text.count(separator) == 1:
            lower, upper = (part.strip() for part in text.split(separator))
            if all(part in MISSING or is_number(part) for part in (lower, upper)):
                return lower, upper
    return None


def is_symbolic(text: str) -> bool:
    """Tell whether text is an interval in brackets, a histogram or a modal value."""
    if text[:1] + text[-1:] == "{}":
        entries = [entry.rpartition(",") for entry in _entries(text)]
        return bool(entries) and all(label and is_number(plain(w)) for label, _, w in entries)
    return split_interval(text) is not None


def is_bare_intervals(texts: list[str]) -> bool:
    """Tell whether nearly all texts are "a,b" with a <= b."""
    ordered = 0
    for text in texts:
        if "," in text and text[0] != "[":  # an exception for each other cell would be slow
            with suppress(ValueError):
                lower, upper = map(float, text.split(","))
                ordered += lower <= upper
    return ordered > 0.7 * len(texts)


def find_symbolic(samples: Mapping[int, list[str]], decimal: str | None) -> list[int]:
    """Return the keys of the columns that hold symbolic cells."""
    samples = {key: texts for key, texts in samples.items() if _PUNCTUATION.search("".join(texts))}
    found = [
        key for key, texts in samples.items() if 2 * sum(map(is_symbolic, texts)) >= len(texts) > 0
    ]
    bare = [key for key, texts in samples.items() if is_bare_intervals(texts)]
    # 3,8 may be a number: some cell of the table has to show that such cells are intervals.
    if any(
        is_bare_intervals([text]) and not is_number(text, decimal)
        for key in bare
        for text in samples[key]
    ):
        found += bare
    return found


def parse_column(
    cells: Any, texts: list[str], rows: pd.Index, variable: Hashable, decimal: str | None
) -> Bounds | HistogramArray | ModalArray:
    """Parse a column that `find_symbolic` picked by these sampled `texts`."""

    def refuse(row: int, problem: str) -> ValueError:
        return cell_error(row, rows, variable, problem)

    if not next(filter(is_symbolic, texts), "").startswith("{"):
        bounds = parse_regular(cells) if decimal != "," else None
        return bounds or parse_intervals(cells, refuse, decimal)
    owners, labels, shares = _distributions(cells, refuse)
    bins = _regular_bins(labels) if decimal != "," else None
    if bins or all(split_interval(label) for label in set(labels)):
        lower, upper = bins or parse_intervals(
            labels, lambda k, text: refuse(owners[k], text), decimal
        )
        offsets = np.searchsorted(owners, np.arange(len(cells) + 1))
        return HistogramArray.from_bins(offsets, lower, upper, shares, rows=rows, variable=variable)
    codes, categories = pd.factorize(np.array([_category(label) for label in labels], object))
    table = np.zeros((len(cells), len(categories)))
    np.add.at(table, (owners, codes), shares)
    return ModalArray.from_shares(table, categories, rows=rows, variable=variable)


def _regular_bins(labels: list[str]) -> Bounds | None:
    """Parse labels in compiled code, if all are bins that are punctuated like the first."""
    if not labels or split_interval(labels[0]) is None or not MISSING.isdisjoint(labels):
        return None
    return parse_regular(np.array([label.replace(")", "]") for label in labels], object))


def parse_intervals(cells: Any, refuse: Refusal, decimal: str | None = None) -> Bounds:
    """Parse intervals in any spelling."""
    texts: list[str] = []
    for row, text in enumerate(map(plain, cells)):
        bounds = ("nan", "nan") if text in MISSING else split_interval(text, bare=True)
        if bounds is None:
            raise refuse(row, f"{text[:60]!r} is not an interval such as [1.5, 2]")
        texts += bounds
    numbers = to_numbers(np.array(texts, object), lambda k, text: refuse(k // 2, text), decimal)
    return Bounds(numbers[::2].copy(), numbers[1::2].copy())


def _entries(text: str) -> list[str]:
    return [entry for entry in map(str.strip, _ENTRY.findall(text[1:-1])) if entry]


def _distributions(cells: Any, refuse: Refusal) -> tuple[list[int], list[str], np.ndarray]:
    """Split cells "{label, share; ...}" into each entry's row, label and share."""
    owners, labels, shares = [], [], []
    for row, cell in enumerate(cells):
        text = str(cell).strip()
        if text in MISSING:
            continue
        entries = [entry.rpartition(",") for entry in _entries(text)]
        if text[0] + text[-1] != "{}" or not all(label for label, _, _ in entries):
            raise refuse(row, f"{text[:60]!r} is not a distribution such as {{[0, 1), 0.4; ...}}")
        owners += [row] * len(entries)
        labels += [label.strip() for label, _, _ in entries]
        shares += [share for _, _, share in entries]
    numbers = to_numbers(np.array(shares, object), lambda k, text: refuse(owners[k], text), ".")
    return owners, labels, numbers


def _category(label: str) -> str:
    """Undo the JSON quoting by which a category may hold any punctuation."""
    if label.startswith('"'):
        with suppress(ValueError):
            return json.loads(label)
    return label
