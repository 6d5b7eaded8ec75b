"""Layers: a value for each unit, to colour it by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._encoding import Coding, Encoding, as_table
from .._estimators.som import SOM
from .._supervised import SOMClassifier, SOMRegressor
from .._types import Floats, Labels, Mask
from . import colours
from .members import AnyEstimator, fitted_of
from .variables import MAX_CATEGORIES, Column, without_extremes


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    values: Floats  # NaN where there is nothing to show
    cmap: str = colours.LEVEL
    part: str = ""  # which of a variable's layers it is
    categories: list[str] | None = None  # what the values index, if they are not amounts
    scale: tuple[float, float] | None = None  # in place of the values' own range
    borrowed: Mask | None = None  # units in which no row has the variable

    @classmethod
    def of_categories(
        cls, name: str, codes: Labels, names: Sequence[object], borrowed: Mask | None = None
    ) -> "Layer":
        """Keep the categories that occur, with the commonest first if colours would run out."""
        counts = np.bincount(codes[codes >= 0], minlength=len(names))
        kept = np.arange(len(names))
        if len(names) > len(colours.CATEGORIES):
            kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        places = np.full(len(names) + 1, np.nan)
        places[kept] = np.arange(len(kept))
        texts = [str(names[i]) for i in kept.tolist()]
        return cls(name, places[codes], categories=texts, borrowed=borrowed)

    @property
    def title(self) -> str:
        return f"{self.name}: {self.part}" if self.part else self.name

    @property
    def key(self) -> list[str]:
        """The categories that have colours of their own, and a count of the rest."""
        names, most = self.categories or [], len(colours.CATEGORIES)
        return names[:most] + [f"{len(names) - most:,} more"] * (len(names) > most)

    @property
    def limits(self) -> tuple[float, float]:
        if self.scale or np.isnan(self.values).all():
            return self.scale or (0, 1)
        low, high = without_extremes(self.values)
        if high - low > 1e-12 * max(-low, high):
            return low, high
        return (0, 2 * high or 1) if high >= 0 else (2 * low, 0)


def hits(counts: Labels) -> Layer:
    scale = 0, max(int(counts.max()), 1)
    return Layer("Rows", np.where(counts > 0, counts, np.nan), colours.COUNT, scale=scale)


def u_matrix(som: SOM) -> Layer:
    values = som.u_matrix().ravel()
    low, high = without_extremes(values, tail=0.25)  # an extreme cell raises its neighbours too
    scale = (low, high) if high > 1.001 * low else None
    return Layer("Distance to neighbours", values, colours.DISTANCE, scale=scale)


def planes(column: Column, most: int | None = MAX_CATEGORIES) -> list[Layer]:
    """Return a variable's location and spread, its category, or its `most` largest shares."""
    name, cells, borrowed = column.name, column.cells, column.borrowed
    if column.kind == "category":
        return [Layer.of_categories(name, cells.codes, cells.categories, borrowed)]
    if column.kind == "modal":
        kept = np.sort(np.argsort(-cells.shares.sum(axis=0), kind="stable")[:most])
        parts = {f"share of {cells.categories[c]}": cells.shares[:, c] for c in kept}
    else:
        parts = column.statistics()
    return [
        Layer(
            name,
            values,
            colours.SPREAD if part in ("width", "s.d.") else colours.LEVEL,
            part,
            borrowed=borrowed,
        )
        for part, values in parts.items()
    ]


def predictions(model: AnyEstimator) -> list[Layer]:
    """Return what each cell of a supervised map predicts."""
    if isinstance(model, SOMClassifier):
        codes = model.targets_.to_numpy().argmax(axis=1)
        return [Layer.of_categories("Predicted class", codes, list(model.classes_))]
    if not isinstance(model, SOMRegressor):
        return []
    table, found = as_table(pd.DataFrame(model.targets_)), []
    kinds = [v.kind for v in Encoding.learn(table, len(table), Coding()).variables]
    for kind, (name, cells) in zip(kinds, table.items(), strict=True):
        for layer in planes(Column(-1, "", kind, cells.array)):
            title = f"Predicted {layer.part or 'value'}" + f" of {name}" * (table.shape[1] > 1)
            found.append(replace(layer, name=title, part=""))
    return found


def weights(model: AnyEstimator, column: Column) -> list[Layer]:
    """Return a variable's weight in each unit, or those of its location and its spread."""
    fitted = fitted_of(model)
    groups = np.flatnonzero(fitted.encoding.layout.variable == column.position)
    parts = ["weight"] if len(groups) == 1 else ["weight of location", "weight of spread"]
    pairs = zip(fitted.weights()[:, groups].T, parts, strict=True)
    return [Layer(column.name, values, colours.WEIGHT, part) for values, part in pairs]
