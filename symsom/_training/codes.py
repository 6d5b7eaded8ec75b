"""Rows in which a variable of many categories is one column of codes, not its indicator columns.

Prototypes and moments keep a column for each category. A row's cost is then a look-up, and its
part in the moments a count.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from .._encoding import Encoding
from .._types import Floats, Positions
from .moments import Moments


@dataclass(frozen=True, eq=False)
class Codes:
    encoding: Encoding

    @cached_property
    def spans(self) -> list[slice]:
        """The indicator columns of each variable that is held as codes."""
        return [self.encoding.layout.spans[variable] for variable in self.encoding.coded]

    @cached_property
    def kept(self) -> Positions:
        """The column that each of the rows' own stands for. That of a code is its span's first."""
        kept = np.ones(self.encoding.width, bool)
        for span in self.spans:
            kept[span.start + 1 : span.stop] = False
        return np.flatnonzero(kept)

    @cached_property
    def sources(self) -> Positions:
        """For each column, the rows' own that stands for it."""
        return np.searchsorted(self.kept, np.arange(self.encoding.width), "right") - 1

    def observed(self, values: Floats) -> Iterator[tuple[slice, Positions, Positions]]:
        """Yield each variable's span, the rows that have it, and their codes."""
        for span in self.spans:
            codes = values[:, self.sources[span.start]]
            rows = np.flatnonzero(codes >= 0)
            yield span, rows, codes[rows].astype(np.intp)

    def indicators(self, values: Floats) -> Floats:
        """Return the rows with all their columns."""
        result = values.take(self.sources, axis=1)
        for span, rows, codes in self.observed(values):
            result[:, span] *= 0  # a gap stays
            result[rows, span.start + codes] = 1
        return result

    def counts(self, values: Floats, h: Any) -> Iterator[tuple[slice, Floats]]:
        """Yield each variable's span, and its (units, categories) sums of a (rows, units) h."""
        for span, rows, codes in self.observed(values):
            shape = span.stop - span.start, len(values)
            counts = csr_array((np.ones(len(rows)), (codes, rows)), shape=shape) @ h
            yield span, (counts.toarray() if issparse(counts) else counts).T

    def moments(self, packed: Floats, values: Floats, h: Any, origin: Floats) -> Floats:
        """Return the packed moments of all the columns, from those of the rows' own."""
        moments = Moments(packed, len(self.kept)).of_columns(self.sources)
        for span, counts in self.counts(values, h):
            moments.set_indicators(span, counts, origin[span])
        return moments.packed
