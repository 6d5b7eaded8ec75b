"""What a fit learns about the columns before it starts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._encoding import Encoding
from .._encoding.variables import Category
from .._types import Floats, Labels, Mask

CANCELLED = 1e-9  # the share of the overall dispersion below which moments keep too few digits


@dataclass(frozen=True, eq=False)
class Space:
    """The data is never rescaled: `gains` scale its losses instead."""

    encoding: Encoding
    # For each column:
    low: Floats
    high: Floats
    origin: Floats  # near the mean; sums are taken about it, so that they do not cancel
    spread: Floats  # about the standard deviation, and never 0
    centre: Floats  # the prototype of all the rows
    gains: Floats  # the encoding's factor, over the variable's scale; 0 if it is constant
    # For each group, in scaled units:
    dispersion: Floats  # the mean loss about `centre`
    floor: Floats  # epsilon

    @property
    def own(self) -> int:
        return self.encoding.layout.own

    @property
    def loss(self) -> int:
        return self.encoding.coding.loss

    @property
    def exponent(self) -> float:
        return self.encoding.coding.exponent

    @property
    def group(self) -> Labels:
        return self.encoding.layout.group

    @cached_property
    def lead(self) -> Labels:
        """Each group's first column."""
        return np.unique(self.group, return_index=True)[1].astype(np.int32)

    @cached_property
    def active(self) -> Mask:
        """The groups that take part, which are those that vary."""
        return self.gains[self.lead] > 0

    @cached_property
    def telling(self) -> np.ndarray:
        """The columns of which a row needs one in order to get a label."""
        return ((self.gains > 0) | ~self.active.any()).astype(np.uint8)

    @cached_property
    def categories(self) -> list[slice]:
        return self.encoding.spans_of(Category)

    @cached_property
    def standardizer(self) -> Floats:
        """Column multipliers that give each group a variance equal to its dispersion."""
        factors = self.encoding.layout.factors
        variances = np.bincount(self.group, factors * self.spread**2)
        return np.sqrt(factors * (self.dispersion / variances)[self.group])

    @cached_property
    def may_cancel(self) -> bool:
        """Whether some losses come from moments, with no epsilon to cover their rounding."""
        return self.own < len(self.group) and bool((self.floor < CANCELLED * self.dispersion).any())

    @cached_property
    def bare(self) -> "Space":
        """This space without epsilon, in which a row on its prototype costs nothing."""
        return replace(self, floor=np.zeros_like(self.floor))

    def own_masses(self, lines: Floats) -> Floats:
        """Return the weight of the observed cells in each own column."""
        masses = lines[..., 2 * len(self.group) :][..., : self.own]
        return np.broadcast_to(masses, (*lines.shape[:-1], self.own))

    def observed(self, lines: Floats) -> Floats:
        """Return the weight in lines of moments: for each group, or once if there are no gaps."""
        weights = lines[..., 2 * len(self.group) :]
        return weights if weights.shape[-1] == 1 else weights[..., self.lead]

    def take_modes(self, prototypes: Floats) -> Floats:
        """Turn each category's shares into its mode, in place. A tie goes to the first."""
        for span in self.categories:
            shares = prototypes[..., span]
            modes = (shares >= shares.max(axis=-1, keepdims=True) - 1e-12).argmax(axis=-1)
            shares[...] = modes[..., None] == np.arange(shares.shape[-1])
        return prototypes
