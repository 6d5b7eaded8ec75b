"""The learned weights: each kind has its start, its g, its update and its part of J.

A group with the fixed weight f counts in a constraint like f copies of itself. So learning cannot
undo a fixed weight, and each update still minimises J.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from .._types import Floats, Index


@dataclass(frozen=True, eq=False)
class Weighting:
    """No weighting, and what the others share. Weights are (..., units or 1, groups)."""

    local: bool = False
    beta: float | Floats = 2.0  # one, or a column with one for each unit
    name: ClassVar[str | None] = None
    learns: ClassVar[bool] = False

    def start(self, fixed: Floats) -> Floats:
        return np.sign(fixed)

    def g(self, weights: Floats) -> Floats:
        return weights

    def update(self, dispersions: Floats, fixed: Floats) -> Floats:
        """Return the weights that minimise the sum of f g(lambda) S, for S > 0 and f > 0."""
        raise NotImplementedError

    def criterion(self, gains: Floats, dispersions: Floats) -> Floats:
        """Return each run's J, from g(lambda) and S."""
        terms = gains * dispersions
        return terms.reshape(len(terms), -1).sum(axis=1)

    def descend(
        self, evaluate: Callable[[Floats], tuple[Floats, Floats]], weights: Floats, fixed: Floats
    ) -> Floats:
        """Lower a J that is no sum over the groups. `evaluate` gives it, and its slopes in g.

        With the slopes as dispersions, `update` points downhill. It is halved where it overshoots.
        """
        value, slopes = evaluate(weights)
        step = np.ones_like(value)
        for _ in range(500):
            trial = self.between(weights, self.update(slopes / fixed, fixed), step)
            if np.allclose(trial, weights, rtol=1e-9, atol=1e-12):
                break
            trial_value, trial_slopes = evaluate(trial)
            better = trial_value < value
            weights, value = np.where(better, trial, weights), np.where(better, trial_value, value)
            slopes = np.where(better, trial_slopes, slopes)
            step = np.where(better, np.minimum(1.5 * step, 1), step / 2)
        return weights

    def between(self, first: Floats, second: Floats, step: Floats) -> Floats:
        """Return weights that are part of the way to `second`, and keep the constraint."""
        return first + step * (second - first)

    def check(self, units: int, groups: int) -> None:
        if np.ndim(self.beta) and np.size(self.beta) != units:
            raise ValueError(f"beta has {np.size(self.beta)} values, but there are {units} units")

    def of_units(self, units: Index) -> Self:
        return replace(self, beta=np.asarray(self.beta)[units]) if np.ndim(self.beta) else self


class ProductWeights(Weighting):
    """de Carvalho's: the weights multiply to 1."""

    name, learns = "product", True

    def update(self, dispersions: Floats, fixed: Floats) -> Floats:
        logs = np.log(dispersions)
        return np.exp((fixed * logs).sum(axis=-1, keepdims=True) / fixed.sum() - logs)

    def between(self, first: Floats, second: Floats, step: Floats) -> Floats:
        return first * (second / first) ** step


class SumWeights(Weighting):
    """Saha and Das's: the weights add to 1, and g(lambda) = lambda^beta."""

    name, learns = "sum", True

    def start(self, fixed: Floats) -> Floats:
        return (fixed > 0) / (fixed.sum() or 1.0)

    def g(self, weights: Floats) -> Floats:
        return weights**self.beta

    def update(self, dispersions: Floats, fixed: Floats) -> Floats:
        logs = np.log(dispersions)
        powers = np.exp((logs.min(axis=-1, keepdims=True) - logs) / (self.beta - 1))
        return powers / (fixed * powers).sum(axis=-1, keepdims=True)

    def check(self, units: int, groups: int) -> None:
        super().check(units, groups)
        if (beta := np.max(self.beta)) * np.log10(groups) > 200:
            raise ValueError(f"beta is too large: weights to the power {beta:g} underflow")


WEIGHTINGS = {kind.name: kind for kind in (ProductWeights, SumWeights, Weighting)}
