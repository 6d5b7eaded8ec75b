"""The loop for a stream: follow each row, and now and then refresh all the rest.

A refresh forgets, rescales, and takes the batch algorithm's two steps on the running statistics.
It falls due by the count of rows, so no result depends on how a stream is cut into calls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._training.costs import CostTable, Model
from .._training.measuring import Extent, as_one_unit, usable, varying_groups
from .._training.membership import Hard, Membership
from .._training.moments import Moments, per_mass
from .._training.objective import Objective
from .._training.outliers import FEW, beyond_range
from .._training.partition import Partition
from .._training.repair import refill_empty_units
from .._training.rows import Block, EncodedRows
from .._training.scaling import ColumnStatistics
from .._types import Floats, Positions
from .running import Running, mean_losses

REFRESH_SHARE = 32  # a refresh is due once the stream has grown by one part in this many
REFRESH_ROWS = 8, 4096  # but within these bounds
SKIPPED_ROWS = 10, 1000  # bounds on the far rows in a row that are skipped
FORGOTTEN = 1e-3  # of a row's weight: a cluster with less than this is given a new row


@dataclass(frozen=True, eq=False)
class Stream:
    """What it takes to go on from a fit, beside its model and its units' moments."""

    seen: int  # rows
    refreshed: int  # rows seen at the last refresh
    remembered: float  # rows, each counted by what forgetting has left of it
    low: Floats
    high: Floats
    whole: Running  # of all the rows as one unit, from which the scales come
    losses: Floats  # the units', as in `Running`
    skipped: float = 0.0  # far rows of late, beyond the few that any stream may have

    @classmethod
    def after(cls, objective: Objective, model: Model, last: Partition) -> Self:
        stats, count = objective.stats, last.rows.count
        if isinstance(last.membership, Hard):
            packed = last.unit_moments.packed.sum(axis=1)
        else:
            packed = last.rows.total(partial(_summed, stats.origin))
        # Only a group's sum of losses matters, so its columns can start with equal ones.
        losses = stats.overall / np.bincount(stats.group, stats.encoding.layout.factors)
        moments = Moments(packed, len(stats.group)).with_gaps()
        whole = Running(stats.centre[None], moments, losses[None, stats.group[: stats.own]])
        unit_losses = mean_losses(objective, last, model.prototypes)
        return cls(count, count, count, stats.low, stats.high, whole, unit_losses)


class Progress(NamedTuple):
    objective: Objective
    weights: Floats
    units: Running
    stream: Stream


def learn(
    state: Progress,
    block: Block,
    schedule: Callable[[int], Membership],
    half_life: float | None,
    skips_far_rows: bool,
) -> tuple[Progress, list[int]]:
    """Learn from rows in their order, and return the stream's positions of those that it skips.

    `schedule` gives the membership after so many rows.
    """
    skipped: list[int] = []
    while len(block):
        stream = state.stream
        period = min(max(stream.refreshed // REFRESH_SHARE, REFRESH_ROWS[0]), REFRESH_ROWS[1])
        period = min(period, max(1, int(half_life / 8))) if half_life else period
        room = max(1, stream.refreshed + period - stream.seen)
        part, block = block.part(slice(room)), block.part(slice(room, None))
        seen, before = stream.seen + len(part), stream.refreshed
        if skips_far_rows and len(far := _far_rows(state, part)):
            skipped += (stream.seen + far).tolist()
            counts = replace(stream, seen=stream.seen + len(far), skipped=stream.skipped + len(far))
            state = state._replace(stream=counts)
            part = part.part(np.delete(np.arange(len(part)), far))
        if len(part):
            state = _follow(_meet_variables(state, part), part, schedule(before))
        if seen == stream.seen + room:
            kept = 0.5 ** ((seen - before) / half_life) if half_life else before / seen
            state = _refresh(state, kept, schedule(seen), part)
    return state, skipped


def _far_rows(state: Progress, block: Block) -> Positions:
    """Find the far rows while they are few. More are a shift, which the stream must follow."""
    stream = state.stream
    allowed = min(max(FEW * stream.remembered, SKIPPED_ROWS[0]), SKIPPED_ROWS[1]) - stream.skipped
    return np.flatnonzero(beyond_range(state.objective.stats, block))[: max(int(allowed), 0)]


def _summed(origin: Floats, block: Block) -> Floats:
    return as_one_unit(origin, replace(block, labels=np.empty((1, len(block)), np.int32)))[0]


def _meet_variables(state: Progress, block: Block) -> Progress:
    """Put everything at the first value of a column that has had none."""
    objective, weights, units, stream = state
    unseen = (stream.whole.moments.masses[0] == 0) & (stream.low == stream.high)
    if not unseen.any():
        return state
    first = block.values[np.isnan(block.values).argmin(axis=0), np.arange(len(unseen))]
    put: Callable[..., Any] = partial(np.where, unseen & ~np.isnan(first), first)
    stats = objective.stats
    stats = replace(stats, origin=put(stats.origin), centre=put(stats.centre))
    whole = stream.whole._replace(prototypes=put(stream.whole.prototypes))
    stream = replace(stream, low=put(stream.low), high=put(stream.high), whole=whole)
    units = units._replace(prototypes=put(units.prototypes))
    return Progress(replace(objective, stats=stats), weights, units, stream)


def _follow(state: Progress, block: Block, rule: Membership) -> Progress:
    objective, weights, units, stream = state
    stats, extent = objective.stats, Extent.of(block)
    one = CostTable.of(stats, stream.whole.prototypes[None], np.ones((1, 1, len(stats.lead))))
    stream = replace(
        stream,
        seen=stream.seen + len(block),
        low=np.minimum(stream.low, extent.low),
        high=np.maximum(stream.high, extent.high),
        whole=stream.whole.follow(one, Hard(), block),
    )
    costs = objective.costs(Model(units.prototypes[None], weights))
    step = partial(units.absorb, objective) if objective.distance.quadratic else units.follow
    return Progress(objective, weights, step(costs, rule, block), stream)


def _refresh(state: Progress, kept: float, rule: Membership, latest: Block) -> Progress:
    objective, weights, units, stream = state
    before, stats = objective.stats, _measure(objective.stats, stream)
    objective, shift = replace(objective, stats=stats), stats.origin - before.origin
    if (stats.active != before.active).any():
        weights = objective.start(units.prototypes[None]).weights
    units = units.forget(kept, shift)
    stream = replace(
        stream,
        refreshed=stream.seen,
        skipped=max(stream.skipped - FEW * (stream.seen - stream.refreshed), 0),
        remembered=kept * (stream.remembered + stream.seen - stream.refreshed),
        whole=stream.whole.forget(kept, shift)._replace(prototypes=stats.centre[None]),
    )
    model = units.improve(objective, weights, rule)
    if rule.neighborhood is None and len(latest):
        units = _empty_stale_units(units._replace(prototypes=model.prototypes[0]), stream)
        model = refill_empty_units(EncodedRows(latest), units.moments[None], objective, model)
    prototypes = model.prototypes[0]
    return Progress(objective, model.weights, units._replace(prototypes=prototypes), stream)


def _measure(stats: ColumnStatistics, stream: Stream) -> ColumnStatistics:
    """Do what `measure_columns` does, from the running statistics of all the rows."""
    whole, low, high = stream.whole, stream.low, stream.high
    moments = whole.moments[0]
    centre = whole.represent(stats, whole.moments[None])
    total = whole.dispersions(stats.unscaled, whole.moments[None], centre)[0, 0]
    overall, deviations = per_mass(total, stats.observed(moments)), np.sqrt(moments.variances)
    # A variable whose changes are all but forgotten is constant again.
    lively = np.bincount(stats.group, deviations > 1e-9 * (high - low)) > 0
    varies = varying_groups(stats.encoding, low, high) & lively & usable(overall)
    origin = np.clip(stats.origin + per_mass(moments.sums, moments.masses), low, high)
    stats = replace(stats, low=low, high=high, origin=origin, centre=centre[0, 0])
    return stats.measured(np.where(varies, overall, 0), deviations)


def _empty_stale_units(units: Running, stream: Stream) -> Running:
    """Empty the clusters that have forgotten all their rows, or that are copies of another."""
    masses = units.moments.masses.max(axis=1)
    typical = stream.whole.moments.masses.max() / stream.remembered
    idle = masses < FORGOTTEN * min(typical, masses.mean())
    if len(np.unique(masses)) < len(masses):  # fuzzy copies share every row, and would never part
        first = np.unique(units.prototypes, axis=0, return_index=True)[1]
        idle |= ~np.isin(np.arange(len(masses)), first)
    return units._replace(moments=units.moments.with_gaps(~idle[:, None]))
