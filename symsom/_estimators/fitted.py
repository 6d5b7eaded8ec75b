"""All that a fitted estimator needs in order to place new rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .._encoding import Encoding
from .._training.costs import CostTable, Model
from .._training.membership import Hard, Membership
from .._training.moments import Moments
from .._training.objective import Objective
from .._training.partition import Partition
from .._training.rows import DENSE_VALUES, Block, Rows
from .._training.space import Space
from .._training.stream import Stream
from .._training.survey import measure
from .._training.weighting import Weighting
from .._types import Floats, Labels, Mask, Table
from ..distances import NAMED, Distance
from ..grid import Grid


@dataclass(frozen=True, eq=False)
class FittedModel:
    objective: Objective
    model: Model  # one run
    membership: Membership  # of the last pass
    own_moments: Floats  # (units, line), of the rows that it was fitted on
    stream: Stream
    held: Any = None  # the `WarmUp`, while a stream is in it
    grid: Grid | None = None

    @property
    def stats(self) -> Space:
        return self.objective.space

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
        return getattr(self.membership, "fuzzifier", None)

    @property
    def centres(self) -> Floats:
        return self.model.prototypes[0]

    @property
    def moments(self) -> Moments:
        return Moments(self.own_moments, self.encoding.width)

    @property
    def n_seen(self) -> int:
        return self.stream.seen

    @property
    def supplementary(self) -> Mask:
        return np.zeros(len(self.encoding.variables), bool)

    left_out = supplementary

    @cached_property
    def cache(self) -> dict[str, Any]:
        return {}

    def gains(self) -> Floats:
        gains = self.objective.variable_gains(self.model.weights)[0][:, self.stats.group]
        return np.broadcast_to(gains * self.stats.gains, self.centres.shape)

    def dissimilarities(self, values: Floats, units: Any = None, centres: Any = None) -> Floats:
        units = np.arange(self.units) if units is None else units
        centres = self.centres[units] if centres is None else centres
        costs = self.objective.bare.costs_as(self.model, units, np.ascontiguousarray(centres))
        slabs = Block.of(values).slabs(costs.slab_width(), DENSE_VALUES)
        return np.concatenate([costs(slab) for slab in slabs])

    def criterion(self, rows: Rows, crisp: bool = False, centres: Any = None) -> float:
        partition = self.crisp_partition(rows) if crisp else self.partition(rows)
        model = self.model if centres is None else Model(centres[None], self.model.weights)
        return float(self.objective.bare.criterion(partition, model)[0])

    @property
    def space(self) -> Space:
        return self.objective.space

    @property
    def encoding(self) -> Encoding:
        return self.space.encoding

    @property
    def units(self) -> int:
        return self.model.prototypes.shape[1]

    @property
    def masses(self) -> Floats:
        """The weight of the rows in each unit."""
        return self.space.observed(self.own_moments).max(axis=1)

    @cached_property
    def costs(self) -> CostTable:
        return self.objective.costs(self.model)

    @cached_property
    def prototypes(self) -> Table:
        return self.encoding.decode(self.model.prototypes[0], self.encoding.named)

    @cached_property
    def _labeller(self) -> Callable[[Block], Labels]:
        return partial(_label, *self.membership.simplify(self.costs))

    def labels(self, rows: Rows) -> Any:
        return rows.per_row(self._labeller, 2, np.empty(0, np.int32))

    def from_costs(self, rows: Rows, function: Callable[[Floats], Any]) -> Any:
        """Join a function's results on slabs of (rows, units) costs, which it may overwrite."""
        template = function(np.ones((1, self.units)))[:0]
        return rows.per_row(
            partial(_apply, function, self.costs), self.costs.slab_width(), template
        )

    def partition(self, rows: Rows) -> Partition:
        if rows.gaps is None:
            measure(rows)
        return Partition.assign(rows, self.costs, self.membership)

    def crisp_partition(self, rows: Rows) -> Partition:
        """Return the partition in which each row counts toward its own unit alone."""
        if isinstance(self.membership, Hard):
            return self.partition(rows).under(Hard())
        return replace(self, membership=Hard()).partition(rows)

    def labelled_sample(self, rows: Rows, size: int) -> Block:
        """Return at most `size` rows with their labels, and none that is empty."""
        if rows.gaps is None:
            measure(rows)
        sample = rows.sample(size)
        labels = self._labeller(replace(sample, labels=np.full((1, len(sample)), -1, np.int32)))
        return Block(sample.values[labels >= 0], None, labels[None, labels >= 0], sample.gaps)

    def weights(self) -> Floats:
        weights = self.objective.variable_weights(self.model.weights)[0]
        return np.broadcast_to(weights, (self.units, weights.shape[1])).copy()

    def importances(self) -> Floats:
        """Return each variable's share of the overall dispersion, once that is weighted."""
        parts = self.objective.variable_gains(self.model.weights)[0] * self.space.dispersion
        if not parts.any():
            return np.zeros(len(self.encoding.variables))
        shares = (parts / parts.sum(axis=1, keepdims=True) * self.masses[:, None]).sum(axis=0)
        return np.bincount(self.encoding.layout.variable, shares) / shares.sum()

    def impute(self, table: Table, labels: Labels) -> Table:
        # The label -1 of an empty row finds the overall prototype, last.
        prototypes = np.vstack([self.model.prototypes[0], self.space.centre])
        stand_ins = self.encoding.decode(prototypes, isinstance(table, pd.DataFrame))
        if not isinstance(table, pd.DataFrame):
            return np.where(np.isnan(table), stand_ins[labels], table)
        if self.encoding.named:
            stand_ins = stand_ins[table.columns]
        result = table.copy()
        for position, (_, stand_in) in enumerate(stand_ins.items()):
            column = table.iloc[:, position]
            if column.hasnans:
                result.isetitem(position, _fill(column, stand_in, labels))
        return result


def _label(rule: Membership, costs: CostTable, slab: Block) -> Labels:
    rule.assign(costs, slab, tally=False)
    return slab.labels[0]


def _apply(function: Callable[[Floats], Any], costs: CostTable, slab: Block) -> Any:
    return function(costs(slab))


def _fill(column: pd.Series, stand_in: pd.Series, labels: Labels) -> Any:
    missing = column.isna().to_numpy()
    if missing.all():
        return stand_in.array.take(labels)
    if isinstance(column.dtype, pd.CategoricalDtype):
        lacking = stand_in.cat.categories.difference(column.cat.categories, sort=False)
        column = column.cat.add_categories(lacking)
        stand_in = stand_in.astype(object).astype(column.dtype)
    both = pd.concat([column, stand_in], ignore_index=True).array
    return both.take(
        np.where(missing, len(column) + labels % len(stand_in), np.arange(len(column)))
    )


Fitted = FittedModel
