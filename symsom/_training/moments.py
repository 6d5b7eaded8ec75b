"""Weighted sums of rows, and the one place in Python that knows how the kernels pack them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from .._kernels import kernels, threads
from .._types import Floats, Labels, Positions
from .neighborhood import Neighborhood


@dataclass(frozen=True, eq=False)
class Moments:
    """The sums of h (x - origin), of h (x - origin)^2 and of h, along the last axis of `packed`.

    The other axes are (runs, units) or (units,), and indexing acts on those.
    """

    packed: Floats
    width: int  # columns

    @classmethod
    def of(cls, sums: Floats, squares: Floats, masses: Floats) -> Self:
        return cls(np.concatenate([sums, squares, masses], axis=-1), sums.shape[-1])

    @classmethod
    def zeros(cls, units: int, width: int, gaps: bool) -> Self:
        return cls(np.zeros((units, 2 * width + (width if gaps else 1))), width)

    @property
    def sums(self) -> Floats:
        return self.packed[..., : self.width]

    @property
    def squares(self) -> Floats:
        return self.packed[..., self.width : 2 * self.width]

    @property
    def masses(self) -> Floats:
        """The weight of the observed cells: for each column, or just once if there are no gaps."""
        return self.packed[..., 2 * self.width :]

    @property
    def column_masses(self) -> Floats:
        return np.broadcast_to(self.masses, self.sums.shape)

    @property
    def variances(self) -> Floats:
        """Each column's variance, which is 0 where it was never observed."""
        means = per_mass(self.sums, self.masses)
        return np.maximum(per_mass(self.squares, self.masses) - means**2, 0)

    def __getitem__(self, index: Any) -> "Moments":
        return Moments(self.packed[index], self.width)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.with_gaps().packed + other.with_gaps().packed, self.width)

    def means(self, origin: Floats, previous: Floats) -> Floats:
        """Return the (runs, units, columns) means, with `previous` where no row reaches."""
        return kernels.means(self.packed, origin, previous, threads())

    def with_gaps(self, kept: Any = 1.0) -> "Moments":
        """Return a copy with a mass for each column, and a share of each column's sums."""
        return Moments.of(kept * self.sums, kept * self.squares, kept * self.column_masses)

    def shifted(self, shift: Floats) -> "Moments":
        """Return the moments about origin + shift."""
        sums = self.sums - shift * self.masses
        return Moments.of(sums, self.squares - shift * (self.sums + sums), self.masses)

    def of_columns(self, columns: Positions) -> "Moments":
        """Return the moments of these columns, which may repeat."""
        masses = columns if self.masses.shape[-1] > 1 else [0]
        parts = columns, self.width + columns, 2 * self.width + np.asarray(masses)
        return Moments(self.packed.take(np.concatenate(parts), axis=-1), len(columns))

    def set_indicators(self, span: slice, counts: Floats, origin: Floats) -> None:
        """Write the sums of columns of 0 and 1, from the weight of their ones."""
        sums, squares = self.sums[..., span], self.squares[..., span]
        np.multiply(self.column_masses[..., span], -origin, out=sums)
        sums += counts
        np.multiply(sums, -origin, out=squares)
        squares += np.multiply(counts, 1 - origin, out=counts)

    def smoothed(self, neighborhood: Neighborhood | None) -> "Moments":
        """Return the (runs, units) moments under h = K(f(i), r)."""
        return Moments(neighborhood.smooth(self.packed), self.width) if neighborhood else self

    def pooled(self, groups: Labels) -> "Moments":
        """Add up the (units,) moments of each group of units."""
        members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        return Moments(members @ self.packed, self.width)


def per_mass(sums: Floats, masses: Floats) -> Floats:
    """Divide, with 0 where there is no mass."""
    return sums / np.where(masses > kernels.unreached, masses, np.inf)
