"""Prototypes and means, a variable at a time, in forms that are ready to draw."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._encoding import Encoding
from .._encoding.variables import Shares
from .._estimators.summary import name_of
from .._training.moments import Moments, per_mass
from .._types import Cells, Floats, Labels, Mask
from .members import AnyEstimator, checked, fitted_of

Names: TypeAlias = Hashable | Iterable[Hashable]  # of variables, or their positions in an array
Limits: TypeAlias = tuple[float, float]

BINS = 20  # in which a histogram is drawn
TAIL = 0.01  # the share of a histogram, at each end, that may lie off the scale
MAX_CATEGORIES = 12


@dataclass(frozen=True, eq=False)
class Column:
    """One variable of some prototypes, means or rows."""

    position: int
    name: str
    kind: str
    cells: Cells
    borrowed: Mask | None = None  # cells that rest on no row of their own

    @classmethod
    def of(
        cls,
        encoding: Encoding,
        position: int,
        values: Floats,
        masses: Floats | None = None,
        shares: bool = False,
    ) -> "Column":
        """Decode a variable. With `shares`, a category is given as those, and not as its mode."""
        variable, span = encoding.variables[position], encoding.layout.spans[position]
        values = values[:, span]
        if shares and isinstance(variable, Shares):
            unseen = ("(not seen in the fit)",) * bool(values[:, -1].max() > 1e-9)
            variable = Shares(variable.name, variable.categories + unseen)
            values = np.pad(values, [(0, 0), (0, len(unseen))])
        cells = variable.decode(values, encoding.coding)
        borrowed = None if masses is None else masses[:, span.start] <= 0
        return cls(position, name_of(encoding, position), variable.kind, cells, borrowed)

    @property
    def is_span(self) -> bool:
        return self.kind in ("number", "interval")

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("category", "modal")

    @cached_property
    def shares(self) -> tuple[list[str], Floats]:
        """The categories' names, and each cell's shares of them. Rare ones are pooled."""
        cells = self.cells
        if self.kind == "modal":
            names, places = pool_rare(cells.categories, cells.shares.sum(axis=0), MAX_CATEGORIES)
            return names, cells.shares @ np.eye(len(names))[places]
        totals = np.bincount(cells.codes, minlength=len(cells.categories))
        names, places = pool_rare(cells.categories, totals, MAX_CATEGORIES)
        return names, np.eye(len(names))[places[cells.codes]]

    @cached_property
    def bounds(self) -> Floats:
        """Each numeric cell's lower and upper end, as (2, cells)."""
        if self.kind == "histogram":
            return self.cells.quantile([TAIL, 1 - TAIL]).T
        if self.kind == "interval":
            return np.array([self.cells.left, self.cells.right])
        return np.array([self.cells, self.cells], float)

    def statistics(self) -> dict[str, Floats]:
        """Return a numeric variable's location and, if it has one, its spread."""
        if self.kind == "histogram":
            return {"mean": self.cells.mean(), "s.d.": self.cells.std()}
        lower, upper = self.bounds
        if self.kind == "interval":
            return {"centre": (lower + upper) / 2, "width": upper - lower}
        return {"": lower}

    def binned(self, limits: Limits, count: int = BINS) -> Floats:
        """Return histograms' shares in equal bins. The outer two take what lies beyond them."""
        cells, (low, high) = self.cells, limits
        length = np.maximum(cells.upper - cells.lower, 1e-12 * (high - low))
        owners = np.repeat(np.arange(len(cells)), np.diff(cells.offsets))
        below = [
            np.bincount(
                owners, np.clip((edge - cells.lower) / length, 0, 1) * cells.shares, len(cells)
            )
            for edge in np.linspace(low, high, count + 1)[1:-1]
        ]
        return np.diff(np.transpose(below), prepend=0, append=1).clip(0)

    def bars(self, limits: Limits) -> Floats:
        """Return the bars' starts, stops and thicknesses, from 0 to 1, as (3, cells, bars).

        An interval is one bar, a number a bar of no length, and a histogram or a set of shares a
        run of bars, each as thick as its share.
        """
        if self.is_span:
            ends = np.clip((self.bounds[..., None] - limits[0]) / (limits[1] - limits[0]), 0, 1)
            return np.array([*ends, np.ones_like(ends[0])])
        shares = self.shares[1] if self.is_categorical else self.binned(limits)
        edges = np.linspace(0, 1, shares.shape[1] + 1)
        heights = shares / shares.max(axis=1, keepdims=True) ** (self.kind == "histogram")
        return np.array(np.broadcast_arrays(edges[:-1], edges[1:], heights))


def columns(
    model: AnyEstimator,
    variables: Names = None,
    most: int | None = None,
    groups: Labels | None = None,
) -> list[Column]:
    """Return the prototypes of the variables named, or else of the `most` important.

    With `groups`, return the means of each group's rows instead.
    """
    fitted = fitted_of(model)
    encoding, values, moments = fitted.encoding, fitted.centres, fitted.moments
    if groups is not None:
        moments = moments.pooled(groups)
        values = means_of(model, moments)
    if variables is None:
        positions = sorted(np.argsort(-importances(model), kind="stable")[:most].tolist())
    else:
        positions = _positions(encoding.names, variables)
    return [
        Column.of(encoding, j, values, moments.column_masses, groups is not None) for j in positions
    ]


def means_of(model: AnyEstimator, moments: Moments) -> Floats:
    """Return encoded means. Where no row has a variable, the overall prototype stands in."""
    stats = fitted_of(model).stats
    means = stats.origin + per_mass(moments.sums, moments.masses)
    return np.where(moments.masses > 0, means, stats.centre)


def importances(model: AnyEstimator) -> Floats:
    return checked(model).feature_importances_


def _positions(known: list[Hashable], variables: Names) -> list[int]:
    wanted: list[object] = [variables]
    is_name = isinstance(variables, str) or (isinstance(variables, tuple) and variables in known)
    if isinstance(variables, Iterable) and not is_name:
        wanted = list(variables)
    if not wanted:
        raise ValueError("variables is empty")
    for name in wanted:
        if name not in known:
            listed = ", ".join(map(repr, known[:20])) + ", ..." * (len(known) > 20)
            raise ValueError(f"there is no variable {name!r}; the model has {listed}")
    return [known.index(name) for name in wanted]


def without_extremes(values: Floats, tail: float = 0.05) -> Limits:
    """Return the range of the values within Tukey's fences, set at `tail` and 1 - `tail`.

    That of all the values is kept unless it is far wider.
    """
    values = values[np.isfinite(values)]
    if not len(values):
        return 0, 1
    low, high = np.quantile(values, [tail, 1 - tail])
    reach = 1.5 * (high - low)
    usual = values[(low - reach <= values) & (values <= high + reach)]
    if high - low > 1e-9 * max(-low, high) and len(usual) and np.ptp(values) > 2 * np.ptp(usual):
        values = usual
    return float(values.min()), float(values.max())


def scales(found: list[Column], same: bool | None = None, tail: float = 0) -> list[Limits]:
    """Return each column's range. By default they share one, if each fills a good part of it."""
    ranges = np.tile([0.0, 1.0], (len(found), 1))
    numeric = [place for place, column in enumerate(found) if not column.is_categorical]
    for place in numeric:
        lower, upper = found[place].bounds
        ranges[place] = without_extremes(lower, tail)[0], without_extremes(upper, tail)[1]
    if numeric and same is not False:
        low, high = ranges[numeric].min(), ranges[numeric].max()
        alike = len(numeric) > 1 and (np.ptp(ranges[numeric], axis=1) > 0.4 * (high - low)).all()
        if same or alike:
            ranges[numeric] = low, high
    return [(a, b) if a < b else (a - abs(a) - 1, b + abs(b) + 1) for a, b in ranges.tolist()]


def pool_rare(
    labels: Iterable[object], totals: NDArray[np.number], most: int
) -> tuple[list[str], NDArray[np.intp]]:
    """Return the names to show, and each label's place among them."""
    texts = [str(label) for label in labels]
    if len(texts) <= most:
        return texts, np.arange(len(texts))
    kept = np.sort(np.argsort(-totals, kind="stable")[: most - 1])
    places = np.full(len(texts), len(kept))
    places[kept] = np.arange(len(kept))
    return [*(texts[index] for index in kept), f"{len(texts) - len(kept):,} more"], places
