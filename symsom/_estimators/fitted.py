"""A fitted model: all that predictions, metrics, plots and saving may ask of a fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from .._encoding import Encoding
from .._streaming.stream import Stream
from .._streaming.warm_up import WarmUp
from .._training.costs import CostTable, Model
from .._training.measuring import measure_extent, widen
from .._training.membership import Fuzzy, Hard, Membership
from .._training.moments import Moments
from .._training.objective import Distance, Objective
from .._training.outliers import far_rows
from .._training.partition import Partition
from .._training.relevance import explained
from .._training.rows import DENSE_VALUES, Block, Rows
from .._training.scaling import ColumnStatistics
from .._training.weighting import Weighting
from .._types import Floats, Index, Labels, Mask, PerRow, Positions, Table
from ..distances import NAMED
from ..grid import Grid


@dataclass(frozen=True, eq=False)
class FittedModel:
    objective: Objective
    model: Model  # one run
    membership: Membership  # of the last pass
    moments: Moments  # (units,), of the rows that each unit won in the fit
    stream: Stream
    grid: Grid | None  # of a map
    evidence: Floats | float  # for each group, that it carries the structure
    far_rows: Positions  # which had no weight in the fit
    held: WarmUp | None = None  # while a stream is warming up

    @property
    def stats(self) -> ColumnStatistics:
        return self.objective.stats

    @property
    def encoding(self) -> Encoding:
        return self.stats.encoding

    @property
    def distance(self) -> Distance:
        return self.objective.distance

    @property
    def distance_name(self) -> str:
        names = (name for name, named in NAMED.items() if named == self.distance)
        return next(names, type(self.distance).__name__)

    @property
    def weighting(self) -> Weighting:
        return self.objective.weighting

    @property
    def fuzzifier(self) -> float | None:
        return self.membership.fuzzifier if isinstance(self.membership, Fuzzy) else None

    @property
    def centres(self) -> Floats:
        """The encoded prototypes, as (units, columns)."""
        return self.model.prototypes[0]

    @property
    def units(self) -> int:
        return len(self.centres)

    @property
    def masses(self) -> Floats:
        """The weight of the rows in each unit."""
        return self.moments.masses.max(axis=1)

    @property
    def n_seen(self) -> int:
        return self.stream.seen

    @property
    def automatic(self) -> bool:
        """Whether weighting="auto" chose the variables, and then `weighting`."""
        return np.ndim(self.stats.scaling.auto_weights) > 0

    @property
    def supplementary(self) -> Mask:
        """The variables to which `feature_weights` gives no weight."""
        return self._without(self.stats.scaling.feature_weights)

    @property
    def left_out(self) -> Mask:
        """The other variables to which weighting="auto" gives none."""
        return self._without(self.stats.scaling.auto_weights) & ~self.supplementary

    def _without(self, weights: Floats | float) -> Mask:
        variable = self.encoding.layout.variable
        return np.bincount(variable, np.broadcast_to(weights, variable.shape)) == 0

    @cached_property
    def cache(self) -> dict[str, Any]:
        """What others derive from this fit. It is not saved."""
        return {}

    @cached_property
    def prototypes(self) -> Table:
        return self.encoding.decode(self.centres, self.encoding.named)

    @cached_property
    def costs(self) -> CostTable:
        return self.objective.costs(self.model)

    @cached_property
    def unregularised_costs(self) -> CostTable:
        return self.objective.unregularised.costs(self.model)

    @cached_property
    def labeller(self) -> Callable[[Block], Labels]:
        return partial(_label, *self.membership.simplify(self.costs))

    def weights(self) -> Floats:
        """Return the (units, groups) weights."""
        weights = self.objective.variable_weights(self.model.weights)[0]
        return np.ones((self.units, 1)) * weights * self.stats.scaling.auto_weights

    def importances(self) -> Floats:
        """Return each variable's part in setting the units apart, as far as others bear it out."""
        parts = self.objective.variable_gains(self.model.weights)[0] * self.stats.dispersion
        if not parts.any():
            return np.zeros(len(self.encoding.variables))
        shares = (parts / parts.sum(axis=1, keepdims=True) * self.masses[:, None]).sum(axis=0)
        if np.ndim(self.evidence):  # a file of format 1 has none, and keeps its importances
            for factor in self.evidence, explained(self.moments, self.stats):
                shares = shares * factor if (shares * factor).any() else shares
        return np.bincount(self.encoding.layout.variable, shares) / shares.sum()

    def far_among(self, rows: Rows) -> Positions:
        """Return the positions of the rows that the default weighting would set aside."""
        return far_rows(rows, widen(self.stats, rows)) if self.automatic else np.empty(0, np.intp)

    def labels(self, rows: Rows) -> PerRow:
        return rows.per_row(self.labeller, 2, np.empty(0, np.int32))

    def labelled_sample(self, rows: Rows, size: int) -> Block:
        """Return at most `size` rows with their labels, and none that is empty."""
        sample = _checked(rows).sample(size)
        labels = self.labeller(Block.of(sample.values))
        return Block(sample.values[labels >= 0], None, labels[None, labels >= 0], sample.gaps)

    def from_costs(self, rows: Rows, function: Callable[[Floats], np.ndarray]) -> PerRow:
        """Join a function's results on slabs of D without epsilon, which it may overwrite."""
        return _from_costs(rows, function, self.unregularised_costs)

    def memberships(self, rows: Rows) -> PerRow:
        """Return a fuzzy model's (rows, units) memberships."""
        return _from_costs(rows, cast(Fuzzy, self.membership).degrees, self.costs)

    def dissimilarities(
        self, values: Floats, units: Index = slice(None), centres: Floats | None = None
    ) -> Floats:
        """Return D without epsilon, from encoded rows to units or to centres with their weights."""
        centres = np.ascontiguousarray(self.centres[units] if centres is None else centres)
        costs = self.objective.unregularised.costs_as(self.model, units, centres)
        slabs = Block.of(values).slabs(costs.slab_width(), DENSE_VALUES)
        return np.concatenate([costs(slab) for slab in slabs])

    def partition(self, rows: Rows) -> Partition:
        return Partition.assign(_checked(rows), self.costs, self.membership)

    def crisp_partition(self, rows: Rows) -> Partition:
        """Return the partition in which each row counts toward its own unit alone."""
        rule = self.membership if isinstance(self.membership, Hard) else Hard()
        return Partition.assign(_checked(rows), self.costs, rule).under(Hard())

    def criterion(self, rows: Rows, crisp: bool = False, centres: Floats | None = None) -> float:
        """Return J without epsilon, about the prototypes or about other centres."""
        partition = self.crisp_partition(rows) if crisp else self.partition(rows)
        model = self.model if centres is None else Model(centres[None], self.model.weights)
        return float(self.objective.unregularised.criterion(partition, model)[0])


def _checked(rows: Rows) -> Rows:
    if rows.gaps is None:
        measure_extent(rows)
    return rows


def _label(rule: Membership, costs: CostTable, slab: Block) -> Labels:
    rule.assign(costs, slab, summed=False)
    return slab.labels[0]


def _from_costs(rows: Rows, function: Callable[[Floats], np.ndarray], costs: CostTable) -> PerRow:
    template = function(np.ones((1, costs.units)))[:0]
    return rows.per_row(partial(_apply, function, costs), costs.slab_width(), template)


def _apply(function: Callable[[Floats], np.ndarray], costs: CostTable, slab: Block) -> np.ndarray:
    return function(costs(slab))
