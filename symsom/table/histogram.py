"""Histograms as the cells of a pandas column."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pandas.api.extensions import ExtensionDtype, register_extension_dtype

from . import _bins
from ._bins import Offsets
from ._cells import Cell, CellArray, Floats, RowNames, cell_error, is_missing

_FIELDS = ("lower", "upper", "shares")
_BARS = np.array(list("▁▂▃▄▅▆▇█"))
_N_BARS = 8


class Histogram(Cell):
    """One immutable histogram, whose values are spread evenly within each bin.

    Parameters
    ----------
    lower, upper : array-like of shape (n_bins,)
        The bins' bounds, in any order. Bins may leave gaps or have no width, but not overlap.
    shares : array-like of shape (n_bins,)
        Shares, percentages or counts. They are divided by their sum.
    """

    __slots__ = ("_bins",)

    def __init__(self, lower: ArrayLike, upper: ArrayLike, shares: ArrayLike) -> None:
        offsets, *bins = _bins.clean_bins(
            [0, np.size(lower)], lower, upper, shares, lambda _, problem: ValueError(problem)
        )
        if offsets[1] == 0:
            raise ValueError("a histogram needs a bin with a positive share")
        for values in bins:
            values.flags.writeable = False
        self._bins = tuple(bins)

    @property
    def lower(self) -> Floats:
        """The bins' lower bounds, in rising order."""
        return self._bins[0]

    @property
    def upper(self) -> Floats:
        """The bins' upper bounds."""
        return self._bins[1]

    @property
    def shares(self) -> Floats:
        """The bins' shares, which sum to 1."""
        return self._bins[2]

    def mean(self) -> float:
        """Return the mean."""
        return float(HistogramArray([self]).mean()[0])

    def std(self) -> float:
        """Return the standard deviation."""
        return float(HistogramArray([self]).std()[0])

    def quantile(self, q: ArrayLike) -> Any:
        """Return the quantile at each level in `q`."""
        return HistogramArray([self]).quantile(q)[0]

    def _key(self) -> Hashable:
        return (np.concatenate(self._bins) + 0.0).tobytes()  # adding 0 turns -0.0 into 0.0

    def _brief(self) -> str:
        start, end = self.quantile([0, 1])
        if start == end:
            return f"{start:.5g} {_BARS[-1]} {end:.5g}"
        edges = np.linspace(start, end, _N_BARS + 1)[1:-1, None]
        width = self.upper - self.lower
        passed = np.divide(
            edges - self.lower, width, out=1.0 * (edges > self.lower), where=width > 0
        )
        mass = np.diff(passed.clip(0, 1) @ self.shares, prepend=0, append=1)
        heights = np.rint((mass / mass.max()).round(9) * (len(_BARS) - 1)).astype(int)
        return f"{start:.5g} {''.join(_BARS[heights])} {end:.5g}"

    def __str__(self) -> str:
        bins = zip(*(values.tolist() for values in self._bins), strict=True)
        return "{" + "; ".join(f"[{low}, {high}), {share}" for low, high, share in bins) + "}"

    def __repr__(self) -> str:
        return "Histogram({}, {}, {})".format(*(values.tolist() for values in self._bins))


@register_extension_dtype
class HistogramDtype(ExtensionDtype):
    """The dtype of a column of `Histogram` cells, named ``"histogram"``."""

    name = "histogram"
    type = Histogram

    @classmethod
    def construct_array_type(cls) -> Any:
        return HistogramArray

    def __repr__(self) -> str:
        return self.name

    def __from_arrow__(self, column: Any) -> HistogramArray:
        import pyarrow.compute as pc

        bins = pc.list_flatten(column)
        offsets = _bins.offsets_of(pc.list_value_length(column).fill_null(0))
        flat = (np.asarray(pc.struct_field(bins, field)) for field in _FIELDS)
        return HistogramArray.from_bins(offsets, *flat)


class HistogramArray(CellArray):
    """A column of histograms, each with bins of its own.

    Parameters
    ----------
    cells : iterable of Histogram
        None or NaN is a missing cell. `from_bins` is far quicker for many cells.
    """

    def __init__(self, cells: Iterable[Histogram | float | None]) -> None:
        no_bins = (np.empty(0),) * 3
        bins: list[tuple[Floats, ...]] = [no_bins]
        for row, cell in enumerate(cells):
            if not (isinstance(cell, Histogram) or is_missing(cell)):
                raise TypeError(f"row {row}: expected a Histogram or a missing value, got {cell!r}")
            bins.append(cell._bins if isinstance(cell, Histogram) else no_bins)
        offsets = _bins.offsets_of([len(cell[0]) for cell in bins[1:]])
        flat = map(np.concatenate, zip(*bins, strict=True))
        self.__setstate__((HistogramDtype(), [offsets, *flat]))

    @classmethod
    def from_bins(
        cls,
        offsets: ArrayLike,
        lower: ArrayLike,
        upper: ArrayLike,
        shares: ArrayLike,
        *,
        rows: RowNames | None = None,
        variable: Hashable = None,
    ) -> Self:
        """Build a column from the bins of all its cells, laid end to end.

        Parameters
        ----------
        offsets : array-like of shape (n_cells + 1,)
            Cell i has the bins ``offsets[i]:offsets[i + 1]``.
        lower, upper, shares : array-like of shape (n_bins,)
            As for `Histogram`. A cell with no bins, or only empty ones, is missing.
        rows, variable : optional
            The labels by which an error names a bad cell.
        """

        def error(row: int, problem: str) -> ValueError:
            return cell_error(row, rows, variable, problem)

        return cls._wrap(HistogramDtype(), *_bins.clean_bins(offsets, lower, upper, shares, error))

    @property
    def offsets(self) -> Offsets:
        """Cell i has the bins ``offsets[i]:offsets[i + 1]``, and is missing if there are none."""
        return self._buffers[0]

    @property
    def lower(self) -> Floats:
        """The lower bounds of all bins."""
        return self._buffers[1]

    @property
    def upper(self) -> Floats:
        """The upper bounds of all bins."""
        return self._buffers[2]

    @property
    def shares(self) -> Floats:
        """The shares of all bins, which sum to 1 within a cell."""
        return self._buffers[3]

    def mean(self) -> Floats:
        """Return each cell's mean."""
        return _bins.means(*self._buffers)

    def std(self) -> Floats:
        """Return each cell's standard deviation."""
        return _bins.deviations(*self._buffers)

    def quantile(self, q: ArrayLike) -> Floats:
        """Return the least value below which each cell holds a share `q`.

        The result has shape (n_cells,) for one level, and (n_cells, n_levels) for several.
        """
        return _bins.quantiles(self.offsets, self.lower, self.upper, self.shares, q)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def isna(self) -> NDArray[np.bool_]:
        return self.offsets[1:] == self.offsets[:-1]

    def _cell(self, position: int) -> Histogram | float:
        offsets, lower, upper, shares = self._buffers
        start, end = offsets[position], offsets[position + 1]
        if start == end:
            return np.nan
        cell = Histogram.__new__(Histogram)
        cell._bins = lower[start:end], upper[start:end], shares[start:end]
        return cell

    def _gather(self, positions: NDArray[np.intp]) -> Self:
        starts = self.offsets[positions]
        offsets = _bins.offsets_of(np.where(positions < 0, 0, self.offsets[positions + 1] - starts))
        bins = _bins.spread(offsets, starts - offsets[:-1]) + np.arange(offsets[-1])
        return self._wrap(self.dtype, offsets, *(flat[bins] for flat in self._buffers[1:]))

    def _matches(self, other: Self) -> NDArray[np.bool_]:
        same = np.diff(self.offsets) == np.diff(other.offsets)
        left, right = (self, other) if same.all() else (self[same], other[same])
        differs = (
            (left.lower != right.lower)
            | (left.upper != right.upper)
            | (left.shares != right.shares)
        )
        same[same.copy()] = _bins.cell_sums(left.offsets, differs) == 0
        return same

    def _values_for_argsort(self) -> Floats:
        return self.mean()

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Self:
        scalars = getattr(scalars, "array", scalars)
        return scalars.copy() if isinstance(scalars, cls) else cls(scalars)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        offsets = _bins.offsets_of(np.concatenate([np.diff(part.offsets) for part in to_concat]))
        flat = zip(*(part._buffers[1:] for part in to_concat), strict=True)
        return cls._wrap(HistogramDtype(), offsets, *map(np.concatenate, flat))

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow as pa

        bins = pa.StructArray.from_arrays(self._buffers[1:], _FIELDS)
        return pa.LargeListArray.from_arrays(self.offsets, bins, mask=pa.array(self.isna()))
