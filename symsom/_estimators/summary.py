"""A fitted estimator, described in text."""

from typing import Any

import numpy as np
import pandas as pd

from .._encoding.variables import Shares
from .._types import Labels
from .fitted import Fitted
from .merging import Sums

MOST_LINES = 30  # in each table
MOST_TRAITS = 3
LEAST_DEVIATION = 0.3  # in standard deviations, for a variable to count as a trait


class SummaryMixin:
    def summary(self: Any) -> str:
        """Describe the fit: its size, each variable's importance, and what sets each group apart.

        A map's groups are its `superclusters()`. Rows are counted with their sample weights.
        """
        fitted, is_map = self._fitted, hasattr(self, "grid_")
        groups = self.superclusters() if is_map else np.arange(fitted.units)
        masses = np.bincount(groups, fitted.masses)
        variables = pd.DataFrame(
            {
                "variable": fitted.encoding.names,
                "kind": [variable.kind for variable in fitted.encoding.variables],
                "importance": self.feature_importances_,
            }
        ).sort_values("importance", ascending=False, kind="stable")
        clusters = pd.DataFrame(
            {
                "supercluster" if is_map else "cluster": range(len(masses)),
                "rows": [count_text(mass) for mass in masses],
                "share": masses / masses.sum(),
                "stands out by": traits(fitted, groups),
            }
        )
        used = f"{np.count_nonzero(fitted.masses):,} of {fitted.units:,}"
        return "\n".join(
            [
                f"{headline(self)}, fitted on {count_text(masses.sum())} rows",
                method(self),
                f"{used} {'cells' if is_map else 'clusters'} hold rows; "
                f"criterion {self.criterion_:.6g} after {self.n_iter_} passes",
                "",
                _table(variables),
                "",
                _table(clusters),
            ]
        )


def headline(model: Any) -> str:
    if not hasattr(model, "grid_"):
        return f"{type(model).__name__} with {model._fitted.units:,} clusters"
    grid = model.grid_
    surface = "torus" if grid.toroidal else "grid"
    return f"SOM on a {grid.rows} x {grid.columns} {grid.lattice} {surface}"


def method(model: Any) -> str:
    weights = f"{model.scope} {model.weighting} weights" if model.weighting else "no weighting"
    distance = model.distance if isinstance(model.distance, str) else type(model.distance).__name__
    return f"{distance} distance, {weights}"


def count_text(mass: float) -> str:
    """Write a number of rows, which sample weights may make a fraction."""
    return f"{mass:,.0f}" if mass >= 100 else f"{mass:.3g}"


def traits(fitted: Fitted, groups: Labels) -> list[str]:
    """Name, for each group of units, the variables on which its rows lie furthest from the rest."""
    sums, encoding = Sums(fitted), fitted.encoding
    pooled = sums.pool(groups)
    shifts = np.nan_to_num(sums.moments(pooled)[0] - sums.moments(sums.whole)[0])
    variances = sums.moments(sums.whole)[1][0]
    sizes, words = [], []
    for variable, span in zip(encoding.variables, encoding.layout.spans, strict=True):
        shift, factors = shifts[:, span], encoding.layout.factors[span]
        size = shift**2 @ factors / (variances[span] @ factors or np.inf)
        sizes.append(np.sqrt(size) * fitted.space.gains[span].any())
        if isinstance(variable, Shares):
            gaining = shift[:, :-1].argmax(axis=1)
            words.append([f"{variable.name}: {variable.categories[c]}" for c in gaining])
        else:
            name = variable.name if encoding.named else f"variable {variable.name}"
            ways = _directions(shift, factors, variable.kind, encoding.coding)
            words.append([f"{way} {name}" for way in ways])
    return [
        ", ".join(words[j][g] for j in (-size).argsort()[:MOST_TRAITS] if size[j] > LEAST_DEVIATION)
        or ("nothing" if pooled[g, -1] else "")
        for g, size in enumerate(np.transpose(sizes))
    ]


def _directions(shift: Any, factors: Any, kind: str, coding: Any) -> Any:
    """Say whether a variable's columns moved mostly in location or in spread, and which way."""
    if kind == "number" or (coding.centred if kind == "interval" else coding.split):
        location, rest = shift[:, 0], shift[:, 1:]
        moved, factors = location**2 * factors[0], factors[1:]
    else:
        location = shift @ factors / factors.sum()
        moved, rest = location**2 * factors.sum(), shift - location[:, None]
    # Columns rise from the lower end to the upper; a lone one is a half-width.
    outward = factors * (np.cumsum(factors) - factors / 2 - factors.sum() / 2 * (len(factors) > 1))
    return np.where(
        moved >= rest**2 @ factors,
        np.where(location > 0, "high", "low"),
        np.where(rest @ outward > 0, "wide", "narrow"),
    )


def _table(frame: pd.DataFrame) -> str:
    """Align text to the left, and numbers to the right."""
    columns = []
    for name, column in frame.head(MOST_LINES).items():
        cells = [name, *map("{:.1%}".format if name in ("importance", "share") else str, column)]
        align = str.ljust if name in ("variable", "kind", "stands out by") else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    hidden = len(frame) - MOST_LINES
    return "\n".join([*lines, f"... and {hidden:,} more"] if hidden > 0 else lines)
