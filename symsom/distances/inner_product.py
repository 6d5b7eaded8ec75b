"""A fixed inner product with learned weights: D = (v e)'A(v e), where v = sqrt(g(lambda))."""

from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import nnls

from .._training.weighting import SumWeights, Weighting
from .._types import Floats, Positions
from .quadratic import Quadratic, QuadraticDistance


class FixedMatrix(Quadratic):
    distance: "InnerProduct"

    @cached_property
    def matrix(self) -> Floats:
        """A, over the groups."""
        matrix, encoding = self.distance.matrix, self.stats.encoding
        if len(matrix) != len(encoding.variables):
            raise ValueError(
                f"InnerProduct's matrix is {len(matrix)} x {len(matrix)}, "
                f"but X has {len(encoding.variables)} variables"
            )
        return matrix[np.ix_(encoding.layout.variable, encoding.layout.variable)]

    def g(self, weights: Floats) -> Floats:
        v = np.sqrt(self.weighting.g(weights))
        return v[..., :, None] * self.matrix * v[..., None, :]

    def solve(self, scatter: Floats, previous: Floats, units: Positions) -> Floats:
        used = self.stats.active
        forms = self.matrix[np.ix_(used, used)] * scatter  # positive definite, by Schur's theorem
        weighting = self.weighting.of_units(units)
        weights, fixed = np.zeros_like(previous), self.stats.multipliers[used]
        if isinstance(weighting, SumWeights) and np.all(weighting.beta == 2):
            weights[:, used] = [_least_on_simplex(form, fixed) for form in forms]
        else:
            least = 1e-3 * np.diagonal(forms, axis1=1, axis2=2)
            evaluate = partial(_evaluate, forms, least, weighting)
            weights[:, used] = weighting.descend(evaluate, previous[:, used], fixed)
        return weights


def _least_on_simplex(form: Floats, fixed: Floats) -> Floats:
    """Minimise v'Bv where f'v = 1: v is in proportion to the u >= 0 of least u'Bu - 2 f'u."""
    scales = np.sqrt(np.diagonal(form))
    root = np.linalg.cholesky(form / np.outer(scales, scales))
    u = nnls(root.T, solve_triangular(root, fixed * scales.min() / scales, lower=True))[0] / scales
    return u / (fixed @ u)


def _evaluate(
    forms: Floats, least: Floats, weighting: Weighting, weights: Floats
) -> tuple[Floats, Floats]:
    """Return v'Bv, and its slope in each g(lambda), which is (Bv)_j / v_j."""
    v = np.sqrt(np.maximum(weighting.g(weights), 1e-200))
    pulls = np.einsum("ujk,uk->uj", forms, v)
    return (v * pulls).sum(axis=1, keepdims=True), np.maximum(pulls / v, least)


class InnerProduct(QuadraticDistance):
    """The distance e'Ae, summed over both bounds, where e holds the weighted differences.

    Parameters
    ----------
    matrix : array of shape (variables, variables)
        A, symmetric and positive definite. With ``scale=True`` it applies to the scaled variables.

    Examples
    --------
    >>> from symsom import InnerProduct, KMeans
    >>> model = KMeans(1, distance=InnerProduct([[2, 1], [1, 2]]), weighting=None, scale=False)
    >>> model.fit([[-1, -1], [1, 1]]).transform([[1, 1], [1, -1]])
    array([[6.],
           [2.]])
    """

    objective = FixedMatrix

    def __init__(self, matrix: ArrayLike) -> None:
        self.matrix = a = np.array(matrix, np.float64)
        if a.ndim != 2 or a.shape[0] != a.shape[1] or not a.size or not np.isfinite(a).all():
            raise ValueError(f"InnerProduct needs a square, finite matrix; got shape {a.shape}")
        scales = np.sqrt(np.maximum(np.diagonal(a), 1e-150))
        unit = a / np.outer(scales, scales)
        if not np.allclose(unit, unit.T) or np.linalg.eigvalsh(unit)[0] <= 1e-14:
            raise ValueError("InnerProduct needs a symmetric, positive definite matrix")

    def with_extra_variable(self) -> "InnerProduct":
        return InnerProduct(block_diag(self.matrix, np.diagonal(self.matrix).mean()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InnerProduct) and np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash(self.matrix.tobytes())

    def __repr__(self) -> str:
        return f"InnerProduct({np.array2string(self.matrix, separator=', ', threshold=16)})"
