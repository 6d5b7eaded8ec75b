"""The first rows of a stream, which are held and fitted as a batch until there are enough."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._encoding import Coding, Encoding, Inputs
from .._encoding.variables import Category, Shares
from .._training.rows import Block, EncodedRows, stack
from .._types import Floats, Mask, Table

MIN_ROWS, MAX_ROWS, ROWS_PER_UNIT = 1000, 50_000, 10
GROWTH = 1.25  # of the rows held, between two fits


def warm_up_rows(units: int) -> int:
    return min(max(MIN_ROWS, ROWS_PER_UNIT * units), MAX_ROWS)


class WarmUp(NamedTuple):
    parts: tuple[Table, ...] = ()
    weights: Floats = np.empty(0)
    fitted: int = 0  # how many of the rows the last fit saw

    def add(self, table: Table, weights: Floats) -> "WarmUp":
        """Hold a copy, since the caller may fill its buffer again."""
        part = table.copy() if isinstance(table, pd.DataFrame) else np.array(table, np.float64)
        return WarmUp((*self.parts, part), np.append(self.weights, weights), self.fitted)

    def table(self) -> Table:
        if not isinstance(self.parts[0], pd.DataFrame) or len(self.parts) == 1:
            return stack(list(self.parts))
        # A column of nothing has no type to speak of, so it takes that of the other parts.
        parts = [part.copy(deep=False) for part in self.parts]
        empty = np.array([part.isna().to_numpy().all(axis=0) for part in parts])
        for k, position in np.argwhere(empty & ~empty.all(axis=0)).tolist():
            cells = parts[empty[:, position].argmin()].iloc[:, position].array
            parts[k].isetitem(position, cells.take([-1] * len(parts[k]), allow_fill=True))
        return stack(parts)

    def rows(
        self, table: Table, coding: Coding, inputs: Inputs
    ) -> tuple[EncodedRows, Encoding, Mask]:
        """Encode the held table. Also say which columns had no value, and were made constant."""
        encoding = Encoding.learn(table, max(len(table), MIN_ROWS), coding, inputs)
        values, gaps = encoding.encode(table)
        unseen, stand_in = np.asarray(np.isnan(values).all(axis=0)), np.zeros(encoding.width)
        stand_in[
            [span.start for span in encoding.spans_of(Shares) + encoding.spans_of(Category)]
        ] = 1
        block = replace(Block.of(np.where(unseen, stand_in, values), self.weights), gaps=gaps)
        return EncodedRows(block), encoding, unseen
