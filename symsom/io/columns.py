"""Build the columns that several formats share: text, sets and names."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from symsom.table import ModalArray


def text_column(cells: Any) -> pd.Series:
    """Return pandas' usual column of text; None and NaN are missing."""
    cells = np.asarray(cells, dtype=object)
    return pd.Series(np.where(pd.isna(cells), np.nan, cells))


def tabulate(cells: Sequence[dict[str, float]]) -> tuple[np.ndarray, list[str]]:
    """Spread each cell's weights over the categories of all cells."""
    table = pd.DataFrame(cells, index=range(len(cells)), dtype=float).fillna(0)
    return table.to_numpy(), list(table.columns)


def set_column(
    members: np.ndarray, categories: Sequence[str], rows: pd.Index, variable: Hashable
) -> pd.Series | ModalArray:
    """Turn rows of 0 and 1 into text if no row has two members, else into equal shares."""
    modal = ModalArray.from_shares(members, categories, rows=rows, variable=variable)
    chosen = modal.shares > 0
    if (chosen.sum(axis=1) > 1).any():
        return modal
    cells = np.full(len(chosen), None)
    owners, codes = np.nonzero(chosen)
    cells[owners] = np.array(categories, dtype=object)[codes]
    return text_column(cells)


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
