"""A distance is a coding of the cells into columns, and an objective for its loss."""

from dataclasses import dataclass

from .._encoding import Coding
from .._training.objective import Objective


class Distance:
    coding: Coding
    objective: type[Objective]
    # Epsilon never falls below this share of a variable's dispersion, so weights stay finite.
    least_reg = 1e-12
    always_learns = False  # it adapts to the data even with `weighting=None`


@dataclass(frozen=True)
class Named(Distance):
    coding: Coding
    objective: type[Objective] = Objective
