"""Prototypes, a variable at a time, in forms that are ready to draw."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._encoding import Encoding
from .._encoding.variables import Shares
from .._estimators.summary import name_of
from .._types import Floats, Labels

BINS = 20  # in which a histogram is drawn
TAIL = 0.001  # the share of a histogram, at each end, that may lie off the scale
MOST_CATEGORIES = 12


@dataclass(frozen=True, eq=False)
class Column:
    """One variable of some prototypes."""

    position: int
    name: str
    kind: str
    cells: Any
    categories: tuple[Hashable, ...] = ()

    @classmethod
    def of(cls, encoding: Encoding, position: int, values: Floats) -> "Column":
        variable = encoding.variables[position]
        cells = variable.decode(values[:, encoding.layout.spans[position]], encoding.coding)
        categories = variable.categories if isinstance(variable, Shares) else ()
        return cls(position, name_of(encoding, position), variable.kind, cells, categories)

    @cached_property
    def shares(self) -> tuple[list[str], Floats]:
        """The categories' names, and each prototype's shares of them. Rare ones are pooled."""
        if self.kind == "modal":
            shares = self.cells.shares
        else:
            shares = 1.0 * (self.cells.codes[:, None] == np.arange(len(self.categories)))
        names, kinds = pool_rare(self.categories, shares.sum(axis=0), MOST_CATEGORIES)
        return names, shares @ np.eye(len(names))[kinds]

    @cached_property
    def bounds(self) -> Floats:
        """Each prototype's lower and upper end, as (2, prototypes)."""
        if self.categories:
            return np.outer([0, len(self.shares[0])], np.ones(len(self.cells)))
        if self.kind == "histogram":
            return np.array([self.cells.quantile(TAIL), self.cells.quantile(1 - TAIL)])
        if self.kind == "interval":
            return np.array([self.cells.left, self.cells.right])
        return np.array([self.cells, self.cells])

    @property
    def is_span(self) -> bool:
        return self.kind in ("number", "interval")

    @property
    def limits(self) -> tuple[float, float]:
        return self.bounds.min(), self.bounds.max()

    def scale(self, limits: tuple[float, float] | None = None) -> tuple[float, float]:
        """Return the values at the two ends of the bars' track."""
        low, high = self.limits if limits is None or self.categories else limits
        return (low, high) if low < high else (low - abs(low) - 1, high + abs(high) + 1)

    def statistics(self) -> dict[str, Floats]:
        """Return a numeric variable's location and, if it has one, its spread."""
        if self.kind == "histogram":
            return {"mean": self.cells.mean(), "s.d.": self.cells.std()}
        lower, upper = self.bounds
        if self.kind == "interval":
            return {"centre": (lower + upper) / 2, "width": upper - lower}
        return {"": lower}

    def bars(self, limits: tuple[float, float] | None = None) -> Floats:
        """Return the bars' starts, stops and thicknesses, from 0 to 1, as (3, prototypes, bars).

        An interval is one bar, a number a bar of no length, and a histogram or a set of shares a
        run of bars, each as thick as its share.
        """
        low, high = self.scale(limits)
        if self.is_span:
            ends = (self.bounds[..., None] - low) / (high - low)
            return np.array([*ends, np.ones_like(ends[0])])
        shares = self.shares[1] if self.categories else self._binned(low, high)
        edges = np.linspace(0, 1, shares.shape[1] + 1)
        return np.array(np.broadcast_arrays(edges[:-1], edges[1:], shares / shares.max()))

    def _binned(self, low: float, high: float) -> Floats:
        cells = self.cells
        length = np.maximum(cells.upper - cells.lower, 1e-12 * (high - low))
        below = [
            np.add.reduceat(
                np.clip((edge - cells.lower) / length, 0, 1) * cells.shares, cells.offsets[:-1]
            )
            for edge in np.linspace(low, high, BINS + 1)[1:-1]
        ]
        return np.diff(np.transpose(below), prepend=0, append=1).clip(0)


def columns(
    model: Any, variables: Any = None, most: int | None = None, groups: Labels | None = None
) -> list[Column]:
    """Return the variables named, or else the `most` important, in the table's order.

    With `groups`, a prototype is the mean of a group's, by the rows that each holds.
    """
    fitted = model._fitted
    encoding, values = fitted.encoding, fitted.model.prototypes[0]
    if groups is not None:
        shares = (groups == np.arange(groups.max() + 1)[:, None]) * fitted.masses
        values = shares / shares.sum(axis=1, keepdims=True) @ values
    if variables is None:
        positions = sorted(np.argsort(-model.feature_importances_, kind="stable")[:most].tolist())
    else:
        positions = _positions(encoding.names, variables)
    return [Column.of(encoding, position, values) for position in positions]


def _positions(known: list[Hashable], variables: Any) -> list[int]:
    several = isinstance(variables, Iterable) and not isinstance(variables, str)
    if isinstance(variables, tuple) and variables in known:
        several = False
    wanted = list(variables) if several else [variables]
    if not wanted:
        raise ValueError("variables is empty")
    for name in wanted:
        if name not in known:
            listed = ", ".join(map(repr, known[:20])) + ", ..." * (len(known) > 20)
            raise ValueError(f"there is no variable {name!r}; the model has {listed}")
    return [known.index(name) for name in wanted]


def shared_limits(found: list[Column], same_scale: bool | None = None) -> Any:
    """Return one range for all the variables: by default, if each fills a good part of it."""
    numeric = np.array([column.limits for column in found if not column.categories])
    if same_scale is False or not len(numeric):
        return None
    low, high = numeric.min(), numeric.max()
    return (
        (low, high) if same_scale or (np.ptp(numeric, axis=1) > 0.4 * (high - low)).all() else None
    )


def pool_rare(labels: Iterable[Any], totals: Any, most: int) -> tuple[list[str], Any]:
    """Return the names to show, and each label's place among them."""
    texts = [str(label) for label in labels]
    if len(texts) <= most:
        return texts, np.arange(len(texts))
    kept = np.sort(np.argsort(-totals, kind="stable")[: most - 1])
    kinds = np.full(len(texts), len(kept))
    kinds[kept] = np.arange(len(kept))
    return [*(texts[index] for index in kept), f"{len(texts) - len(kept):,} others"], kinds
