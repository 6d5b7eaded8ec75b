"""Parse intervals, histograms and modal values that are written as text."""

import json
import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ._cells import cell_error
from .bounds import Bounds
from .histogram import HistogramArray
from .modal import ModalArray, from_entries
from .numerals import MISSING, Numerals, Refusal, is_number, plain
from .regular_cells import parse_regular

_MAX_SAMPLE, _MIN_SAMPLE, _SAMPLED_CELLS = 100, 20, 2000
_COMMONEST = re.compile(r"\[(-?\d++(?:\.\d++)?), ?(-?\d++(?:\.\d++)?)[])]")
_PUNCTUATION = re.compile(r"[][,-]|to")
RANGE = re.compile(r"([-+]?\d[\d.,]*+) ?(?:-|to) ?([-+]?\d[\d.,]*+)")
# A month and a day, or two years.
_NOT_RANGES = [  # dates, spans of years, telephone numbers and postcodes
    re.compile(r"\d{3}-\d{4}|\d{5}-\d{4}"),
    re.compile(r"(1[0-2]|0?[1-9])-([12]\d|3[01]|0?[1-9])"),
    re.compile(r"(19|20)\d\d-(19|20)\d\d"),
]
# A label ends at the first comma that leaves a number, so a share may hold a comma too.
_ENTRY = re.compile(
    r'\s*+("(?:[^"\\]|\\.)*+"|[][(][^][()]*+[][)]|[^;]+?)\s*+,\s*+([-+.\d][-+.,\deE]{0,40}+)'
    r"\s*+(?:;[\s;]*+|$)|(.+)",
    re.DOTALL,
)


def sample(cells: Any, among: int = 1) -> list[str]:
    """Return cells from all along a column, but no missing ones. One `among` many gives fewer.

    They only suggest the column's kind, which parsing it then has to bear out.
    """
    size = min(_MAX_SAMPLE, max(_MIN_SAMPLE, _SAMPLED_CELLS // among))

    def present(some: Any) -> list[str]:
        return [text for text in map(plain, np.asarray(some, object)) if text not in MISSING]

    step = len(cells) // size + 1
    listed = cells if step > 10 else np.asarray(cells, object)  # a stride would copy all of Arrow's
    texts = present(np.fromiter((listed[k] for k in range(0, len(cells), step)), object))
    return texts if 4 * len(texts) > size else present(pd.unique(cells)[:size])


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
        return bool((first := _ENTRY.match(text[1:-1])) and first[1])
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
    """Return the keys of the columns that seem to hold symbolic cells."""
    samples = {key: texts for key, texts in samples.items() if _PUNCTUATION.search("".join(texts))}
    found = [
        key
        for key, texts in samples.items()
        if 2 * sum(map(is_symbolic, texts)) >= len(texts) or all(map(RANGE.fullmatch, texts))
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
    cells: Any, texts: list[str], rows: pd.Index, variable: Hashable, numerals: Numerals
) -> Bounds | HistogramArray | ModalArray | None:
    """Parse a column that `find_symbolic` picked by these `texts`, unless it is text after all."""

    def refuse(row: int, problem: str) -> ValueError:
        return cell_error(row, rows, variable, problem)

    if all(map(RANGE.fullmatch, texts)):
        return _parse_ranges(cells, refuse, numerals)
    if not next(filter(is_symbolic, texts), "").startswith("{"):
        return parse_intervals(cells, refuse, numerals)

    owners, entries = [], []
    for row, text in enumerate(str(cell).strip() for cell in np.asarray(cells, object)):
        if text not in MISSING:
            found = _ENTRY.findall(text[1:-1].rstrip())
            if text[0] + text[-1] != "{}" or (found and found[-1][2]):
                example = "{[0, 1), 0.4; [1, 2), 0.6}"
                raise refuse(row, f"{text[:60]!r} is not a distribution such as {example}")
            owners += [row] * len(found)
            entries += found
    labels, weights, _ = np.array(entries, object).reshape(-1, 3).T
    shares = numerals.convert(weights, lambda k, problem: refuse(owners[k], problem))
    codes, distinct = pd.factorize(labels)
    if not any(split_interval(plain(label)) for label in distinct):
        for k, label in enumerate(distinct):
            if re.match(r'[^"].*?, *[\d.]++ *,', label):
                raise refuse(owners[(codes == k).argmax()], f"{label[:60]!r} lacks a semicolon")
        categories = np.array([_category(label) for label in distinct], object)
        return from_entries(owners, categories[codes], shares, rows, variable)
    lower, upper = parse_intervals(
        np.array([label.replace(")", "]") for label in distinct], object),
        lambda k, _: refuse(owners[(codes == k).argmax()], f"cannot read the bin {distinct[k]!r}"),
        numerals,
    )
    offsets = np.searchsorted(owners, np.arange(len(cells) + 1))
    bins = lower[codes], upper[codes], shares
    return HistogramArray.from_bins(offsets, *bins, rows=rows, variable=variable)


def parse_intervals(cells: Any, refuse: Refusal, numerals: Numerals) -> Bounds:
    """Parse intervals in any spelling."""
    if numerals.usual == "." and (regular := parse_regular(cells)):
        return regular
    texts: list[str] = []
    for row, text in enumerate(map(plain, cells)):
        bounds = ("nan", "nan") if text in MISSING else split_interval(text, bare=True)
        if bounds is None:
            raise refuse(row, f"{text[:60]!r} is not an interval such as [1.5, 2]")
        texts += bounds
    return _to_bounds(texts, refuse, numerals)


def _parse_ranges(cells: Any, refuse: Refusal, numerals: Numerals) -> Bounds | None:
    """Parse "10-20" and "10 to 20", if no cell is a code or a score and not all can be dates."""
    codes, distinct = pd.factorize(np.asarray(cells, object), use_na_sentinel=False)
    texts: list[str] = []
    for text in map(plain, distinct):
        match = RANGE.fullmatch(text)
        if text not in MISSING and not (match and all(map(_is_quantity, match.groups()))):
            return None
        texts += match.groups() if match else ("nan", "nan")
    present = [str(cell).strip() for cell in distinct if plain(cell) not in MISSING]
    if any(all(map(other.fullmatch, present)) for other in _NOT_RANGES):
        return None
    lower, upper = _to_bounds(texts, lambda k, text: refuse((codes == k).argmax(), text), numerals)
    return None if (lower > upper).any() else Bounds(lower[codes], upper[codes])


def _is_quantity(text: str) -> bool:
    return is_number(text) and not re.match(r"0\d", text)


def _to_bounds(texts: list[str], refuse: Refusal, numerals: Numerals) -> Bounds:
    numbers = numerals.convert(np.array(texts, object), lambda k, text: refuse(k // 2, text))
    return Bounds(numbers[::2].copy(), numbers[1::2].copy())


def _category(label: str) -> str:
    """Undo the JSON quoting by which a category may hold any punctuation."""
    if label.startswith('"'):
        with suppress(ValueError):
            return json.loads(label)
    return label
