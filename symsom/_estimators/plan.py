"""An estimator's own part in one fit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._training.costs import Model
from .._training.membership import Membership
from .._training.objective import Objective
from .._training.rows import Rows
from .._types import Floats, Mask
from ..grid import Grid


class Problem(NamedTuple):
    """What a fit is to solve."""

    rows: Rows
    objective: Objective
    resumed: Model | None = None  # for a warm start
    complete: bool = True  # these are all the rows, and not the first of a stream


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
