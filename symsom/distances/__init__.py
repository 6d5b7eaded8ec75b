"""The distances. Adding one takes a file, and a line here."""

from dataclasses import dataclass

from .._encoding import Coding, Loss
from .._training.objective import Distance, Objective
from .absolute import Absolute
from .inner_product import InnerProduct
from .kl import KullbackLeibler
from .mahalanobis import Mahalanobis
from .minkowski import Minkowski
from .polynomial import Polynomial
from .separable import ElementwiseLoss, Separable


@dataclass(frozen=True)
class Compiled(Distance):
    coding: Coding
    objective: type[Objective] = Objective
    compiled = True


NAMED: dict[str, Distance] = {
    "euclidean": Minkowski(2),
    "cityblock": Minkowski(1),
    "hausdorff": Compiled(Coding(Loss.ABSOLUTE, 1.0, centred=True), Absolute),
    "wasserstein": Compiled(Coding(centred=True, factors=(1, 1 / 3))),
    "kl": Compiled(Coding(Loss.KULLBACK_LEIBLER, 1.0), KullbackLeibler),
    "mahalanobis": Mahalanobis(),
}


def resolve(distance: object) -> Distance:
    if isinstance(distance, Distance):
        return distance
    if isinstance(distance, str) and distance in NAMED:
        return NAMED[distance]
    raise ValueError(
        f"distance must be one of {', '.join(map(repr, NAMED))}, or a distance such as "
        f"Minkowski(3); got {distance!r}"
    )


__all__ = ["ElementwiseLoss", "InnerProduct", "Minkowski", "Polynomial", "Separable"]
