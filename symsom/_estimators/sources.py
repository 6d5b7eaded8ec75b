"""X as a source of rows, wherever its rows are."""

from typing import Any

import numpy as np

from .._encoding import Coding, Encoding, as_table, take_rows
from .._training.rows import LocalRows, Rows, sample_positions
from ..distances import Distance

LEARNING_ROWS = 20_000  # from which histograms' levels are learned


def coding_for(distance: Distance, by_component: bool) -> Coding:
    return distance.coding._replace(centred=True, split=True) if by_component else distance.coding


def learn_rows(X: Any, coding: Coding, sample_weight: Any) -> tuple[Rows, Encoding]:
    """Open X under an encoding learned from it."""
    table = as_table(X)
    sample = table
    if len(table) > LEARNING_ROWS and any(getattr(table, "dtypes", np.empty(0)) == "histogram"):
        sample = take_rows(table, sample_positions(len(table), LEARNING_ROWS))
    encoding = Encoding.learn(sample, len(table), coding)
    return LocalRows(table, encoding, sample_weight), encoding


def open_rows(X: Any, encoding: Encoding, owner: str, sample_weight: Any = None) -> Rows:
    """Open X under a fitted encoding."""
    return LocalRows(encoding.match(as_table(X), owner), encoding, sample_weight)
