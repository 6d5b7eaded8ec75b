"""Each kind of variable, as columns and back."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from .._types import Cells, Floats, Labels
from ..table import ModalArray, ModalDtype
from ..table._cells import CellArray
from ..table._pandas import interval_bounds
from .labels import LabelIndex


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

    def suffixes(self, coding: Coding) -> list[str]:
        """Return what each column's name adds to the variable's."""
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


def to_floats(column: Cells) -> Floats:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return np.asarray(column, np.float64)
    return pd.Series(column, copy=False).to_numpy(np.float64, na_value=np.nan)


@dataclass(frozen=True)
class Number(Variable):
    kind = "number"

    def factors(self, coding: Coding) -> Floats:
        return np.ones(1)

    def suffixes(self, coding: Coding) -> list[str]:
        return [""]

    def accepts(self, column: Cells) -> bool:
        return holds_numbers(column)

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        return [to_floats(column)]

    def decode(self, columns: Floats, coding: Coding) -> Floats:
        return columns[:, 0]


def encode_interval(lower: Floats, upper: Floats, coding: Coding) -> list[Floats]:
    return [(lower + upper) / 2, (upper - lower) / 2] if coding.centred else [lower, upper]


def decode_interval(first: Floats, second: Floats, coding: Coding) -> list[Floats]:
    lower, upper = (first - second, first + second) if coding.centred else (first, second)
    return [lower, np.maximum(lower, upper)]  # rounding may cross bounds that should be equal


@dataclass(frozen=True)
class Interval(Variable):
    kind = "interval"
    splits = True

    def factors(self, coding: Coding) -> Floats:
        return np.array(coding.factors) if coding.centred else np.ones(2)

    def suffixes(self, coding: Coding) -> list[str]:
        return ["_centre", "_radius"] if coding.centred else ["_lower", "_upper"]

    def accepts(self, column: Cells) -> bool:
        return isinstance(column.dtype, pd.IntervalDtype) and column.dtype.subtype.kind in "fiu"

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        return encode_interval(*interval_bounds(column), coding)

    def decode(self, columns: Floats, coding: Coding) -> Any:
        bounds = decode_interval(columns[:, 0], columns[:, 1], coding)
        return pd.arrays.IntervalArray.from_arrays(*bounds, closed="both")


@dataclass(frozen=True)
class Shares(Variable):
    """A modal variable: a column for each category, and a last one for any other."""

    categories: tuple[Hashable, ...]
    kind = "modal"

    def factors(self, coding: Coding) -> Floats:
        return np.ones(len(self.categories) + 1)

    def suffixes(self, coding: Coding) -> list[str]:
        return [f"_{category}" for category in (*self.categories, "(unseen)")]

    def takes_loss(self, coding: Coding) -> bool:
        # Only means of shares still sum to 1.
        return coding.loss == Loss.KULLBACK_LEIBLER

    def accepts(self, column: Cells) -> bool:
        return isinstance(column.dtype, ModalDtype)

    @cached_property
    def index(self) -> LabelIndex:
        """Finds the column of a category; -1, the last, for an unknown one."""
        return LabelIndex(self.categories)

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        columns = np.zeros((len(self.categories) + 1, len(column)))
        for place, shares in zip(self.index.find(column.categories), column.shares.T, strict=True):
            columns[place] += shares
        columns[:, column.isna()] = np.nan
        return list(columns)

    def decode(self, columns: Floats, coding: Coding) -> Any:
        return ModalArray.from_shares(np.maximum(columns[:, :-1], 0), self.categories)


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
        # New rows from a file hold their categories as text, numbers, dates or intervals.
        return not isinstance(column, CellArray)

    def codes(self, column: Cells) -> Labels:
        """Return each cell's column, which is the last for an unknown category; -1 if missing."""
        found, labels = pd.factorize(column)
        places = np.array(self.index.find(labels.tolist()), np.int32) % (len(self.categories) + 1)
        return np.append(places, np.int32(-1))[found]

    def encode(self, column: Cells, coding: Coding) -> list[Floats]:
        codes = self.codes(column)
        columns = np.zeros((len(self.categories) + 1, len(codes)))
        columns[codes, np.arange(len(codes))] = 1
        columns[:, codes < 0] = np.nan
        return list(columns)

    def decode(self, columns: Floats, coding: Coding) -> Any:
        codes = np.where(columns[:, :-1].max(axis=1) > 0, columns[:, :-1].argmax(axis=1), -1)
        return pd.Categorical.from_codes(codes, list(self.categories), self.ordered)
