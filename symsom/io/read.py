"""Read a symbolic table from a file."""

import os

import pandas as pd

from symsom.table.bounds import Inverted
from symsom.table.symbolic import as_symbolic


def read_table(path: str | os.PathLike[str], *, inverted: Inverted = "raise") -> pd.DataFrame:
    """Read a CSV file of paired columns; a first column of distinct names becomes the index."""
    frame = pd.read_csv(path)
    first = frame.iloc[:, 0]
    if first.dtype.kind == "O" and (first.is_unique or first.name == "name"):
        frame = frame.set_index(first.name)
    return as_symbolic(frame, inverted=inverted)
