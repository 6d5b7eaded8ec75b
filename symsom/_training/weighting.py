"""The variables' weights: their constraint, their part in J and their update."""

from dataclasses import dataclass

import numpy as np

from .._types import Floats, Mask


@dataclass(frozen=True, eq=False)
class Weighting:
    kind: str | None  # None, "product" or "sum"
    local: bool = False
    beta: float | Floats = 2.0  # one, or a column with one for each unit

    @property
    def name(self) -> str | None:
        return self.kind

    def initial(self, active: Mask) -> Floats:
        return active / (max(1, active.sum()) if self.kind == "sum" else 1)

    def gains(self, weights: Floats) -> Floats:
        """Return g(lambda)."""
        return weights**self.beta if self.kind == "sum" else weights

    def optimum(self, dispersions: Floats) -> Floats:
        """Return the weights that minimise sum g(lambda) S, for S > 0 along the last axis."""
        logs = np.log(dispersions)
        if self.kind == "sum":
            powers = np.exp((logs.min(axis=-1, keepdims=True) - logs) / (self.beta - 1))
            return powers / powers.sum(axis=-1, keepdims=True)
        return np.exp(logs.sum(axis=-1, keepdims=True) / logs.shape[-1] - logs)
