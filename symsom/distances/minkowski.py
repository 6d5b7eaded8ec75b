"""The power loss |x - w|^p."""

from dataclasses import dataclass

from .._checks import check_number
from .._encoding import Coding, Loss
from .._training.objective import Distance, Objective
from .absolute import Absolute
from .searched import SortedLoss


@dataclass(frozen=True)
class Minkowski(Distance):
    """The distance |a - a'|^p + |b - b'|^p between intervals, with no root taken.

    Parameters
    ----------
    p : float
        At least 1. With 1 this is ``"cityblock"``, and with 2 ``"euclidean"``.

    Examples
    --------
    >>> from symsom import KMeans, Minkowski
    >>> KMeans(1, distance=Minkowski(1)).fit([[0], [1], [9]]).prototypes_
    array([[1.]])
    """

    p: float
    compiled = True

    def __post_init__(self) -> None:
        check_number("Minkowski p", self.p, 1)

    @property
    def coding(self) -> Coding:  # type: ignore[override]
        loss = {1.0: Loss.ABSOLUTE, 2.0: Loss.SQUARED}.get(self.p, Loss.POWER)
        return Coding(loss, float(self.p), factors=(2.0, 2.0))

    @property
    def objective(self) -> type[Objective]:  # type: ignore[override]
        return {1.0: Absolute, 2.0: Objective}.get(self.p, SortedLoss)
