"""The lattice of a map."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import check_choice, check_whole
from ._kernels import kernels
from ._training.neighborhood import Neighborhood
from ._types import Floats

MAX_CELLS = 250_000
MAX_DEFAULT_CELLS = 1_600


@dataclass(frozen=True)
class Grid:
    """The cells of a self-organizing map. Cell ``row * columns + column`` is one unit.

    Parameters
    ----------
    rows, columns : int, optional
        At most 250,000 cells in all. Without them, `fit` chooses about 5 sqrt(n) cells, in the
        proportions of the data's first two principal components.
    lattice : {"rectangular", "hexagonal"}
        On a hexagonal one, odd rows lie half a cell to the right, and each cell has six
        neighbours at distance 1.
    toroidal : bool
        Whether opposite edges meet. A hexagonal torus needs an even number of rows.
    neighborhood : {"gaussian", "bubble"}
        At radius T, cells at distance d pull on each other by exp(-d^2 / 2T^2), or by 1 if d <= T.

    Examples
    --------
    >>> from symsom import Grid
    >>> grid = Grid(2, 3, lattice="hexagonal")
    >>> grid.size, len(grid.edges)
    (6, 9)
    """

    rows: Any = None
    columns: Any = None
    _: KW_ONLY
    lattice: str = "rectangular"
    toroidal: bool = False
    neighborhood: str = "gaussian"

    def __post_init__(self) -> None:
        check_choice("lattice", self.lattice, "rectangular", "hexagonal")
        check_choice("toroidal", self.toroidal, False, True)
        check_choice("neighborhood", self.neighborhood, "gaussian", "bubble")
        if self.rows is None and self.columns is None:
            return
        for side in "rows", "columns":
            check_whole(f"grid {side}", getattr(self, side))
            object.__setattr__(self, side, int(getattr(self, side)))
        if self.size > MAX_CELLS:
            raise ValueError(
                f"grid is {self.rows:,} x {self.columns:,}, and the limit is {MAX_CELLS:,} cells"
            )
        if self.hexagonal and self.toroidal and self.rows % 2 and self.rows > 1:
            raise ValueError(f"a hexagonal toroidal grid needs even rows; got {self.rows}")

    @property
    def hexagonal(self) -> bool:
        return self.lattice == "hexagonal"

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def size(self) -> int:
        """The number of cells."""
        if self.rows is None:
            raise ValueError("this grid is sized by fit: use the fitted map's grid_")
        return self.rows * self.columns

    @property
    def positions(self) -> Floats:
        """Each cell's centre, as (cells, 2): x along its row, and y down the rows."""
        row, column = np.divmod(np.arange(self.size), self.columns)
        return np.column_stack([column + self.hexagonal * (row % 2) / 2, row * self._row_height])

    @property
    def diameter(self) -> float:
        """The greatest distance between two cells."""
        return float(self.distance([[0], [self.columns - 1]], np.arange(self.size)).max())

    def distance(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """Return the distance on the grid between cells, which are broadcast together.

        Parameters
        ----------
        first, second : int or array of int

        Returns
        -------
        array of float
        """
        positions = self.positions
        gaps = np.abs(positions[np.asarray(first)] - positions[np.asarray(second)])
        return np.hypot(self._across(gaps[..., 0]), self._down(gaps[..., 1]))

    @property
    def edges(self) -> NDArray[np.intp]:
        """The pairs of cells that share a side, as (pairs, 2), with the lower index first."""
        cells = np.arange(self.size)[:, None]
        row, column = np.divmod(cells, self.columns)
        down, across = np.array([[0, 1, 1, 1], [1, -1, 0, 1]])
        others = (row + down) % self.rows * self.columns + (column + across) % self.columns
        pairs = np.stack(np.broadcast_arrays(cells, others), axis=-1)
        return np.unique(np.sort(pairs[np.isclose(self.distance(cells, others), 1)]), axis=0)

    @property
    def _row_height(self) -> float:
        return 0.75**0.5 if self.hexagonal else 1.0

    def _across(self, gaps: Floats) -> Floats:
        return np.minimum(gaps, self.columns - gaps) if self.toroidal else gaps

    def _down(self, gaps: Floats) -> Floats:
        return np.minimum(gaps, self.rows * self._row_height - gaps) if self.toroidal else gaps

    def _at_radius(self, radius: float) -> Neighborhood:
        if self.neighborhood == "gaussian":
            periods = self._row_height * self.rows, self.columns
            tall, wide = periods if self.toroidal else (np.inf, np.inf)
            down = kernels.gaussian(self.rows, self._row_height, radius, tall)
            across = kernels.gaussian(2 * self.columns, 0.5, radius, wide)
            return Neighborhood(down, across, self.hexagonal)
        down = (self._down(np.arange(self.rows) * self._row_height) / radius) ** 2
        across = (self._across(np.arange(0.0, self.columns, 0.5, dtype=np.float64)) / radius) ** 2
        # A disc is a stack of bands: one term for each width of band.
        edge = 1 + 1e-12
        bands, band = np.unique(down[:, None] + across <= edge, axis=0, return_inverse=True)
        used = np.flatnonzero(bands.any(axis=1))
        return Neighborhood(
            1.0 * (band.ravel() == used[:, None]), bands[used].astype(np.float64), self.hexagonal
        )

    def _sized(self, n_rows: int, deviations: Floats) -> Self:
        """Return a grid for `n_rows` whose principal components have these deviations."""
        cells = min(5 * np.sqrt(n_rows), max(n_rows / 2, min(n_rows, 4)), MAX_DEFAULT_CELLS)
        aspect = min(deviations[0] / deviations[1], 3.0) if deviations[1] else 3.0
        rows = max(1, round(np.sqrt(cells / aspect / self._row_height)))
        rows += rows % 2 * (self.hexagonal and self.toroidal)
        return replace(self, rows=rows, columns=max(1, round(cells / rows)))
