"""Build the columns that several formats share: text, sets and names."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from symsom.table import ModalArray
from symsom.table.bounds import Columns

RawTable = tuple[Columns, pd.Index]  # what a reader returns; the bounds are not checked yet


def text_column(cells: Any) -> Any:
    """Return pandas' usual array of text; None and NaN are missing."""
    cells = np.asarray(cells, dtype=object)
    return pd.Series(np.where(pd.isna(cells), np.nan, cells)).values


def set_column(members: ModalArray) -> Any:
    """Return sets as text if none has two members."""
    chosen = members.shares > 0
    if (chosen.sum(axis=1) > 1).any():
        return members
    labels = np.array([*members.categories, None], object)
    return text_column(labels[np.c_[chosen, members.isna()].argmax(axis=1)])


def distinct(labels: Sequence[str]) -> list[str]:
    """Number the repeats of a label, which SODAS and RSDA allow and a table does not."""
    seen: Counter[str] = Counter()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return numbered


def unnamed_rows(count: int) -> pd.Index:
    """Label rows as a reader of the file counts them; `read_table` renumbers them from 0."""
    return pd.RangeIndex(1, count + 1)
