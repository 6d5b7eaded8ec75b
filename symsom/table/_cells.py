"""What histogram and modal columns share: their life as pandas extension arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.extensions import ExtensionArray, no_default, take
from pandas.api.indexers import check_array_indexer
from pandas.api.types import is_integer, is_list_like, is_scalar, pandas_dtype

Floats = NDArray[np.float64]
RowNames: TypeAlias = Sequence[Any] | pd.Index | NDArray[Any]

# Sums of shares that differ by less than this are equal but for floating-point error.
SHARE_TOLERANCE = 1e-12


def cell_error(row: int, rows: RowNames | None, variable: Hashable, problem: str) -> ValueError:
    label = row if rows is None else pd.Index(rows)[row : row + 1].tolist()[0]
    where = "" if variable is None else f", variable {variable!r}"
    return ValueError(f"row {label!r}{where}: {problem}")


def divisors(totals: Floats) -> Floats:
    """Return what to divide shares by: 1 if they sum to 1, so that a round trip is exact."""
    return np.where(np.abs(totals - 1) < SHARE_TOLERANCE, 1.0, totals)


def is_missing(value: object) -> bool:
    return is_scalar(value) and pd.isna(value)


class Cell:
    """An immutable value, compared and hashed by `_key`."""

    __slots__ = ()

    def _key(self) -> Hashable:
        raise NotImplementedError

    def _brief(self) -> str:
        """Return text short enough for a printed table."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, type(self)) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())


class CellArray(ExtensionArray):
    """A column of cells held in flat, read-only NumPy buffers.

    Assignment replaces the buffers, so copies and slices can share them safely. They sit in a
    list, which a view shares with its base so that each sees the other's assignments.
    """

    _buffers: list[NDArray[Any]]
    _readonly = False

    @classmethod
    def _wrap(cls, dtype: Any, *buffers: NDArray[Any]) -> Self:
        array = cls.__new__(cls)
        array.__setstate__((dtype, buffers))
        return array

    def __getstate__(self) -> tuple[Any, Sequence[NDArray[Any]]]:
        return self._dtype, self._buffers

    def __setstate__(self, state: tuple[Any, Sequence[NDArray[Any]]]) -> None:
        self._dtype, self._buffers = state[0], list(state[1])
        for buffer in self._buffers:
            buffer.flags.writeable = False
        if "dask.dataframe" in sys.modules:
            _introduce_to_dask(self._dtype.__class__)

    def _cell(self, position: int) -> Any:
        """Return one cell, or NaN."""
        raise NotImplementedError

    def _gather(self, positions: NDArray[np.intp]) -> Self:
        """Return the cells at `positions`, where -1 stands for a missing one."""
        raise NotImplementedError

    def _matches(self, other: Self) -> NDArray[np.bool_]:
        """Compare cell by cell with a column of the same length."""
        raise NotImplementedError

    @property
    def dtype(self) -> Any:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffer in self._buffers)

    def copy(self) -> Self:
        return self._wrap(self.dtype, *self._buffers)

    def _as_column(self, value: Any) -> Self:
        cells = value if is_list_like(value) and not isinstance(value, dict) else [value]
        return self._from_sequence(cells, dtype=self.dtype)

    def _positions(self, key: Any) -> NDArray[np.intp]:
        """Turn any indexer into non-negative positions."""
        if isinstance(key, slice):
            return np.arange(*key.indices(len(self)))
        return np.arange(len(self))[check_array_indexer(self, key)]

    def __getitem__(self, key: Any) -> Any:
        key = _along_rows(key)
        if is_integer(key):
            if not -len(self) <= key < len(self):
                raise IndexError(f"index {key} is out of bounds for axis 0 with size {len(self)}")
            return self._cell(int(key) % len(self))
        if isinstance(key, slice) and key == slice(None):
            view = self.copy()
            view._buffers, view._readonly = self._buffers, self._readonly
            return view
        positions = self._positions(key)
        if positions.ndim != 1:
            raise IndexError("a column has one dimension")
        return self._gather(positions)

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._readonly:
            raise ValueError("Cannot modify read-only array")
        positions, cells = self._positions(_along_rows(key)), self._as_column(value)
        if len(cells) not in (1, positions.size):
            raise ValueError(f"cannot put {len(cells)} cells in {positions.size} places")
        source = np.arange(len(self))
        source[positions.ravel()] = len(self) + np.arange(len(cells))
        self._buffers[:] = self._concat_same_type([self, cells])._gather(source)._buffers

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Self:
        positions = take(np.arange(len(self)), indices, allow_fill=allow_fill, fill_value=-1)
        result = self._gather(positions)
        if allow_fill and not is_missing(fill_value):
            result[positions < 0] = fill_value
        return result

    def __eq__(self, other: object) -> Any:
        if isinstance(other, pd.Series | pd.Index | pd.DataFrame):
            return NotImplemented
        if isinstance(other, self.dtype.type):
            other = self._from_sequence([other]).repeat(len(self))
        if not isinstance(other, list | tuple | np.ndarray | ExtensionArray):
            return np.zeros(len(self), dtype=bool)
        if len(other) != len(self):
            raise ValueError("Lengths must match to compare")
        if not isinstance(other, type(self)):
            cells = [cell if isinstance(cell, self.dtype.type) else None for cell in other]
            other = self._from_sequence(cells)
        return self._matches(other) & ~self.isna()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
        cells = np.fromiter(map(self._cell, range(len(self))), dtype=object, count=len(self))
        return cells if dtype is None else cells.astype(dtype, copy=False)

    def to_numpy(self, dtype: Any = None, copy: bool = False, na_value: Any = no_default) -> Any:
        # The cells are made afresh, so the result is never a view that must be read-only.
        return super().to_numpy(dtype, True, na_value)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        dtype = pandas_dtype(dtype)
        if isinstance(dtype, type(self.dtype)) and dtype != self.dtype:
            return self._from_sequence(self, dtype=dtype)
        return super().astype(dtype, copy=copy)

    @classmethod
    def _from_factorized(cls, values: ArrayLike, original: Self) -> Self:
        return cls._from_sequence(values, dtype=original.dtype)

    def _reduce(self, name: str, **kwargs: Any) -> Any:
        if name == "count":
            return super()._reduce(name, **kwargs)
        raise TypeError(f"a {self.dtype.name} column does not support operation '{name}'")

    def _formatter(self, boxed: bool = False) -> Callable[[Any], str]:
        return lambda cell: cell._brief() if isinstance(cell, Cell) else str(cell)


def _introduce_to_dask(dtype_type: Any) -> None:
    """Tell Dask how to mock and to name a column.

    Dask slices or unpickles a column before it needs either, so doing this whenever one is made
    works in any order of imports, and on workers, without symsom ever loading Dask.
    """
    from dask.dataframe.extensions import make_array_nonempty
    from dask.tokenize import normalize_token

    array_type = dtype_type.construct_array_type()
    make_array_nonempty.register(
        dtype_type, lambda dtype: array_type._from_sequence([None, None], dtype=dtype)
    )
    normalize_token.register(dtype_type, str)
    normalize_token.register(array_type, lambda array: normalize_token(array.__getstate__()))


def _along_rows(key: Any) -> Any:
    """Drop the ellipsis from an indexer such as ``[..., rows]``."""
    parts = [part for part in (key if isinstance(key, tuple) else (key,)) if part is not ...]
    if len(parts) > 1:
        raise IndexError("too many indices for array")
    return parts[0] if parts else slice(None)
