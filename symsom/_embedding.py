"""The Python side of the C interface: what a C model copies from a fitted estimator."""

from typing import NamedTuple

import numpy as np

from ._encoding.variables import Interval, Number
from ._estimators.base import Estimator
from ._kernels import kernels
from ._training.costs import CostTable
from ._training.membership import Hard
from ._training.neighborhood import Neighborhood
from ._types import Floats
from .distances import Minkowski, resolve


class Description(NamedTuple):
    costs: CostTable  # of `transform`
    ranked: CostTable  # whose least is a row's label, after any smoothing
    smoothing: Neighborhood | None
    is_upper: Floats  # (columns,): 1 at each interval's upper bound
    centred: bool


def describe(estimator: object) -> Description:
    """Return the tables that `predict` uses, or say why the kernels alone cannot do its work."""
    if not isinstance(estimator, Estimator):
        raise TypeError(f"expected a SOM, KMeans or FuzzyCMeans; got {type(estimator).__name__}")
    fitted = estimator._fitted
    encoding = fitted.encoding
    for variable in encoding.variables:
        if not isinstance(variable, Interval | Number):
            raise ValueError(
                f"variable {variable.name!r} holds {variable.kind} cells, "
                "but the C interface takes only intervals and numbers"
            )
    if not fitted.costs.compiled:
        raise ValueError(
            f"the C interface cannot predict with the {type(fitted.objective.distance).__name__} "
            "distance, which is computed in Python"
        )
    rule, ranked = fitted.membership.simplify(fitted.costs)
    smoothing = rule.neighborhood if isinstance(rule, Hard) and rule.by_neighborhood else None
    is_upper = np.zeros(encoding.width)
    is_upper[[span.start + 1 for span in encoding.spans_of(Interval)]] = 1
    costs = fitted.unregularised_costs
    return Description(costs, ranked, smoothing, is_upper, encoding.coding.centred)


# In the order of symsom.h's `symsom_distance`. A call gives Minkowski's exponent.
_DISTANCES = "euclidean", "cityblock", "hausdorff", "wasserstein", "kl", Minkowski(3)
kernels.set_codings([resolve(distance).coding for distance in _DISTANCES])
_C_API = kernels.c_api(describe)
