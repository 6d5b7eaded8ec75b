"""Tell the columns that are no variables: row names, classes and identifiers."""

import re
from collections.abc import Hashable, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd

from symsom.table.notation import find_symbolic, sample
from symsom.table.numerals import QUANTITY
from symsom.table.pairing import find_pairs

from .text import BOOLEANS, leading_zero_count, marker

ROW_NAMES = frozenset({"name", "names", "concept", "rowname", "rownames", "row.names", "row_name"})
UNNAMED = frozenset({"", "unnamed: 0"})
FIRST_COLUMN_ROW_NAMES = ROW_NAMES | UNNAMED
FIRST_COLUMN_ROW_NAMES |= {"id", "index", "row", "unit", "cell", "cluster", "group"}
ROW_NAME_SUFFIX = " (row name)"
CLASS_NAMES = frozenset({"class", "label", "category"})

_LAST_WORD = r"(?:.*[\W_]|.*[a-z](?=[A-Z]))?(?i:{})\.?"
_CODE = re.compile(_LAST_WORD.format("id|(?:zip|post)?code|zip|uuid") + r"|(?i:id)[\W_].*")
_NUMBERING = re.compile(_LAST_WORD.format("no|nr|num|number|key|n°|unnamed: 0") + r"|.*#")


def is_whole(cells: Any) -> bool:
    """Tell whether a column holds whole numbers, and perhaps gaps."""
    if cells.dtype.kind != "f":
        return cells.dtype.kind in "iu"
    numbers = np.asarray(cells, np.float64)
    numbers = numbers[~np.isnan(numbers)]
    return bool(len(numbers) and (np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all())


def is_distinct_whole(cells: Any) -> bool:
    return is_whole(cells) and pd.Index(cells).is_unique


def is_identifier(name: Hashable, cells: Any, *, first: bool = False) -> bool:
    """Tell whether a column's name and its numbers both show that it is no quantity."""
    if _CODE.fullmatch(str(name)):
        return is_whole(cells)
    numbers = bool(_NUMBERING.fullmatch(str(name))) and is_distinct_whole(cells)
    return numbers and (first or pd.Index(cells).is_monotonic_increasing)


def may_be_identifier(name: Hashable, cells: Any) -> bool:
    """Tell whether a column has an identifier's name and no repeats, or counts the rows."""
    if is_identifier(name, cells, first=True):
        return True
    if not (is_whole(cells[:20]) and np.ptp(numbers := np.asarray(cells)) == len(cells) - 1):
        return False
    # A few small numbers may be consecutive by chance.
    return (len(cells) >= 8 or (len(cells) > 2 and numbers[0] >= 100)) and is_distinct_whole(cells)


def row_name_positions(
    names: Sequence[str], first: Any, wanted: Set[str] = frozenset(), keys: Sequence[int] = ()
) -> list[int]:
    """Return the columns that name the rows, given the `first` and a long form's `keys`."""
    titles = [name.casefold() for name in names]
    if len(names) < 2 or marker(names[0]):
        return []
    if marked := [k for k, title in enumerate(titles[:-1]) if title.endswith(ROW_NAME_SUFFIX)]:
        return marked
    if titles[0] in UNNAMED or any(map(marker, names)):
        return [0]
    if named := [k for k, title in enumerate(titles) if title in ROW_NAMES] + [*keys]:
        return named[:1]
    if titles[0] in CLASS_NAMES | wanted:
        return []
    if titles[0] in FIRST_COLUMN_ROW_NAMES or first.dtype.kind == "M":
        is_name = True
    elif first.dtype.kind != "O":
        is_name = is_identifier(names[0], first, first=True)
    else:
        is_name = is_code(first) or not _holds_values(sample(first))
    is_name = is_name and (cells := pd.Index(first)).is_unique and not cells.hasnans
    return [0] if is_name and not any(0 in pair[1:3] for pair in find_pairs(names)) else []


def _holds_values(texts: list[str]) -> bool:
    """Tell whether texts are a variable's, even if their units keep them from being read."""
    ends = [re.split(r"(?<=\S) ?(?:-|to|±) ?", text, maxsplit=1) for text in texts]
    dates = [re.match(r"(19|20)\d\d[-/]|\d+([-/.])\d+\2\d\d(\d\d)?\b", text) for text in texts]
    count = sum(all(map(QUANTITY.fullmatch, parts)) for parts in ends)
    if 2 * count >= len(texts):
        return not all(dates)
    return {*texts} <= BOOLEANS or bool(find_symbolic({0: texts}, None))


def is_code(cells: Any) -> bool:
    """Tell whether a column is of digits, with a leading zero somewhere: 00060 is no quantity."""
    texts = sample(cells, 100)
    return 2 * sum(map(str.isdigit, texts)) > len(texts) and leading_zero_count(cells) > 0
