"""An estimator's own part in one fit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._training.costs import Model
from .._training.measuring import measure_columns
from .._training.membership import Membership
from .._training.objective import Objective
from .._training.rows import Rows
from .._training.weighting import Weighting
from .._types import Floats, Mask, Positions
from ..grid import Grid


class Problem(NamedTuple):
    """What a fit is to solve."""

    rows: Rows
    objective: Objective
    resumed: Model | None = None  # for a warm start
    complete: bool = True  # these are all the rows, and not the first of a stream
    evidence: Floats | float = 1.0  # for each group, that it carries the structure
    far_rows: Positions = np.empty(0, np.int64)  # which have no weight in the fit

    def without(self, far_rows: Positions) -> "Problem":
        """Take the weight from some rows, and measure the columns again."""
        rows, stats = self.rows.without(far_rows), self.objective.stats
        stats = measure_columns(rows, stats.encoding, self.objective.distance, stats.scaling)
        objective = replace(self.objective, stats=stats)
        return self._replace(rows=rows, objective=objective, far_rows=far_rows)

    def reweighted(self, auto_weights: Floats, learns: bool) -> "Problem":
        """Fix a multiplier for each group. Local weights and matrices are learned in any case."""
        objective = replace(self.objective, stats=self.objective.stats.reweighted(auto_weights))
        if not (learns or objective.weighting.local or objective.distance.always_learns):
            objective = replace(objective.unregularised, weighting=Weighting())
        return self._replace(objective=objective)


class Plan(ABC):
    units: int
    restarts: int
    last: Membership  # of the last pass, by which the model predicts
    grid: Grid | None = None
    passes: int | None = None  # if their number is known

    @abstractmethod
    def schedule(self) -> Iterator[Membership]:
        """Yield the membership of the first assignment, and then of each pass."""

    @abstractmethod
    def starts(self, first: int, runs: int, rng: np.random.Generator) -> Floats:
        """Return the prototypes that restarts `first` and up begin with."""

    @abstractmethod
    def has_converged(self, objective: Objective, before: Model, after: Model) -> Mask:
        """Say which runs may stop before the schedule does."""
