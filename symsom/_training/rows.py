"""Rows as the loop sees them: blocks that a function runs over, with the results merged."""

import operator
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from tempfile import TemporaryFile
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from .._encoding import Encoding, take_rows
from .._types import Floats, Index, Labels, Positions, Table
from .codes import Codes

T = TypeVar("T")

DENSE_VALUES = 2**19  # in a slab of costs or memberships, so that it stays in the cache
BLOCK_VALUES = 2**22  # in a block of a table that is not held in memory
RESIDENT_VALUES = 2**28  # the largest encoded copy of a table that is kept between passes
MAPPED_BYTES = 2**26  # from which a memory map's per-row results are mapped from files too


@dataclass(frozen=True)
class Block:
    values: Floats  # (rows, columns), NaN where missing; float32 if the table is
    weights: Floats | None
    labels: Labels  # (runs, rows): -1 before the first pass, and for an empty row
    gaps: bool
    codes: Codes | None = None  # if some variables are held as codes

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "Block":
        """Wrap encoded rows that have no labels yet."""
        labels = np.full((1, len(values)), -1, np.int32)
        return cls(np.ascontiguousarray(values), weights, labels, bool(np.isnan(values).any()))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def ranges(self, work_per_row: int, budget: int) -> Iterator[slice]:
        """Yield equal ranges, of at most `budget` work: that bounds memory and Ctrl-C's delay."""
        n = len(self)
        count = -(-n // max(1, budget // work_per_row))
        for k in range(count):
            yield slice(n * k // count, n * (k + 1) // count)

    def slabs(self, work_per_row: int, budget: int) -> Iterator["Block"]:
        """Yield those ranges of the rows, widened."""
        if self.codes or self.values.dtype != np.float64:
            width = self.codes.encoding.width if self.codes else self.values.shape[1]
            work_per_row = max(work_per_row, budget * width // DENSE_VALUES)
        return map(Block.widened, self.parts(work_per_row, budget))

    def parts(self, work_per_row: int, budget: int) -> Iterator["Block"]:
        """Yield those ranges of the rows, as they are held."""
        return map(self.part, self.ranges(work_per_row, budget))

    def widened(self) -> "Block":
        """Return the rows in float64, with all their columns."""
        if self.codes:
            return replace(self, values=self.codes.indicators(self.values), codes=None)
        if self.values.dtype == np.float64:
            return self
        return replace(self, values=self.values.astype(np.float64))

    def part(self, rows: Index) -> "Block":
        weights = None if self.weights is None else self.weights[rows]
        return Block(self.values[rows], weights, self.labels[:, rows], self.gaps, self.codes)


def join(function: Callable[[Block], Any], blocks: Iterable[Block], result: Any, width: int) -> Any:
    start = 0
    for block in blocks:
        for slab in block.parts(width, DENSE_VALUES):
            result[start : start + len(slab)] = function(slab)
            start += len(slab)
    return result


def sample_positions(n_rows: int, size: int) -> np.ndarray:
    """Choose rows by position alone, so that every source of one table gives one sample."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def stack(tables: list[Table]) -> Table:
    """Join pieces of one table, each of which may know only some of the categories."""
    if not isinstance(tables[0], pd.DataFrame):
        return np.concatenate(tables)
    whole = pd.concat(tables)
    for position in range(whole.shape[1]):
        dtypes = [table.dtypes.iloc[position] for table in tables]
        known = [dtype.categories for dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)]
        if known and whole.dtypes.iloc[position] != "category":
            column = whole.iloc[:, position].astype(object)
            every = pd.Categorical([*(name for names in known for name in names), *column.unique()])
            whole.isetitem(position, column.astype(every.dtype).array)
    return whole


def check_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows")
    weights = check_each_weight(np.ascontiguousarray(np.broadcast_to(weights, n_rows)))
    if weights.max() <= 1e-100:
        raise ValueError("sample_weight is zero in every row")
    return weights


def check_each_weight(weights: Floats, first_row: int = 0) -> Floats:
    if len(weights) and not 0 <= weights.min() <= weights.max() < 1e100:
        row = np.argmin((weights >= 0) & (weights < 1e100))
        raise ValueError(
            f"sample_weight is {weights[row]} in row {first_row + row}: it must be in [0, 1e100)"
        )
    return weights


def encodes_as_itself(array: Table, encoding: Encoding) -> bool:
    return array.dtype == np.float64 and not (array.ndim == 3 and encoding.coding.centred)


def _mapped_from_file(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return an array in a temporary file, which goes when the array does."""
    with TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # a full disk is then an error now, not a crash later
            os.posix_fallocate(file.fileno(), 0, int(np.prod(shape)) * np.dtype(dtype).itemsize)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class Rows(ABC):
    """An encoded table, with the labels that the last pass gave it."""

    count: int
    # Once a pass has checked every cell, whether any is missing. Until then, None.
    gaps: bool | None = None
    # The only block, if the whole table is held in memory with all its columns.
    resident: Block | None = None

    @cached_property
    def cache(self) -> dict[str, Any]:
        """What a distance derives from the values, and keeps from pass to pass."""
        return {}

    def settle(self) -> None:  # noqa: B027
        """Get ready for many passes."""

    @abstractmethod
    def total(self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add) -> T:
        """Run a function on each block, and merge the results in row order."""

    def relabel(self, function: Callable[[Block], Floats]) -> Floats:
        """Like `total`, for a function that overwrites its block's labels."""
        return self.total(function)

    @abstractmethod
    def per_row(self, function: Callable[[Block], Any], width: int, template: Any) -> Any:
        """Join a function's results for slabs of rows, where a row is worth `width` values.

        The slabs are not widened. A result is shaped and typed like `template`, which has no rows.
        """

    @abstractmethod
    def reset(self, runs: int) -> None:
        """Forget the labels, and make room for those of `runs` runs."""

    @abstractmethod
    def sample(self, size: int) -> Block:
        """Return at most `size` rows of positive weight, in memory."""

    @abstractmethod
    def without(self, positions: Positions) -> Self:
        """Return the same rows, with no weight at these positions. Those still get labels."""


class BlockRows(Rows):
    """Rows that this process goes through itself, a block at a time."""

    weights: Floats | None

    @abstractmethod
    def _block(self, rows: Index) -> Block: ...

    def blocks(self) -> Iterator[Block]:
        yield self._block(slice(None))

    def _allocate(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.empty(shape, dtype)

    def reset(self, runs: int) -> None:
        self._labels = np.empty((0, 0), np.int32)  # free the old ones first
        self._labels = self._allocate((runs, self.count), np.int32)
        self._labels.fill(-1)

    def total(self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add) -> T:
        return reduce(merge, map(function, self.blocks()))

    def per_row(self, function: Callable[[Block], Any], width: int, template: Any) -> Any:
        result = self._allocate((self.count, *template.shape[1:]), template.dtype)
        return join(function, self.blocks(), result, width)

    def without(self, positions: Positions) -> Self:
        rest = copy(self)
        rest.cache, rest.weights = {}, self._allocate((self.count,), np.float64)
        rest.weights[:] = 1 if self.weights is None else self.weights
        rest.weights[positions] = 0
        rest.reset(1)
        return rest

    def labels(self) -> Labels:
        """Return the first run's labels."""
        return self._labels[0]

    def sample(self, size: int) -> Block:
        if self.weights is None or self.weights.all():
            chosen = slice(None) if self.count <= size else sample_positions(self.count, size)
            return self._block(chosen).widened()
        counted = np.flatnonzero(self.weights)
        return self._block(counted[sample_positions(len(counted), size)]).widened()


class EncodedRows(BlockRows):
    """Rows that are encoded and checked already, such as a sample or some of a stream."""

    def __init__(self, block: Block) -> None:
        self.values, self.weights, self.gaps = block.values, block.weights, block.gaps
        self.count = len(block)
        self.reset(1)

    def _block(self, rows: Index) -> Block:
        return self.resident.part(rows)

    def reset(self, runs: int) -> None:
        super().reset(runs)
        self.resident: Block = Block(self.values, self.weights, self._labels, bool(self.gaps))


class LocalRows(BlockRows):
    """An array, a memory map or a DataFrame. What is too large to keep is encoded on each pass."""

    def __init__(
        self, table: Table, encoding: Encoding, weights: Floats | None = None, first_row: int = 0
    ) -> None:
        self.table, self.encoding, self.count = table, encoding, len(table)
        self.weights, self.first_row = weights, first_row
        self.codes = Codes(encoding) if encoding.coded else None
        self.width = len(self.codes.kept) if self.codes else encoding.width
        size, self.mapped = self.count * self.width, isinstance(table, np.memmap)
        if self.mapped:
            self.streamed = size > BLOCK_VALUES
        else:
            self.streamed = size > RESIDENT_VALUES and not self._needs_no_copy()
        if not self.streamed:
            self._values, self.gaps = encoding.encode(table, first_row, compact=True)
        self.reset(1)

    def _needs_no_copy(self) -> bool:
        table = self.table
        if isinstance(table, pd.DataFrame):
            return False
        as_it_is = encodes_as_itself(table, self.encoding) or self.encoding.keeps_single(table)
        return as_it_is and table.flags.c_contiguous

    def _allocate(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        if self.mapped and np.prod(shape) * np.dtype(dtype).itemsize > MAPPED_BYTES:
            return _mapped_from_file(shape, dtype)
        return np.empty(shape, dtype)

    def reset(self, runs: int) -> None:
        super().reset(runs)
        if not self.streamed and not self.codes:
            self.resident = Block(self._values, self.weights, self._labels, bool(self.gaps))

    def _block(self, rows: Index, first_row: int = 0) -> Block:
        unchecked = self.gaps is None
        if self.streamed:
            part = take_rows(self.table, rows)
            values, gaps = self.encoding.encode(part, first_row, unchecked, compact=True)
        else:
            values = self._values[rows]
        weights = None if self.weights is None else self.weights[rows]
        gaps = gaps if unchecked else bool(self.gaps)
        return Block(values, weights, self._labels[:, rows], gaps, self.codes)

    def blocks(self) -> Iterator[Block]:
        if self.resident is not None:
            yield self.resident
            return
        size = max(1, BLOCK_VALUES // self.width)
        for start in range(0, self.count, size):
            yield self._block(slice(start, start + size), self.first_row + start)
