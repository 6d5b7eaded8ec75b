"""What a fit learns about the columns before it starts, and the scales that follow from that."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._encoding import Encoding
from .._encoding.variables import Category
from .._kernels import kernels, threads
from .._types import Floats, Labels, Mask
from .moments import Moments

CANCELLED = 1e-9  # the share of the overall dispersion below which moments keep too few digits


class Scaling(NamedTuple):
    scale: bool = False  # whether a group's loss is divided by its overall dispersion
    reg: float = 0.0
    # Fixed multipliers of each group's scaled loss: the user's, and those of weighting="auto".
    feature_weights: Floats | float = 1.0
    auto_weights: Floats | float = 1.0


@dataclass(frozen=True, eq=False)
class ColumnStatistics:
    """The data is never rescaled: `gains` multiply its losses instead."""

    encoding: Encoding
    # For each column:
    low: Floats
    high: Floats
    origin: Floats  # near the mean; sums are taken about it, so that they do not cancel
    spread: Floats  # about the standard deviation, and never 0
    centre: Floats  # the prototype of all the rows
    overall: Floats  # for each group, the unscaled mean loss about `centre`; 0 if it is constant
    scaling: Scaling

    @cached_property
    def multipliers(self) -> Floats:
        """Each group's fixed weight, which is 0 if it takes no part."""
        return np.sign(self.overall) * self.scaling.feature_weights * self.scaling.auto_weights

    @cached_property
    def _divisors(self) -> Floats:
        return np.where((self.overall > 0) & self.scaling.scale, self.overall, 1)

    @cached_property
    def gains(self) -> Floats:
        """What multiplies each column's loss, before any learned weight."""
        factors = self.encoding.layout.factors
        return factors * self.multipliers[self.group] / self._divisors[self.group]

    @cached_property
    def dispersion(self) -> Floats:
        """Each group's overall dispersion, under `gains`."""
        return self.multipliers * self.overall / self._divisors

    @cached_property
    def epsilon(self) -> Floats:
        return self.scaling.reg * self.dispersion

    @cached_property
    def unregularised(self) -> "ColumnStatistics":
        """These statistics without epsilon, so that a row on its prototype costs nothing."""
        return replace(self, scaling=self.scaling._replace(reg=0.0))

    @cached_property
    def unscaled(self) -> "ColumnStatistics":
        """Those under which every group, even a constant one, has its plain loss."""
        return replace(self, overall=np.ones_like(self.overall), scaling=Scaling())

    def reweighted(self, auto_weights: Floats | float) -> "ColumnStatistics":
        return replace(self, scaling=self.scaling._replace(auto_weights=auto_weights))

    def measured(self, overall: Floats, deviations: Floats) -> "ColumnStatistics":
        """Take in each group's dispersion, and each column's standard deviation."""
        largest = np.zeros(len(overall))
        np.maximum.at(largest, self.group, deviations)
        least = np.where(overall > 0, 1e-3 * largest, 1)[self.group]
        return replace(self, overall=overall, spread=np.maximum(deviations, least))

    @property
    def own(self) -> int:
        """How many of the first columns take the distance's own loss, and not the squared one."""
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

    @property
    def weighted_width(self) -> int:
        """The columns that are not supplementary, by which defaults are chosen."""
        return int(np.count_nonzero((self.scaling.feature_weights + 0 * self.overall)[self.group]))

    @cached_property
    def lead(self) -> Labels:
        """Each group's first column."""
        return np.unique(self.group, return_index=True)[1].astype(np.int32)

    @cached_property
    def active(self) -> Mask:
        """The groups that take part: those that vary, and have a fixed weight."""
        return self.multipliers > 0

    @cached_property
    def informative(self) -> np.ndarray:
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
        return self.own < len(self.group) and self.scaling.reg < CANCELLED

    def observed(self, moments: Moments) -> Floats:
        """Return the weight of the observed cells: for each group, or once if there are no gaps."""
        masses = moments.masses
        return masses if masses.shape[-1] == 1 else masses[..., self.lead]

    def dispersions(self, moments: Moments, prototypes: Floats, loss_sums: Floats) -> Floats:
        """Return S = the sum of h (d + epsilon), given the own columns' sums of h * loss."""
        loss_sums = np.ascontiguousarray(loss_sums)
        return kernels.dispersions(self, moments.packed, prototypes, loss_sums, threads())

    def take_modes(self, prototypes: Floats) -> Floats:
        """Make prototypes of means, in place: a category takes its first mode, a residual 0."""
        prototypes[..., self.encoding.residuals] = 0
        for span in self.categories:
            shares = prototypes[..., span]
            modes = (shares >= shares.max(axis=-1, keepdims=True) - 1e-12).argmax(axis=-1)
            shares[...] = modes[..., None] == np.arange(shares.shape[-1])
        return prototypes
