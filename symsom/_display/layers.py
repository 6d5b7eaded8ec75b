"""Layers: a value for each unit, to colour it by."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._training.rows import Block
from .._types import Floats
from . import colours
from .variables import Column

PAIRS = 256  # of neighbours that are compared at one time


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    values: Floats  # NaN where there is nothing to show
    ramp: str = colours.LEVEL
    part: str = ""  # which of a variable's layers it is
    kinds: list[str] | None = None  # what the values index, if they are not amounts
    scale: tuple[float, float] | None = None  # one that it shares with others

    @property
    def limits(self) -> tuple[float, float]:
        if self.scale or np.isnan(self.values).all():
            return self.scale or (0, 1)
        low, high = np.nanmin(self.values), np.nanmax(self.values)
        if high - low > 1e-12 * max(-low, high):
            return low, high
        return (0, 2 * high or 1) if high >= 0 else (2 * low, 0)


def hits(counts: Floats) -> Layer:
    return Layer("Rows", np.where(counts > 0, counts, np.nan), colours.COUNT)


def u_matrix(som: Any) -> Layer:
    """Return each prototype's mean distance to its neighbours', as the model measures it."""
    fitted, edges = som._fitted, som.grid_.edges
    prototypes = fitted.model.prototypes[0]
    pairs = np.vstack([edges, edges[:, ::-1]])
    costs = np.empty(len(pairs))
    for start in range(0, len(pairs), PAIRS):
        units, others = pairs[start : start + PAIRS].T
        rows = Block(prototypes[others], None, np.empty((0, 0), np.int32), False)
        table = fitted.objective.bare.costs_as(fitted.model, units, prototypes[units])
        costs[start : start + PAIRS] = table(rows).diagonal()
    distances = np.maximum(costs, 0) ** (1 / fitted.space.exponent)
    totals, counts = (np.bincount(pairs[:, 0], w, fitted.units) for w in (distances, None))
    return Layer("Distance to neighbours", totals / np.maximum(counts, 1), colours.DISTANCE)


def planes(column: Column) -> list[Layer]:
    """Return a variable's location and spread, its category, or its share of each category."""
    if column.kind == "modal":
        names, shares = column.shares
        pairs = zip(names, shares.T, strict=True)
        return [Layer(column.name, share, part=f"share of {name}") for name, share in pairs]
    if column.kind == "category":
        names, shares = column.shares
        return [Layer(column.name, shares.argmax(axis=1), kinds=names)]
    parts = zip(column.statistics().items(), (colours.LEVEL, colours.SPREAD), strict=False)
    return [Layer(column.name, values, ramp, part) for (part, values), ramp in parts]


def weights(model: Any, column: Column) -> list[Layer]:
    """Return a variable's weight in each unit, or those of its location and its spread."""
    groups = np.flatnonzero(model._fitted.encoding.layout.variable == column.position)
    parts = ["weight"] if len(groups) == 1 else ["weight of location", "weight of spread"]
    pairs = zip(groups, parts, strict=True)
    return [Layer(column.name, model.weights_[:, g], colours.WEIGHT, part) for g, part in pairs]
