"""Tell the columns that are no variables: row names, classes and identifiers."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

ROW_NAMES = frozenset({"name", "names", "concept", "rowname", "rownames", "row.names", "row_name"})
UNNAMED = frozenset({"", "unnamed: 0"})
FIRST_COLUMN_ROW_NAMES = ROW_NAMES | UNNAMED | {"id", "index", "row", "unit", "cell", "cluster"}
ROW_NAME_SUFFIX = " (row name)"
CLASS_NAMES = frozenset({"class", "label", "category"})

_LAST_WORD = r"(?:.*[\W_]|.*[a-z](?=[A-Z]))?(?i:{})\.?"
_CODE = re.compile(_LAST_WORD.format("id|(?:zip|post)?code|zip|uuid") + r"|(?i:id)[\W_].*")
_NUMBERING = re.compile(_LAST_WORD.format("no|nr|num|number|key|n°|unnamed: 0") + r"|.*#")
_MIN_COUNTED_ROWS = 8


def is_whole(cells: Any) -> bool:
    """Tell whether a column holds whole numbers, and perhaps gaps."""
    if cells.dtype.kind != "f":
        return cells.dtype.kind in "iu"
    numbers = np.asarray(cells, np.float64)
    numbers = numbers[~np.isnan(numbers)]
    return bool(len(numbers) and (np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all())


def counts(cells: Any) -> bool:
    return is_whole(cells) and pd.Index(cells).is_unique


def is_identifier(name: Hashable, cells: Any, *, first: bool = False) -> bool:
    """Tell whether a column's name and its numbers both show that it is no quantity."""
    if _CODE.fullmatch(str(name)):
        return is_whole(cells)
    numbers = bool(_NUMBERING.fullmatch(str(name))) and counts(cells)
    return numbers and (first or pd.Index(cells).is_monotonic_increasing)


def may_be_identifier(name: Hashable, cells: Any) -> bool:
    """Tell whether a column has an identifier's name and no repeats, or counts the rows."""
    if is_identifier(name, cells, first=True):
        return True
    if len(cells) < _MIN_COUNTED_ROWS or cells.dtype.kind not in "iuf":
        return False
    return is_whole(cells[:20]) and np.ptp(np.asarray(cells)) == len(cells) - 1 and counts(cells)
