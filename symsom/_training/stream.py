"""The loop for a stream: follow each row, and now and then refresh all the rest.

A refresh forgets, rescales, and takes the batch algorithm's two steps on the running statistics.
It falls due by the count of rows, so no result depends on how a stream is cut into calls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._kernels import kernels
from .._types import Floats
from .costs import Model
from .membership import Hard, Membership, tally_labels
from .objective import Objective
from .partition import Partition
from .repair import refill_empty_units
from .rows import Block, HeldRows
from .running import Remembered, Running, follow, improve, mean_losses, summary, unscaled, with_gaps
from .space import Space
from .survey import Extent, spreads, varying_groups
from .weighting import Weighting

REFRESH_SHARE = 32  # a refresh is due once the stream has grown by one part in this many
REFRESH_ROWS = 8, 4096  # but within these bounds
FORGOTTEN = 1e-3  # of a row's weight: a cluster with less than this is given a new row


class Scaling(NamedTuple):
    scale: bool
    reg: float


@dataclass(frozen=True, eq=False)
class Stream:
    """What it takes to go on from a fit, beside its model and its units' moments."""

    scaling: Scaling
    seen: int  # rows
    refreshed: int  # rows seen at the last refresh
    remembered: float  # rows, each counted by what forgetting has left of it
    low: Floats
    high: Floats
    whole: Running  # of all the rows as one unit, from which the scales come
    losses: Floats  # the units', as in `Running`

    @classmethod
    def after(cls, objective: Objective, model: Model, last: Partition, scaling: Scaling) -> Self:
        space, count = objective.space, last.rows.count
        if isinstance(last.membership, Hard):
            moments = last.own_moments.sum(axis=1)
        else:
            moments = last.rows.total(partial(_as_one_unit, space.origin))
        # Only a group's sum of losses matters, so its columns can start with equal ones.
        shares = np.where(space.active, np.bincount(space.group, space.gains), 1)
        losses = (space.dispersion / shares)[None, space.group[: space.own]]
        whole = Running(space.centre[None], with_gaps(moments, len(space.group)), losses)
        own = mean_losses(objective, last, model.prototypes)
        return cls(scaling, count, count, count, space.low, space.high, whole, own)


class Progress(NamedTuple):
    objective: Objective
    weights: Floats
    units: Running
    stream: Stream


def learn(
    state: Progress, block: Block, schedule: Callable[[int], Membership], half_life: float | None
) -> Progress:
    """Learn from rows in their order. `schedule` gives the membership after so many rows."""
    while len(block):
        stream = state.stream
        period = min(max(stream.refreshed // REFRESH_SHARE, REFRESH_ROWS[0]), REFRESH_ROWS[1])
        period = min(period, max(1, int(half_life / 8))) if half_life else period
        room = max(1, stream.refreshed + period - stream.seen)
        part, block = block.part(slice(room)), block.part(slice(room, None))
        state = _follow(_meet_variables(state, part), part, schedule(stream.refreshed))
        if len(part) == room:
            seen, before = state.stream.seen, stream.refreshed
            kept = 0.5 ** ((seen - before) / half_life) if half_life else before / seen
            state = _refresh(state, kept, schedule(seen), part)
    return state


def _as_one_unit(origin: Floats, block: Block) -> Floats:
    return tally_labels(replace(block, labels=np.zeros((1, len(block)), np.int32)), origin, 1)[0]


def _plain(state: Progress) -> Remembered:
    space = unscaled(state.objective).space
    return Remembered(space, Weighting(None), None, state.stream.whole.losses)


def _meet_variables(state: Progress, block: Block) -> Progress:
    """Put everything at the first value of a column that has had none."""
    objective, weights, units, stream = state
    unseen = (stream.whole.moments[0, 2 * len(stream.low) :] == 0) & (stream.low == stream.high)
    if not unseen.any():
        return state
    first = block.values[np.isnan(block.values).argmin(axis=0), np.arange(len(unseen))]
    put: Callable[[Floats], Any] = partial(np.where, unseen & ~np.isnan(first), first)
    space = objective.space
    space = replace(space, origin=put(space.origin), centre=put(space.centre))
    whole = stream.whole._replace(prototypes=put(stream.whole.prototypes))
    stream = replace(stream, low=put(stream.low), high=put(stream.high), whole=whole)
    units = units._replace(prototypes=put(units.prototypes))
    return Progress(replace(objective, space=space), weights, units, stream)


def _follow(state: Progress, block: Block, rule: Membership) -> Progress:
    objective, weights, units, stream = state
    plain = Objective(objective.space, Weighting(None), None)
    extent = Extent.of(block)
    stream = replace(
        stream,
        seen=stream.seen + len(block),
        low=np.minimum(stream.low, extent.low),
        high=np.maximum(stream.high, extent.high),
        whole=follow(stream.whole, plain, np.ones((1, 1, len(plain.space.lead))), Hard(), block),
    )
    return Progress(objective, weights, follow(units, objective, weights, rule, block), stream)


def _refresh(state: Progress, kept: float, rule: Membership, latest: Block) -> Progress:
    objective, weights, units, stream = state
    space = _rescale(state)
    shift = space.origin - objective.space.origin
    if (space.active != objective.space.active).any():
        weights = replace(objective, space=space).start(units.prototypes[None]).weights
    objective, units = replace(objective, space=space), units.forget(kept, shift)
    stream = replace(
        stream,
        refreshed=stream.seen,
        remembered=kept * (stream.remembered + stream.seen - stream.refreshed),
        whole=stream.whole.forget(kept, shift)._replace(prototypes=space.centre[None]),
    )
    model = improve(units, objective, weights, rule)
    if rule.neighborhood is None:
        units = _retire(units._replace(prototypes=model.prototypes[0]), stream)
        partition = replace(summary(units, objective.costs(model), rule), rows=HeldRows(latest))
        model = refill_empty_units(partition, objective, model)
    prototypes = model.prototypes[0]
    return Progress(objective, model.weights, units._replace(prototypes=prototypes), stream)


def _rescale(state: Progress) -> Space:
    """Do what `survey` does, from the running statistics of all the rows."""
    stream, plain = state.stream, _plain(state)
    space, layout = plain.space, plain.space.encoding.layout
    previous = stream.whole.prototypes[None]
    partition = summary(stream.whole, plain.costs(plain.start(previous)), Hard())
    first, second, mass = np.split(stream.whole.moments[0], 3)
    mass = np.maximum(mass, kernels.unreached)
    centre = plain.prototypes(partition, previous)
    dispersion = plain.dispersions(partition, centre)[0, 0] / mass[space.lead]
    deviations = np.sqrt(np.maximum(second / mass - (first / mass) ** 2, 0))
    # A variable whose changes are all but forgotten is constant again.
    lively = np.bincount(space.group, deviations > 1e-9 * (stream.high - stream.low)) > 0
    varies = varying_groups(space.encoding, stream.low, stream.high) & lively
    varies &= (dispersion > 1e-250) & (dispersion < 1e250)
    divisor = np.where(varies & stream.scaling.scale, dispersion, 1)
    dispersion = np.where(varies, dispersion / divisor, 0)
    space = replace(
        space,
        low=stream.low,
        high=stream.high,
        origin=np.clip(space.origin + first / mass, stream.low, stream.high),
        centre=centre[0, 0],
        gains=layout.factors * (varies / divisor)[space.group],
        dispersion=dispersion,
        floor=stream.scaling.reg * dispersion,
    )
    return replace(space, spread=spreads(deviations, space))


def _retire(units: Running, stream: Stream) -> Running:
    """Empty the clusters that have forgotten all their rows, or that are copies of another."""
    width = units.prototypes.shape[1]
    masses = units.moments[:, 2 * width :].max(axis=1)
    typical = stream.whole.moments[0, 2 * width :].max() / stream.remembered
    idle = masses < FORGOTTEN * min(typical, masses.mean())
    if len(np.unique(masses)) < len(masses):  # fuzzy copies share every row, and would never part
        first = np.unique(units.prototypes, axis=0, return_index=True)[1]
        idle |= ~np.isin(np.arange(len(masses)), first)
    return units._replace(moments=np.where(idle[:, None], 0, units.moments))
