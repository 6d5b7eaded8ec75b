"""A loss of the user's own, evaluated in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._encoding import Coding, Loss
from .._kernels import kernels
from .._training.costs import CostTable, Model
from .._training.objective import Distance
from .._training.partition import Partition
from .._training.rows import Block
from .._types import Floats
from .searched import SummedLoss

Rule = Callable[[Floats, Floats], float]


@dataclass(frozen=True, eq=False)
class UserCosts(CostTable):
    """The table gives the offsets and the squared columns, and `distance` the rest."""

    distance: "ElementwiseLoss"
    own_gains: Floats  # (runs, units, own)

    def __call__(self, block: Block, run: int = 0) -> Floats:
        own = self.stats.own
        losses = self.distance.checked_losses(
            block.widened().values[:, None, :own], self.centres[run, :, :own]
        )
        return super().__call__(block, run) + np.einsum("iuc,uc->iu", losses, self.own_gains[run])

    def slab_width(self) -> int:
        return self.units * len(self.stats.group)


class UserLoss(SummedLoss):
    distance: "ElementwiseLoss"

    def costs(self, model: Model) -> CostTable:
        table, own = super().costs(model), self.stats.own
        gains = self.g(model.weights)[..., self.stats.group] * self.stats.gains
        own_gains = np.broadcast_to(gains, model.prototypes.shape)[..., :own]
        rest = table.column_gains * (np.arange(len(self.stats.group)) >= own)
        return UserCosts(
            **vars(replace(table, column_gains=rest)), distance=self.distance, own_gains=own_gains
        )

    def losses(self, values: Floats, centres: Floats) -> Floats:
        return np.where(np.isnan(values), np.nan, self.distance.checked_losses(values, centres))

    def loss_sums(self, partition: Partition, prototypes: Floats) -> Floats:
        return partition.sums(partial(_sums, self.distance, prototypes[..., : self.stats.own]))

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        own = self.stats.own
        if (rule := self.distance.prototype) is not None:
            return np.array([self._by_rule(rule, partition, run) for run in range(len(means))])
        found = self.descend(partial(self._slopes, partition), means)
        # If the loss is not convex, the search may end in a worse place than it left.
        better = self.loss_sums(partition, found) <= self.loss_sums(partition, previous)
        return np.where(better, found, previous[..., :own])

    def _slopes(self, partition: Partition, prototypes: Floats) -> Floats:
        low, high = self.stats.low, self.stats.high
        step = 1e-6 * (high - low)
        # The steps stay within the data's range, where the loss is sure to be defined.
        before, after = np.maximum(prototypes - step, low), np.minimum(prototypes + step, high)
        return self.loss_sums(partition, after) - self.loss_sums(partition, before)

    def _by_rule(self, rule: Rule, partition: Partition, run: int) -> Floats:
        block = partition.rows.resident
        if block is None:
            raise ValueError("Separable's prototype rule needs rows in memory: leave it out")
        found = np.zeros((partition.costs.units, self.stats.own))
        for unit in range(len(found)):
            h = np.concatenate(partition.total(partial(_column, unit), run))
            for column, values in enumerate(block.values[:, : self.stats.own].T):
                used = (h > 0) & ~np.isnan(values)
                if h[used].sum() > kernels.unreached:
                    found[unit, column] = rule(values[used], h[used])
        if not np.isfinite(found).all():
            raise ValueError("Separable's prototype rule returned a value that is not finite")
        return found


def _column(unit: int, values: Floats, h: Floats) -> list[Floats]:
    return [h[:, unit].copy()]


def _sums(
    distance: "ElementwiseLoss", centres: Floats, run: int, values: Floats, h: Floats
) -> Floats:
    losses = distance.checked_losses(values[:, None, : centres.shape[2]], centres[run])
    return np.einsum("iu,iuc->uc", h, losses)


class ElementwiseLoss(Distance):
    """The base of a distance whose loss is written in NumPy.

    A subclass defines the method ``function(x, w)``, and may define ``prototype(x, weights)``, as
    `Separable` describes them. It serves `fit`, but not `partial_fit`.
    """

    function: Callable[[Floats, Floats], Floats]
    prototype: Rule | None = None

    # The kernels see these columns with a gain of 0, so any cheap loss will do.
    coding = Coding(Loss.ABSOLUTE, 1.0, factors=(2.0, 2.0))
    objective = UserLoss

    def checked_losses(self, values: Floats, centres: Floats) -> Floats:
        """Return the function's values, with 0 for a missing cell."""
        missing = np.isnan(values)
        values = np.where(missing, centres, values) if missing.any() else values
        losses = np.asarray(self.function(values, centres), np.float64)
        if losses.shape != np.broadcast_shapes(values.shape, centres.shape):
            raise ValueError("the distance's function must return one loss for each pair of values")
        losses = np.where(missing, 0, losses) if missing.any() else losses
        if losses.size and not -1e-9 <= losses.min() <= losses.max() < np.inf:
            at = np.unravel_index(np.argmin((losses >= -1e-9) & (losses < np.inf)), losses.shape)
            x, w = (side[at] for side in np.broadcast_arrays(values, centres))
            raise ValueError(
                f"the distance's function gave {losses[at]} for x={x}, w={w}: "
                "a loss must be finite and not negative"
            )
        return np.maximum(losses, 0)


@dataclass(frozen=True)
class Separable(ElementwiseLoss):
    """Your own loss, applied to each bound of an interval, each number and each quantile.

    Parameters
    ----------
    function : callable
        ``function(x, w)`` takes values and prototype values, as arrays that broadcast, and
        returns their losses: finite, not negative, and least where ``w == x``.
    prototype : callable, optional
        ``prototype(x, weights)`` takes two 1-D arrays and returns the w that minimises
        ``sum(weights * function(x, w))``. Without it, a 1-D search finds w; that search is exact
        if the loss is convex in w, and otherwise never makes things worse.

    Examples
    --------
    >>> from symsom import KMeans, Separable
    >>> quartic = Separable(lambda x, w: (x - w) ** 4)
    >>> KMeans(1, distance=quartic).fit([[0], [0], [9]]).prototypes_.round(1)
    array([[4.]])
    """

    function: Callable[[Floats, Floats], Floats]
    prototype: Rule | None = None

    def __post_init__(self) -> None:
        if not callable(self.function) or not (self.prototype is None or callable(self.prototype)):
            raise ValueError("Separable takes functions: function(x, w) and prototype(x, weights)")
