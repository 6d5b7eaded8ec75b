"""The training loop: assign, then repeat (prototypes, weights, assign)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._types import Floats
from .costs import Model
from .membership import Membership
from .objective import Objective
from .partition import Partition
from .repair import refill_empty_units
from .rows import Rows


class Outcome(NamedTuple):
    model: Model
    history: Floats  # J after each pass
    own_moments: Floats
    converged: bool


def train(
    rows: Rows,
    objective: Objective,
    model: Model,
    schedule: Iterator[Membership],
    tol: float | None,
    on_pass: Callable[[], object],
) -> Outcome:
    """Train every run of `model`, and return the one with the least J.

    `schedule` gives the membership of the first assignment and then of each pass. A map, with
    no `tol`, follows it to the end. A clustering refills its empty units, and stops once settled.
    """
    rows.reset(len(model.prototypes))
    partition = Partition.assign(rows, objective.costs(model), next(schedule))
    history, converged = [], False
    for membership in schedule:
        previous, model = model, objective.improve(partition.under(membership), model)
        if tol is not None:
            model = refill_empty_units(partition, objective, model)
        partition = Partition.assign(rows, objective.costs(model), membership)
        history.append(objective.criterion(partition, model))
        on_pass()
        if converged := tol is not None and _settled(objective, previous, model, tol):
            break
    best = int(np.argmin(history[-1]))
    return Outcome(
        model.run(best), np.array(history)[:, best], partition.own_moments[best], converged
    )


def _settled(objective: Objective, before: Model, after: Model, tol: float) -> bool:
    """Apply scikit-learn's test to the prototypes' shift, and a like one to the weights."""
    space = objective.space
    shifts = np.square((after.prototypes - before.prototypes) * space.standardizer).sum(axis=(1, 2))
    if shifts.max() > tol * space.dispersion.sum() / max(1, np.count_nonzero(space.gains)):
        return False
    return bool(
        np.square(after.weights - before.weights).sum() <= tol * np.square(after.weights).sum()
    )
