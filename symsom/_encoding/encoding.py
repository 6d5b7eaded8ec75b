"""A whole table as one float64 matrix, and prototypes back in the table's form."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from .._kernels import kernels, threads
from .._types import Cells, Floats, Labels, Mask, Table
from ..table import HistogramArray, ModalDtype
from ..table._cells import cell_error
from ..table._pandas import column_arrays
from .histograms import Quantiles
from .inputs import Inputs, as_table, check_form
from .matching import match_frame
from .slicing import choose_slices
from .variables import (
    Category,
    Coding,
    Interval,
    Loss,
    Number,
    Shares,
    Variable,
    decode_interval,
    encode_interval,
)

MAX_CATEGORIES = 2_000
FEW_CATEGORIES = 32
MAX_INDICATORS = 256  # of the variables that have more, up to which they are quicker than codes
MAX_UNSEEN = 0.2  # the share of a variable's values, past which unknown categories earn a warning

_UNKNOWN = Inputs(())  # stands for a column for each variable


class Layout(NamedTuple):
    """Where each variable lies in the matrix. A group is the columns that share a weight."""

    spans: list[slice]  # each variable's columns
    own: int  # the first `own` columns take the distance's loss, and the rest the squared one
    factors: Floats  # (columns,)
    group: Labels  # (columns,)
    variable: Labels  # (groups,)


@dataclass(frozen=True)
class Encoding:
    variables: tuple[Variable, ...]
    coding: Coding
    named: bool  # learned from a DataFrame
    inputs: Inputs = _UNKNOWN

    def __post_init__(self) -> None:
        if not self.inputs or not self.inputs.columns:
            object.__setattr__(self, "inputs", Inputs(tuple(self.names)))

    @classmethod
    def learn(
        cls,
        sample: Table,
        n_rows: int,
        coding: Coding,
        inputs: Inputs = _UNKNOWN,
        *,
        pairwise: bool = False,
    ) -> Self:
        """Choose the columns for a table of `n_rows`, from some of its rows.

        With `pairwise`, rows will be compared with each other, and not only with prototypes.
        """
        if not isinstance(sample, pd.DataFrame):
            kind = Interval if sample.ndim == 3 else Number
            return cls(tuple(map(kind, range(sample.shape[1]))), coding, named=False)
        if not sample.columns.is_unique:
            repeated = sample.columns[sample.columns.duplicated()][0]
            raise ValueError(f"several variables are named {repeated!r}: rename them")
        columns = dict(zip(sample.columns, column_arrays(sample), strict=True))
        histograms = {n: c for n, c in columns.items() if isinstance(c, HistogramArray)}
        sliced = choose_slices(histograms, coding, n_rows, pairwise) if histograms else {}
        variables = (sliced.get(name) or _learn(name, cells) for name, cells in columns.items())
        return cls(tuple(variables), coding, True, inputs)

    @cached_property
    def names(self) -> list[Hashable]:
        return [variable.name for variable in self.variables]

    @cached_property
    def layout(self) -> Layout:
        coding = self.coding
        factors = [variable.factors(coding) for variable in self.variables]
        parts = [1 + (coding.split and variable.splits) for variable in self.variables]
        own = [coding.loss != Loss.SQUARED and v.takes_loss(coding) for v in self.variables]
        order = np.argsort(np.logical_not(own), kind="stable")
        widths = np.array([len(factor) for factor in factors])
        stops = np.empty_like(widths)
        stops[order] = np.cumsum(widths[order])
        group = np.repeat(np.cumsum(parts)[order] - 1, widths[order]).astype(np.int32)
        group[stops - widths] -= np.array(parts, np.int32) - 1
        return Layout(
            list(map(slice, (stops - widths).tolist(), stops.tolist())),
            int(widths[own].sum()),
            np.concatenate([factors[j] for j in order]),
            group,
            np.repeat(np.arange(len(parts), dtype=np.int32), parts),
        )

    @property
    def width(self) -> int:
        return len(self.layout.group)

    @cached_property
    def group_names(self) -> list[str]:
        parts = " (location)", " (spread)"
        return [
            f"{variable.name}{part}"
            for variable in self.variables
            for part in (parts if self.coding.split and variable.splits else [""])
        ]

    def spans_of(self, kind: type[Variable]) -> list[slice]:
        pairs = zip(self.variables, self.layout.spans, strict=True)
        return [span for variable, span in pairs if type(variable) is kind]

    @cached_property
    def residuals(self) -> Labels:
        """The histograms' residual columns, in which a prototype has 0."""
        pairs = zip(self.variables, self.layout.spans, strict=True)
        last = [span.stop - 1 for v, span in pairs if isinstance(v, Quantiles) and v.residual]
        return np.array(last, np.int32)

    @cached_property
    def coded(self) -> list[int]:
        """The variables whose indicator columns are too many to hold for every row."""
        sizes = {j: len(v.categories) for j, v in enumerate(self.variables) if type(v) is Category}
        large = [j for j, size in sizes.items() if size > FEW_CATEGORIES]
        return large if sum(sizes[j] for j in large) > MAX_INDICATORS else []

    def variable_at(self, column: int) -> Hashable:
        return self.names[self.layout.variable[self.layout.group[column]]]

    @cached_property
    def _array_shape(self) -> tuple[int, ...] | None:
        """The shape of a row in an array of these variables, if an array can hold them."""
        kinds = {type(variable) for variable in self.variables}
        shape = len(self.variables), *[2] * (kinds == {Interval})
        return shape if kinds in ({Interval}, {Number}) else None

    def match(self, X: Any, owner: str) -> Table:
        """Return X as a table of the fitted variables, in their order, or say how it differs."""
        table, columns = check_form(X), self.inputs.columns
        if (
            self.inputs.pairs
            and isinstance(table, np.ndarray)
            and table.shape[1:] == (len(columns),)
        ):
            table = pd.DataFrame(table, columns=columns, copy=False)
        is_frame = isinstance(table, pd.DataFrame)
        if is_frame and self.named:
            return match_frame(table, self.variables, self.inputs, owner)
        if is_frame and table.shape[1:] != self._array_shape:
            table = as_table(table)
        if table.shape[1] != len(self.variables):
            raise ValueError(
                f"X has {table.shape[1]} features, but {owner} is expecting "
                f"{len(columns if table.ndim == 2 else self.variables)} features as input"
            )
        if not is_frame and table.shape[1:] != self._array_shape:
            kinds = " and ".join(sorted({variable.kind for variable in self.variables}))
            raise ValueError(f"X has shape {table.shape}, but {owner} was fitted on {kinds} cells")
        return table

    def keeps_single(self, array: np.ndarray) -> bool:
        """Say whether an array is float32 that the kernels can read as it is."""
        centred = array.ndim == 3 and self.coding.centred
        return array.dtype == np.float32 and self.coding.loss == Loss.SQUARED and not centred

    def encode(
        self,
        table: Table,
        first_row: int = 0,
        check: bool = True,
        *,
        quiet: bool = False,
        compact: bool = False,
    ) -> tuple[Floats, bool]:
        """Return the matrix, which may be a view of `table`, and whether it may have gaps.

        If `compact`, float32 may stay as it is, and a `coded` variable is one column of codes.
        """
        columns: Sequence[int] = range(self.width)
        if isinstance(table, pd.DataFrame):
            values, columns = self._encode_frame(table, check and not quiet, compact)
            rows = table.index
        else:
            dtype: Any = np.float32 if compact and self.keeps_single(table) else np.float64
            values = np.ascontiguousarray(table, dtype).reshape(len(table), self.width)
            rows = range(first_row, first_row + len(table))
        is_upper = np.zeros(len(columns))
        is_upper[1::2] = table.ndim == 3
        bad, gaps = kernels.inspect(values, is_upper, threads()) if check else (None, True)
        if bad is not None:
            row, column = divmod(bad, len(columns))
            problem = _problem(values[row].astype(float), column, bool(is_upper[column]))
            raise cell_error(row, rows, self.variable_at(columns[column]), problem)

        def refuse(cells: Mask, problem: str) -> None:
            for row, column in np.argwhere(cells)[:1].tolist():
                raise cell_error(row, rows, self.variable_at(columns[column]), problem)

        if check and self.coding.loss == Loss.KULLBACK_LEIBLER:
            refuse(values < 0, "distance='kl' takes no negative value")
        if check and gaps and not self.coding.takes_gaps:
            refuse(np.isnan(values), "this distance takes no missing cell (NaN): impute it first")
        if self.coding.centred and table.ndim == 3:
            bounds, values = values, np.empty_like(values)
            for start in range(0, len(values), 1024):  # small temporaries stay in the cache
                source, target = bounds[start : start + 1024], values[start : start + 1024]
                target[:, ::2], target[:, 1::2] = encode_interval(
                    source[:, ::2], source[:, 1::2], self.coding
                )
        return values, gaps

    def _encode_frame(
        self, frame: pd.DataFrame, warn: bool, compact: bool
    ) -> tuple[Floats, list[int]]:
        """Return the matrix, and which of the layout's columns it has."""
        columns: list[Floats | None] = [None] * self.width
        coded = {self.variables[j].name for j in self.coded} if compact else set()
        arrays = column_arrays(frame)
        for variable, span, cells in zip(self.variables, self.layout.spans, arrays, strict=True):
            is_code = bool(coded) and variable.name in coded
            if is_code and isinstance(variable, Category) and variable.accepts(cells):
                found = variable.codes(cells)
                columns[span.start] = np.where(found < 0, np.nan, found)
                if warn:
                    _warn_of_unseen(variable, found[found >= 0] == len(variable.categories))
            elif variable.accepts(cells):
                encoded = variable.encode(cells, self.coding)
                columns[span] = map(np.ascontiguousarray, encoded)
                if warn and isinstance(variable, Shares):
                    _warn_of_unseen(variable, encoded[-1])
            elif pd.isna(cells).all():  # a column of nothing has no type to speak of
                size = 1 if is_code else span.stop - span.start
                columns[span.start : span.start + size] = [np.full(len(frame), np.nan)] * size
            else:
                raise ValueError(
                    f"variable {variable.name!r} has dtype {cells.dtype}, "
                    f"but was fitted on {variable.kind} cells"
                )
        kept = {c: column for c, column in enumerate(columns) if column is not None}
        return kernels.interleave(list(kept.values()), threads()), list(kept)

    def decode(self, values: Floats, as_frame: bool) -> Table:
        if as_frame:
            pairs = zip(self.variables, self.layout.spans, strict=True)
            return pd.DataFrame({v.name: v.decode(values[:, s], self.coding) for v, s in pairs})
        if isinstance(self.variables[0], Number):
            return values.copy()
        return np.stack(decode_interval(values[:, ::2], values[:, 1::2], self.coding), axis=2)


def _learn(name: Hashable, column: Cells) -> Variable:
    dtype = column.dtype
    if isinstance(dtype, ModalDtype | pd.CategoricalDtype):
        if len(dtype.categories) > MAX_CATEGORIES:
            raise ValueError(
                f"variable {name!r} has {len(dtype.categories):,} categories, and the limit is "
                f"{MAX_CATEGORIES:,}: drop it, or merge the rare ones"
            )
        if isinstance(dtype, ModalDtype):
            return Shares(name, dtype.categories)
        return Category(name, tuple(dtype.categories.tolist()), bool(dtype.ordered))
    for variable in Interval(name), Number(name):
        if variable.accepts(column):
            return variable
    is_text = pd.api.types.is_string_dtype(dtype)
    holds = "text" if is_text else f"{dtype} values"
    raise ValueError(
        f"variable {name!r} holds {holds}: drop it, or make it a category with "
        f"X.astype({{{name!r}: 'category'}})" + ". Write an interval as [1, 2]" * is_text
    )


def _warn_of_unseen(variable: Shares, unseen: Floats) -> None:
    """Warn if the cells' shares of unknown categories, NaN where missing, are large."""
    if (unseen > 0).any() and (share := np.nanmean(unseen)) > MAX_UNSEEN:
        warnings.warn(
            f"variable {variable.name!r}: {share:.0%} of its values are categories that the fit "
            f"did not see, and match no prototype. Its own include {list(variable.categories[:5])}",
            stacklevel=2,
        )


def _problem(row: Floats, column: int, is_upper: bool) -> str:
    value = row[column]
    if np.isinf(value):
        return "the value is infinite"
    if abs(value) > kernels.largest_value:
        return f"{value} is beyond the limit of {kernels.largest_value:g}"
    lower = row[column - is_upper]
    fault = "lower > upper" if lower > value else "one bound missing: give both or neither"
    return f"[{lower}, {value}] has {fault}"
