"""The distances. Adding one takes a file, and a line in `NAMED`."""

from .._encoding import Coding, Loss
from .absolute import Absolute
from .base import Distance, Named
from .inner_product import InnerProduct
from .kl import KullbackLeibler
from .mahalanobis import Mahalanobis
from .minkowski import Minkowski
from .separable import Separable

NAMED: dict[str, Distance] = {
    "euclidean": Minkowski(2),
    "cityblock": Minkowski(1),
    "hausdorff": Named(Coding(Loss.ABSOLUTE, 1.0, centred=True), Absolute),
    "wasserstein": Named(Coding(centred=True, factors=(1, 1 / 3))),
    "kl": Named(Coding(Loss.KULLBACK_LEIBLER, 1.0), KullbackLeibler),
    "mahalanobis": Mahalanobis(),
}


def resolve(distance: object) -> Distance:
    if isinstance(distance, Distance):
        return distance
    if isinstance(distance, str) and distance in NAMED:
        return NAMED[distance]
    raise ValueError(
        f"distance must be one of {', '.join(map(repr, NAMED))}, or a Minkowski, Separable or "
        f"InnerProduct; got {distance!r}"
    )


__all__ = ["InnerProduct", "Minkowski", "Separable"]
