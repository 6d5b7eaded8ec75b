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
from .rows import DENSE_VALUES, Block, Rows

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Partition:
    rows: Rows
    costs: CostTable  # those that made it
    membership: Membership
    own_moments: Floats  # (runs, units, line), before any smoothing
    memo: dict[str, Any] = field(default_factory=dict)  # what a distance derives from the labels

    @classmethod
    def assign(cls, rows: Rows, costs: CostTable, membership: Membership) -> Self:
        rule, table = membership.simplify(costs)
        return cls(rows, costs, membership, rows.relabel(partial(rule.assign, table)))

    def under(self, membership: Membership) -> Self:
        """Return the same labels, seen through another neighbourhood."""
        return self if membership is self.membership else replace(self, membership=membership)

    @cached_property
    def moments(self) -> Floats:
        """For each unit: the sums of h (x - origin), of h (x - origin)^2 and of h."""
        neighborhood = self.membership.neighborhood
        return neighborhood.smooth(self.own_moments) if neighborhood else self.own_moments

    @cached_property
    def observed(self) -> Floats:
        """The sum of h, as (runs, units, groups or 1)."""
        return self.costs.space.observed(self.moments)

    def total(
        self, function: Callable[[Floats, Floats], T], run: int, merge: Callable[[T, T], T] = add
    ) -> T:
        """Merge `function(values, s h)` over slabs of rows: one more pass."""
        costs, membership = self.costs, self.membership

        def over(block: Block) -> T:
            slabs = block.slabs(costs.slab_width(), DENSE_VALUES)
            return reduce(
                merge, (function(s.values, membership.shares(costs, s, run)) for s in slabs)
            )

        return self.rows.total(over, merge)

    def sums(self, function: Callable[[int, Floats, Floats], Floats]) -> Floats:
        """Stack each run's sum of `function(run, values, s h)`."""
        runs = range(len(self.own_moments))
        return np.array([self.total(partial(function, run), run) for run in runs])
