"""A learned inner product: A = det(S)^(1/p) S^-1 minimises trace(A S) where det(A) = 1."""

import numpy as np

from .._training.costs import Model
from .._types import Floats, Positions
from .quadratic import Quadratic, QuadraticDistance


class LearnedMatrix(Quadratic):
    """The model's weights are the matrices A themselves."""

    def start(self, prototypes: Floats) -> Model:
        prototypes, weights = super().start(prototypes)
        return Model(prototypes, (weights > 0)[..., None] * np.eye(weights.shape[2]))

    def g(self, weights: Floats) -> Floats:
        return weights

    def variable_weights(self, weights: Floats) -> Floats:
        return self.variable_gains(weights)

    def solve(self, scatter: Floats, previous: Floats, units: Positions) -> Floats:
        used = np.flatnonzero(self.stats.active)
        roots = np.sqrt(self.stats.multipliers[used])
        scatter = scatter / np.outer(roots, roots)  # or the inverse would undo the fixed weights
        # Correlations are well conditioned even where the variables' units are far apart.
        deviations = np.sqrt(np.diagonal(scatter, axis1=1, axis2=2))
        outer = deviations[:, :, None] * deviations[:, None]
        values, vectors = np.linalg.eigh(scatter / outer)
        values = np.maximum(values, 1e-14)
        volume = np.exp(np.log(values * deviations**2).mean(axis=1))[:, None, None]
        inverse = (vectors / values[:, None]) @ vectors.swapaxes(1, 2) / outer
        matrices = np.zeros_like(previous)
        matrices[:, used[:, None], used] = volume * inverse
        return matrices


class Mahalanobis(QuadraticDistance):
    objective = LearnedMatrix
    always_learns = True
    min_reg = 1e-9  # which makes a singular scatter invertible
