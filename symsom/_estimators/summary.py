"""A fitted estimator, described in text."""

from typing import Any

import numpy as np
import pandas as pd

from .._encoding import Encoding
from .._encoding.variables import Shares
from .._types import Labels
from ..distances import NAMED
from .fitted import Fitted
from .merging import Sums

MOST_LINES = 30  # in each table
MOST_TRAITS = 3
LEAST_DEVIATION = 0.3  # in standard deviations, for a variable to count as a trait


class SummaryMixin:
    def summary(self: Any) -> str:
        """Describe the fit: its size, each variable's importance, and what sets each group apart.

        A map's groups are its `superclusters()`. After a stream, the rows are counted by their
        remembered weights.
        """
        fitted, is_map = self._fitted, hasattr(self, "grid_")
        groups = self.superclusters() if is_map else np.arange(fitted.units)
        counts = fitted_counts(self)
        sizes = np.bincount(groups, counts)
        variables = pd.DataFrame(
            {
                "variable": [name_of(fitted.encoding, j) for j in range(self.n_features_in_)],
                "kind": [variable.kind for variable in fitted.encoding.variables],
                "importance": self.feature_importances_,
            }
        ).sort_values("importance", ascending=False, kind="stable")
        clusters = pd.DataFrame(
            {
                "supercluster" if is_map else "cluster": range(len(sizes)),
                "rows": [f"{size:,.0f}" for size in sizes],
                "share": sizes / sizes.sum(),
                "traits": [", ".join(found) for found in traits(fitted, groups)],
            }
        )
        used = f"{np.count_nonzero(counts):,} of {fitted.units:,}"
        return "\n".join(
            [
                f"{headline(self)}: {counts.sum():,} rows",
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
    return f"{grid.rows} x {grid.columns} {grid.lattice}{', toroidal' * grid.toroidal} SOM"


def method(model: Any) -> str:
    """Name the distance and weighting of the fit, which later parameters may not be."""
    distance, weighting = model._fitted.objective.distance, model._fitted.objective.weighting
    names = (name for name, named in NAMED.items() if named == distance)
    scope = "local" if weighting.local else "global"
    weights = f"{scope} {weighting.kind} weights" if weighting.kind else "no weighting"
    if distance.always_learns:
        weights = f"{scope} matrix"
    return f"{next(names, type(distance).__name__)} distance, {weights}"


def count_rows(labels: Labels, units: int) -> Any:
    return np.bincount(labels + 1, minlength=units + 1)[1:]


def fitted_counts(model: Any) -> Any:
    """Count each unit's rows. Where not all their labels are kept, go by the units' weights."""
    fitted, labels = model._fitted, getattr(model, "labels_", ())
    if len(labels) >= fitted.stream.seen:
        return count_rows(np.asarray(labels), fitted.units)
    return np.rint(fitted.masses / fitted.masses.sum() * fitted.stream.seen).astype(int)


def name_of(encoding: Encoding, position: int) -> str:
    return str(encoding.names[position]) if encoding.named else f"variable {position}"


def traits(fitted: Fitted, groups: Labels) -> list[list[str]]:
    """Name, for each group of units, the variables on which its rows lie furthest from the rest."""
    sums, encoding = Sums(fitted), fitted.encoding
    pooled = sums.pool(groups)
    shifts = np.nan_to_num(sums.moments(pooled)[0] - sums.moments(sums.whole)[0])
    variances = sums.moments(sums.whole)[1][0]
    sizes, words = [], []
    for position, variable in enumerate(encoding.variables):
        name, span = name_of(encoding, position), encoding.layout.spans[position]
        shift, factors = shifts[:, span], encoding.layout.factors[span]
        size = shift**2 @ factors / (variances[span] @ factors or np.inf)
        sizes.append(np.sqrt(size) * fitted.space.gains[span].any())
        if isinstance(variable, Shares):
            gaining = shift[:, :-1].argmax(axis=1)
            words.append([f"{name}: {variable.categories[c]}" for c in gaining])
        else:
            ways = _directions(shift, factors, variable.kind, encoding.coding)
            words.append([f"{way} {name}" for way in ways])
    return [
        [words[j][g] for j in (-size).argsort()[:MOST_TRAITS] if size[j] > LEAST_DEVIATION]
        or ["near the average" if pooled[g, -1] else "empty"]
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
        align = str.ljust if name in ("variable", "kind", "traits") else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    hidden = len(frame) - MOST_LINES
    return "\n".join([*lines, f"... and {hidden:,} more"] if hidden > 0 else lines)
