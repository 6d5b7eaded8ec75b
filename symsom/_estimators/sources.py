"""X as a source of rows, wherever its rows are."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._encoding import Coding, Encoding, Inputs, is_lazy, read_input, take_rows
from .._training.dask_rows import DaskRows, spread_sample
from .._training.dask_tasks import Partitions
from .._training.rows import LocalRows, Rows, check_weights, sample_positions, stack
from .._types import SampleWeight, Table
from ..distances import Distance
from ..table import ModalArray, ModalDtype, as_symbolic

LEARNING_ROWS = 20_000  # from which histograms' levels are learned


def coding_for(distance: Distance, by_component: bool) -> Coding:
    return distance.coding._replace(centred=True, split=True) if by_component else distance.coding


def learn_rows(
    X: Table, coding: Coding, owner: str, sample_weight: SampleWeight
) -> tuple[Rows, Encoding]:
    """Open X under an encoding learned from it."""
    if is_lazy(X):
        parts = partitions_of(X)
        if not sum(parts.lengths):
            raise ValueError("X has no rows")
        sample, inputs = _frame_sample(parts) if parts.is_frame else read_input(array_sample(X))
        encoding = Encoding.learn(sample, sum(parts.lengths), coding, inputs)
        return DaskRows(parts, encoding, owner, sample_weight), encoding
    table, inputs = read_input(X)
    encoding = learn_encoding(table, coding, inputs)
    return LocalRows(table, encoding, check_weights(sample_weight, len(table))), encoding


def learn_encoding(table: Table, coding: Coding, inputs: Inputs) -> Encoding:
    sample = table
    if len(table) > LEARNING_ROWS and any(getattr(table, "dtypes", np.empty(0)) == "histogram"):
        sample = take_rows(table, sample_positions(len(table), LEARNING_ROWS))
    return Encoding.learn(sample, len(table), coding, inputs)


def open_rows(X: Table, encoding: Encoding, owner: str, sample_weight: SampleWeight = None) -> Rows:
    """Open X under a fitted encoding."""
    if not is_lazy(X):
        table = encoding.match(X, owner)
        return LocalRows(table, encoding, check_weights(sample_weight, len(table)))
    parts = partitions_of(X)
    if not parts.is_frame:
        encoding.match(array_sample(X), owner)
    return DaskRows(parts, encoding, owner, sample_weight)


def partitions_of(X: Table) -> Partitions:
    if not (hasattr(X, "columns") or hasattr(X, "chunks")) or X.ndim < 2:
        raise ValueError("a Dask X must be a DataFrame, or an array of 2 or 3 dimensions")
    if not hasattr(X, "columns") and np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    return Partitions(X)


def array_sample(X: Table) -> Table:
    return np.zeros((1, *X.shape[1:]), X.dtype)


def _frame_sample(parts: Partitions) -> tuple[pd.DataFrame, Inputs]:
    """Fetch the rows that a fit in memory learns from, with the categories of every partition."""
    places = spread_sample(parts.lengths, LEARNING_ROWS)
    raw = stack(parts.map("sample", take_rows, places))
    sample, inputs = read_input(raw)
    parsed = [n for n, t in sample.dtypes.items() if t == "modal" and raw.dtypes[n] != "modal"]
    if parsed and len(sample) < sum(parts.lengths):  # the rest of the text may name others
        found = parts.map("categories", _modal_categories, [parsed] * len(places))
        for name in parsed:
            every = dict.fromkeys(category for part in found for category in part.get(name, ()))
            sample[name] = sample[name].astype(ModalDtype(every))
    return sample, inputs


def _modal_categories(part: pd.DataFrame, names: list[Hashable]) -> dict[Hashable, tuple]:
    columns = as_symbolic(part[names]).items()
    return {name: c.array.categories for name, c in columns if isinstance(c.array, ModalArray)}
