"""A fixed inner product with learned weights: D = (v e)'A(v e), where v = sqrt(g(lambda))."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from .._training.weighting import Weighting
from .._types import Floats
from .quadratic import Quadratic, QuadraticDistance


class FixedMatrix(Quadratic):
    @cached_property
    def matrix(self) -> Floats:
        """A, over the groups."""
        matrix, encoding = self.distance.matrix, self.space.encoding
        if len(matrix) != len(encoding.variables):
            raise ValueError(
                f"InnerProduct's matrix is {len(matrix)} x {len(matrix)}, "
                f"but X has {len(encoding.variables)} variables"
            )
        return matrix[np.ix_(encoding.layout.variable, encoding.layout.variable)]

    def gains(self, weights: Floats) -> Floats:
        v = np.sqrt(self.weighting.gains(weights))
        return v[..., :, None] * self.matrix * v[..., None, :]

    def solve(self, scatter: Floats, previous: Floats, reached: np.ndarray) -> Floats:
        used = self.space.active
        forms = self.matrix[np.ix_(used, used)] * scatter  # positive definite, by Schur's theorem
        beta = np.broadcast_to(self.weighting.beta, (*reached.shape, 1))[reached]
        weights = np.zeros_like(previous)
        if self.weighting.kind == "sum" and (beta == 2).all():
            weights[:, used] = [_least_on_simplex(form) for form in forms]
        else:
            weights[:, used] = _descend(
                forms, previous[:, used], replace(self.weighting, beta=beta)
            )
        return weights


def _least_on_simplex(form: Floats) -> Floats:
    """Minimise v'Bv on the simplex: v is in proportion to the u >= 0 of least u'Bu - 2 sum(u)."""
    scales = np.sqrt(np.diagonal(form))
    root = np.linalg.cholesky(form / np.outer(scales, scales))
    u = nnls(root.T, solve_triangular(root, scales.min() / scales, lower=True))[0] / scales
    return u / u.sum()


def _descend(forms: Floats, weights: Floats, weighting: Weighting) -> Floats:
    """Lower v'Bv by the separable update, with (Bv)_j / v_j as variable j's dispersion.

    That is exact for a diagonal B. Otherwise it points downhill, and is halved where it overshoots.
    """

    def evaluate(weights: Floats) -> tuple[Floats, Floats]:
        v = np.sqrt(np.maximum(weighting.gains(weights), 1e-200))
        pulls = np.einsum("ujk,uk->uj", forms, v)
        return (v * pulls).sum(axis=1, keepdims=True), pulls / v

    least = 1e-3 * np.diagonal(forms, axis1=1, axis2=2)
    value, dispersions = evaluate(weights)
    step = np.ones_like(value)
    for _ in range(500):
        target = weighting.optimum(np.maximum(dispersions, least))
        if weighting.kind == "sum":
            trial = weights + step * (target - weights)
        else:
            trial = weights * (target / weights) ** step
        if np.allclose(trial, weights, rtol=1e-9, atol=1e-12):
            break
        trial_value, trial_dispersions = evaluate(trial)
        better = trial_value < value
        weights, value = np.where(better, trial, weights), np.where(better, trial_value, value)
        dispersions = np.where(better, trial_dispersions, dispersions)
        step = np.where(better, np.minimum(1.5 * step, 1), step / 2)
    return weights


class InnerProduct(QuadraticDistance):
    """The distance e'Ae, summed over both bounds, where e holds the weighted differences.

    Parameters
    ----------
    matrix : array of shape (variables, variables)
        A, symmetric and positive definite. With ``scale=True`` it applies to the scaled variables.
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

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InnerProduct) and np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash(self.matrix.tobytes())

    def __repr__(self) -> str:
        return f"InnerProduct({np.array2string(self.matrix, separator=', ', threshold=16)})"
