"""The training loop: assign, then repeat (prototypes, weights, assign)."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._types import Floats, Mask
from .costs import Model
from .membership import Membership
from .moments import Moments
from .objective import Objective
from .partition import Partition
from .repair import refill_empty_units
from .rows import Rows
from .tracking import assigner

# Restarts often reach one optimum under other labels. Rounding must not choose among them.
SAME_CRITERION = 1 + 1e-10


class Outcome(NamedTuple):
    model: Model
    history: Floats  # J after each pass
    unit_moments: Moments
    converged: bool


def train(
    rows: Rows,
    objective: Objective,
    model: Model,
    schedule: Iterator[Membership],
    has_converged: Callable[[Objective, Model, Model], Mask],
    on_pass: Callable[[], object],
    past: Iterable[Floats] = (),
) -> Outcome:
    """Train every run of `model`, and return the one with the least J.

    `schedule` gives the membership of the first assignment and then of each pass. Training ends
    with it, or for each run once `has_converged` says so of its last two models.
    """
    rows.reset(len(model.prototypes))
    costs, membership = objective.costs(model), next(schedule)
    assign = assigner(rows, costs, membership)
    partition = assign(costs, membership)
    history, settled = list(past), np.zeros(len(model.prototypes), bool)
    for membership in schedule:
        previous, model = model, objective.improve(partition.under(membership), model)
        if membership.neighborhood is None:  # on a map, an empty cell follows its neighbours
            model = refill_empty_units(rows, partition.moments, objective, model)
        partition = assign(objective.costs(model), membership)
        history.append(objective.criterion(partition, model))
        on_pass()
        if (settled := has_converged(objective, previous, model)).mean() >= 0.5:
            break
    else:
        return _best(np.ones_like(settled), model, history, partition, settled)
    best = _best(settled, model, history, partition, settled)
    if settled.all():
        return best
    # The other runs go on without those that have settled.
    schedule, past = chain([membership], schedule), np.array(history)[:, ~settled]
    rest = train(rows, objective, model.runs(~settled), schedule, has_converged, on_pass, past)
    return better(best, rest)


def better(first: Outcome, second: Outcome) -> Outcome:
    return second if second.history[-1] * SAME_CRITERION < first.history[-1] else first


def _best(
    among: Mask, model: Model, history: list[Floats], partition: Partition, settled: Mask
) -> Outcome:
    run = int(np.argmax(among & (history[-1] <= history[-1][among].min() * SAME_CRITERION)))
    moments = partition.unit_moments[run]
    return Outcome(model.runs([run]), np.array(history)[:, run], moments, bool(settled[run]))


def within_tolerance(objective: Objective, before: Model, after: Model, tol: float) -> Mask:
    """Apply scikit-learn's test to each run's prototypes, and a like one to its weights."""

    def size(values: Floats) -> Floats:
        return np.square(values).reshape(len(values), -1).sum(axis=1)

    stats = objective.stats
    variance = stats.dispersion.sum() / max(1, np.count_nonzero(stats.gains))
    still = size((after.prototypes - before.prototypes) * stats.standardizer) <= tol * variance
    return still & (size(after.weights - before.weights) <= tol * size(after.weights))
