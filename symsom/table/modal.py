"""Modal values, which are shares over categories, as the cells of a pandas column."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.extensions import ExtensionDtype, register_extension_dtype

from ._cells import Cell, CellArray, Floats, RowNames, cell_error, divisors, is_missing

_N_PRINTED = 3
_MAX_SHARES, _MAX_SHARES_PER_ENTRY = 2**25, 1000


class Modal(Cell):
    """One immutable distribution over categories.

    Parameters
    ----------
    shares : mapping
        Each category's share, percentage or count. They are divided by their sum.
    """

    __slots__ = ("_categories", "_shares")

    def __init__(self, shares: Mapping[Any, float]) -> None:
        shares = dict(shares)
        self._categories = ModalDtype(shares).categories
        self._shares = _clean_shares(
            [list(shares.values())], self._categories, lambda _, problem: ValueError(problem)
        )[0]
        self._shares.flags.writeable = False
        if not self._shares.sum() > 0:
            raise ValueError("a modal value needs a category with a positive share")

    @property
    def categories(self) -> tuple[Hashable, ...]:
        """The categories, some of which may have no share."""
        return self._categories

    @property
    def shares(self) -> Floats:
        """The categories' shares, which sum to 1."""
        return self._shares

    def to_dict(self) -> dict[Hashable, float]:
        """Return each category's share."""
        return dict(zip(self._categories, self._shares.tolist(), strict=True))

    def _held(self) -> list[tuple[Hashable, float]]:
        return [(category, share) for category, share in self.to_dict().items() if share]

    def _key(self) -> Hashable:
        return frozenset(self._held())

    def _brief(self) -> str:
        held = sorted(self._held(), key=lambda item: -item[1])
        parts = [f"{category}: {share:.0%}" for category, share in held[:_N_PRINTED]]
        return "{" + ", ".join(parts) + (", ...}" if len(held) > _N_PRINTED else "}")

    def __str__(self) -> str:
        return "{" + "; ".join(f"{name}, {share}" for name, share in self.to_dict().items()) + "}"

    def __repr__(self) -> str:
        return f"Modal({self.to_dict()})"


@register_extension_dtype
class ModalDtype(ExtensionDtype):
    """The dtype of a column of `Modal` cells, named ``"modal"``.

    Parameters
    ----------
    categories : iterable, optional
        Distinct labels. Without any, a column takes the categories of its cells.
    """

    name = "modal"
    type = Modal
    _metadata = ("categories",)

    def __init__(self, categories: Iterable[Hashable] = ()) -> None:
        self.categories = tuple(
            label.item() if isinstance(label, np.number | np.str_ | np.bool_) else label
            for label in categories
        )
        seen = set()
        for label in self.categories:
            if label in seen or is_missing(label):
                raise ValueError(f"the category {label!r} is repeated or is a missing value")
            seen.add(label)

    @classmethod
    def construct_array_type(cls) -> Any:
        return ModalArray

    def __repr__(self) -> str:
        # Parquet files record a dtype by this text.
        return self.name + json.dumps(self.categories, default=str, ensure_ascii=False)

    __str__ = __repr__

    @classmethod
    def construct_from_string(cls, string: str) -> Self:
        if isinstance(string, str) and string.startswith(f"{cls.name}["):
            try:
                labels = json.loads(string.removeprefix(cls.name))
                return cls(tuple(label) if isinstance(label, list) else label for label in labels)
            except ValueError as error:
                raise TypeError(f"Cannot construct a 'ModalDtype' from '{string}'") from error
        return super().construct_from_string(string)

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, str) and other == self.name) or super().__eq__(other)

    __hash__ = ExtensionDtype.__hash__

    def _get_common_dtype(self, dtypes: Sequence[Any]) -> ModalDtype | None:
        if not all(isinstance(dtype, ModalDtype) for dtype in dtypes):
            return None
        return _union(dtype.categories for dtype in dtypes)

    def __from_arrow__(self, column: Any) -> ModalArray:
        import pyarrow.compute as pc

        shares = np.empty((len(column), len(self.categories)))
        for k in range(len(self.categories)):
            shares[:, k] = pc.struct_field(column, k)
        return ModalArray.from_shares(shares, self.categories)


class ModalArray(CellArray):
    """A column of modal values over one set of categories.

    Parameters
    ----------
    cells : iterable of Modal or of mappings
        None or NaN is a missing cell. `from_shares` is far quicker for many cells.
    """

    def __init__(self, cells: Iterable[Modal | Mapping[Any, float] | float | None]) -> None:
        mappings: list[Mapping[Any, float]] = []
        for row, cell in enumerate(cells):
            if isinstance(cell, Modal | Mapping):
                mappings.append(cell.to_dict() if isinstance(cell, Modal) else cell)
            elif is_missing(cell):
                mappings.append({})
            else:
                raise TypeError(f"row {row}: expected a Modal or a missing value, got {cell!r}")
        categories = _union(mappings).categories
        shares = [[mapping.get(label, 0.0) for label in categories] for mapping in mappings]
        shape = len(mappings), len(categories)
        self.__setstate__(self.from_shares(np.reshape(shares, shape), categories).__getstate__())

    @classmethod
    def from_shares(
        cls,
        shares: ArrayLike,
        categories: Iterable[Hashable],
        *,
        rows: RowNames | None = None,
        variable: Hashable = None,
    ) -> Self:
        """Build a column from a table with a row per cell.

        Parameters
        ----------
        shares : array-like of shape (n_cells, n_categories)
            Shares, percentages or counts. A row of NaN or of zeros is missing.
        categories : iterable
            The columns' labels.
        rows, variable : optional
            The labels by which an error names a bad cell.
        """
        try:
            dtype = ModalDtype(categories)
        except ValueError as error:
            if variable is None:
                raise
            raise ValueError(f"variable {variable!r}: {error}") from None
        shares = _clean_shares(
            shares, dtype.categories, lambda row, problem: cell_error(row, rows, variable, problem)
        )
        return cls._wrap(dtype, shares)

    @property
    def categories(self) -> tuple[Hashable, ...]:
        """The labels of the columns of `shares`."""
        return self.dtype.categories

    @property
    def shares(self) -> Floats:
        """An (n_cells, n_categories) array whose rows sum to 1, or are NaN where missing."""
        return self._buffers[0]

    def __len__(self) -> int:
        return len(self.shares)

    def isna(self) -> NDArray[np.bool_]:
        return np.isnan(self.shares[:, 0]) if self.categories else np.ones(len(self), dtype=bool)

    def _cell(self, position: int) -> Modal | float:
        shares = self.shares[position]
        if not (shares.size and shares[0] >= 0):
            return np.nan
        cell = Modal.__new__(Modal)
        cell._categories, cell._shares = self.categories, shares
        return cell

    def _gather(self, positions: NDArray[np.intp]) -> Self:
        if not len(self):
            return self._wrap(self.dtype, np.full((len(positions), len(self.categories)), np.nan))
        shares = self.shares.take(positions, axis=0)
        shares[positions < 0] = np.nan
        return self._wrap(self.dtype, shares)

    def _recode(self, dtype: ModalDtype) -> Self:
        """Express the same cells over other categories."""
        if dtype == self.dtype:
            return self.copy()
        places = {label: k for k, label in enumerate(dtype.categories)}
        shares = np.zeros((len(self), len(places)))
        for label, column in zip(self.categories, self.shares.T, strict=True):
            if label in places:
                shares[:, places[label]] = column
            elif (column > 0).any():
                problem = f"{label!r} is not among the column's categories"
                raise cell_error(int((column > 0).argmax()), None, None, problem)
        shares[self.isna()] = np.nan
        return self._wrap(dtype, shares)

    def _matches(self, other: Self) -> NDArray[np.bool_]:
        dtype = _union([self.categories, other.categories])
        return (self._recode(dtype).shares == other._recode(dtype).shares).all(axis=1)

    def _values_for_argsort(self) -> NDArray[np.intp]:
        return np.unique(-np.nan_to_num(self.shares), axis=0, return_inverse=True)[1].ravel()

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Self:
        scalars = getattr(scalars, "array", scalars)
        column = scalars if isinstance(scalars, cls) else cls(scalars)
        if isinstance(dtype, str):
            dtype = ModalDtype.construct_from_string(dtype)
        return column._recode(dtype if dtype is not None and dtype.categories else column.dtype)

    def _as_column(self, value: Any) -> Self:
        return super()._as_column(value)._recode(self.dtype)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        dtype = _union(part.categories for part in to_concat)
        return cls._wrap(dtype, np.concatenate([part._recode(dtype).shares for part in to_concat]))

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow as pa

        if not self.categories:  # Parquet has no struct without fields
            return pa.nulls(len(self))
        names = [str(label) for label in self.categories]
        return pa.StructArray.from_arrays(list(self.shares.T), names, mask=pa.array(self.isna()))


def from_entries(
    owners: ArrayLike, labels: Any, shares: Floats, rows: RowNames, variable: Hashable
) -> ModalArray:
    """Build a column from each entry's row, label and share. Labels may be a Categorical."""
    codes, categories = pd.factorize(labels)
    if isinstance(labels, pd.Categorical):
        codes, categories = labels.codes, labels.categories
    if len(rows) * len(categories) > max(_MAX_SHARES, _MAX_SHARES_PER_ENTRY * len(codes)):
        raise ValueError(
            f"variable {variable!r} has {len(categories):,} categories in {len(rows):,} rows, "
            "which is too many for a modal variable: merge the rare ones"
        )
    table = np.zeros((len(rows), len(categories)))
    np.add.at(table, (np.asarray(owners, int), codes), shares)
    return ModalArray.from_shares(table, categories, rows=rows, variable=variable)


def _union(label_sets: Iterable[Iterable[Hashable]]) -> ModalDtype:
    return ModalDtype(dict.fromkeys(label for labels in label_sets for label in labels))


def _clean_shares(
    shares: ArrayLike, categories: Sequence[Hashable], error: Callable[[int, str], ValueError]
) -> Floats:
    """Return a checked and normalised copy; `error(row, problem)` words a refusal."""
    table = np.array(shares, dtype=np.float64, order="C")
    if table.ndim != 2 or table.shape[1] != len(categories):
        raise ValueError(f"shares must have shape (n_cells, {len(categories)}), got {table.shape}")
    bad = ~((table >= 0) & (table < np.inf))
    if bad.any():
        bad[np.isnan(table).all(axis=1)] = False
    if bad.any():
        row, k = divmod(int(bad.argmax()), len(categories))
        fault = "is negative" if table[row, k] < 0 else "is not finite"
        raise error(row, f"the share {table[row, k]} of category {categories[k]!r} {fault}")
    with np.errstate(over="ignore", invalid="ignore"):  # a row of zeros becomes NaN
        totals = table.sum(axis=1)
        table /= divisors(totals)[:, None]
    if np.isinf(totals).any():
        raise error(int(np.isinf(totals).argmax()), "the shares are too large to add up")
    return table
