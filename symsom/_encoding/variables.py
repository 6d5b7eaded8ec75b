"""Each kind of variable, as columns and back."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from .._types import Cells, Floats
from ..table import ModalArray, ModalDtype


class Loss(IntEnum):
    """The losses that the kernels know, by the same numbers."""

    SQUARED = 0
    ABSOLUTE = 1
    POWER = 2
    KULLBACK_LEIBLER = 3


class Coding(NamedTuple):
    """What a distance makes of the columns."""

    loss: Loss = Loss.SQUARED
    exponent: float = 2.0  # the power of the loss; its root is a distance
    centred: bool = False  # an interval is (centre, half-width), not its bounds
    factors: tuple[float, float] = (1.0, 1.0)  # of the losses on centre and half-width
    split: bool = False  # location and spread are weighted apart
    takes_gaps: bool = True


@dataclass(frozen=True)
class Variable:
    """A variable is a run of columns. Its dissimilarity is the sum of factor * loss over them."""

    name: Hashable
    kind: ClassVar[str]
    splits: ClassVar[bool] = False  # its first column is a location, and the rest a spread

    def factors(self, coding: Coding) -> Floats:
        raise NotImplementedError

    def takes_loss(self, coding: Coding) -> bool:
        """Say whether the distance's loss applies. If not, the loss is squared."""
        return True

    def accepts(self, column: Cells) -> bool:
        raise NotImplementedError

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        raise NotImplementedError

    def decode(self, columns: Floats, coding: Coding) -> Any:
        """Return cells, from a (rows, columns) array."""
        raise NotImplementedError


def holds_numbers(column: Cells) -> bool:
    if column.dtype == object:
        kind = pd.api.types.infer_dtype(column)
        return kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
    return column.dtype.kind in "fiub"


@dataclass(frozen=True)
class Number(Variable):
    kind = "number"

    def factors(self, coding: Coding) -> Floats:
        return np.ones(1)

    def accepts(self, column: Cells) -> bool:
        return holds_numbers(column)

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        if column.dtype == np.float64:
            return [column]
        return [pd.Series(column, copy=False).to_numpy(np.float64, na_value=np.nan)]

    def decode(self, columns: Floats, coding: Coding) -> Floats:
        return columns[:, 0]


def code_interval(lower: Floats, upper: Floats, coding: Coding) -> list[Floats]:
    return [(lower + upper) / 2, (upper - lower) / 2] if coding.centred else [lower, upper]


def interval_bounds(first: Floats, second: Floats, coding: Coding) -> list[Floats]:
    lower, upper = (first - second, first + second) if coding.centred else (first, second)
    return [lower, np.maximum(lower, upper)]  # rounding may cross bounds that should be equal


@dataclass(frozen=True)
class Interval(Variable):
    kind = "interval"
    splits = True

    def factors(self, coding: Coding) -> Floats:
        return np.array(coding.factors) if coding.centred else np.ones(2)

    def accepts(self, column: Cells) -> bool:
        return isinstance(column.dtype, pd.IntervalDtype) and column.dtype.subtype.kind == "f"

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        return code_interval(column._left, column._right, coding)

    def decode(self, columns: Floats, coding: Coding) -> Any:
        bounds = interval_bounds(columns[:, 0], columns[:, 1], coding)
        return pd.arrays.IntervalArray.from_arrays(*bounds, closed="both")


@dataclass(frozen=True)
class Shares(Variable):
    """A modal variable: a column for each category, and a last one for any other."""

    categories: tuple[Hashable, ...]
    kind = "modal"

    def factors(self, coding: Coding) -> Floats:
        return np.ones(len(self.categories) + 1)

    def takes_loss(self, coding: Coding) -> bool:
        # Only means of shares still sum to 1.
        return coding.loss == Loss.KULLBACK_LEIBLER

    def accepts(self, column: Cells) -> bool:
        return isinstance(column.dtype, ModalDtype)

    def positions(self, categories: Any) -> Any:
        """Return the column of each category; -1, the last, for an unknown one."""
        return pd.Index(self.categories, dtype=object, tupleize_cols=False).get_indexer(
            pd.Index(categories, dtype=object, tupleize_cols=False)
        )

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        columns = np.zeros((len(self.categories) + 1, len(column)))
        for place, shares in zip(self.positions(column.categories), column.shares.T, strict=True):
            columns[place] += shares
        columns[:, column.isna()] = np.nan
        return list(columns)

    def decode(self, columns: Floats, coding: Coding) -> Any:
        shares = np.maximum(columns[:, :-1], 0)
        return ModalArray.from_shares(shares / shares.sum(axis=1, keepdims=True), self.categories)


@dataclass(frozen=True)
class Category(Shares):
    """One-hot columns. Half their squared distance to a mode is 0 or 1."""

    ordered: bool = False
    kind = "category"

    def factors(self, coding: Coding) -> Floats:
        return super().factors(coding) / 2

    def takes_loss(self, coding: Coding) -> bool:
        return False

    def accepts(self, column: Cells) -> bool:
        # New rows read from a file hold their categories as text or numbers.
        dtype = column.dtype
        return isinstance(dtype, pd.CategoricalDtype | pd.StringDtype | np.dtype) or (
            holds_numbers(column)
        )

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        cells = pd.Categorical(column)
        present = np.flatnonzero(cells.codes >= 0)
        columns = np.zeros((len(self.categories) + 1, len(cells)))
        columns[self.positions(cells.categories)[cells.codes[present]], present] = 1
        columns[:, cells.codes < 0] = np.nan
        return list(columns)

    def decode(self, columns: Floats, coding: Coding) -> Any:
        codes = columns[:, :-1].argmax(axis=1)
        return pd.Categorical.from_codes(codes, list(self.categories), self.ordered)
