"""The outcome of an assignment: what the other two steps may ask about the rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Self, TypeVar

import numpy as np

from .._types import Floats
from .costs import CostTable
from .membership import Membership
from .moments import Moments
from .rows import DENSE_VALUES, Block, Rows

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Partition:
    rows: Rows
    costs: CostTable  # those that made it
    membership: Membership
    unit_moments: Moments  # (runs, units), before any smoothing
    memo: dict[str, Any] = field(default_factory=dict)  # what a distance derives from the labels

    @classmethod
    def assign(cls, rows: Rows, costs: CostTable, membership: Membership) -> Self:
        rule, table = membership.simplify(costs)
        packed = rows.relabel(partial(rule.assign, table))
        return cls(rows, costs, membership, Moments(packed, len(costs.stats.group)))

    def under(self, membership: Membership) -> Self:
        """Return the same labels, seen through another neighbourhood."""
        return self if membership is self.membership else replace(self, membership=membership)

    @cached_property
    def moments(self) -> Moments:
        """Each unit's moments under h."""
        return self.unit_moments.smoothed(self.membership.neighborhood)

    @cached_property
    def observed(self) -> Floats:
        """The sum of h, as (runs, units, groups or 1)."""
        return self.costs.stats.observed(self.moments)

    def total(
        self, function: Callable[[Floats, Floats], T], run: int, merge: Callable[[T, T], T] = add
    ) -> T:
        """Merge `function(values, s h)` over slabs of rows: one more pass."""
        costs, membership = self.costs, self.membership

        def over(block: Block) -> T:
            slabs = block.slabs(costs.slab_width(), DENSE_VALUES)
            return reduce(merge, (function(s.values, membership.h(costs, s, run)) for s in slabs))

        return self.rows.total(over, merge)

    def sums(self, function: Callable[[int, Floats, Floats], Floats]) -> Floats:
        """Stack each run's sum of `function(run, values, s h)`."""
        runs = range(len(self.unit_moments.packed))
        return np.array([self.total(partial(function, run), run) for run in runs])
