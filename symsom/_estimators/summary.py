"""A fitted estimator, described in text."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from .._encoding import Encoding
from .._encoding.variables import Shares
from .._training.moments import Moments, per_mass
from .._types import Floats, Labels
from .fitted import FittedModel

if TYPE_CHECKING:
    from .base import Estimator

MAX_LINES = 30  # in each table
MAX_TRAITS = 3
MIN_EFFECT = 0.3  # in standard deviations, for a variable to count as a trait


class SummaryMixin:
    def _groups(self: Any, k: int | None = None) -> Labels:
        """Return each unit's group. A clustering's groups are its clusters."""
        fitted = self._fitted
        if fitted.grid is not None:
            return self.superclusters(k)
        if k not in (None, fitted.units):
            raise ValueError(f"k={k!r}, but this model has {fitted.units} clusters: omit k")
        return np.arange(fitted.units, dtype=np.int32)

    def summary(self: Any, k: int | None = None) -> str:
        """Describe the fit: its size, each variable's importance, and what sets each group apart.

        It names the variables that `weighting="auto"` left out. After a stream, the rows are
        counted by their remembered weights.

        Parameters
        ----------
        k : int, optional
            For a map, the number of groups, as for `superclusters`.

        Returns
        -------
        str
        """
        fitted = self._fitted
        is_map, groups = fitted.grid is not None, self._groups(k)
        counts = fitted_counts(self)
        sizes = np.bincount(groups, counts)
        names = np.array([name_of(fitted.encoding, j) for j in range(len(roles(fitted)))])
        variables = pd.DataFrame(
            {
                "variable": names,
                "kind": [variable.kind for variable in fitted.encoding.variables],
                "importance": self.feature_importances_,
                "": roles(fitted),
            }
        ).sort_values("importance", ascending=False, kind="stable")
        clusters = pd.DataFrame(
            {
                "group" if is_map else "cluster": range(len(sizes)),
                "rows": [f"{size:,.0f}" for size in sizes],
                "share": sizes / sizes.sum(),
                "traits": [", ".join(found) for found in traits(fitted, groups)],
            }
        )
        lines = [
            f"{headline(self)}: {counts.sum():,} rows",
            method(self),
            f"{np.count_nonzero(counts):,} of {fitted.units:,} {'cells' if is_map else 'clusters'} "
            f"hold rows; criterion {self.criterion_:.6g} after {self.n_iter_} passes",
        ]
        if left_out := names[fitted.left_out].tolist():
            more = f" and {len(left_out) - MAX_LINES:,} more" * (len(left_out) > MAX_LINES)
            lines.append(
                f"left out, as unrelated to the rest: {', '.join(left_out[:MAX_LINES])}{more}"
            )
        return "\n".join([*lines, "", _table(variables), "", _table(clusters)])


def headline(model: "Estimator") -> str:
    fitted, name = model._fitted, type(model).__name__
    if (grid := fitted.grid) is None:
        return f"{name} with {fitted.units:,} clusters"
    return f"{grid.rows} x {grid.columns} {grid.lattice}{', toroidal' * grid.toroidal} {name}"


def method(model: "Estimator") -> str:
    """Name the distance and weighting of the fit, which later parameters may not be."""
    fitted = model._fitted
    scope, name = "local" if fitted.weighting.local else "global", fitted.weighting.name
    weights = f"{scope} {name} weights" if name else "no weighting"
    if fitted.automatic:
        weights = f"automatic weights, then {weights}" if name else "automatic weights"
    if fitted.distance.always_learns:
        weights = f"{scope} matrix"
    return f"{fitted.distance_name} distance, {weights}"


def roles(fitted: FittedModel) -> list[str]:
    """Say of each variable why it moves no row: "supplementary", "left out", or "" if it does."""
    masks = [fitted.supplementary, fitted.left_out]
    return np.select(masks, ["supplementary", "left out"], "").tolist()


def count_rows(labels: Labels, units: int) -> Any:
    return np.bincount(labels + 1, minlength=units + 1)[1:]


def fitted_counts(model: "Estimator") -> Any:
    """Count each unit's rows. Where not all their labels are kept, go by the units' weights."""
    fitted, labels = model._fitted, getattr(model, "labels_", ())
    if len(labels) >= fitted.n_seen:
        return count_rows(np.asarray(labels), fitted.units)
    return np.rint(fitted.masses / fitted.masses.sum() * fitted.n_seen).astype(int)


def name_of(encoding: Encoding, position: int) -> str:
    return str(encoding.names[position]) if encoding.named else f"variable {position}"


class Trait(NamedTuple):
    variable: int
    word: str  # "high", "low", "wide", "narrow", or the category that gains most
    effect: float  # the distance between the group's mean and the overall one, in deviations
    shares: tuple[float, float] | None = None  # of that category, in the group and overall

    def text(self, encoding: Encoding) -> str:
        name = name_of(encoding, self.variable)
        if self.shares is None:
            return f"{self.word} {name}"
        own, overall = (f"{share:.{int(share < 0.1)}%}" for share in self.shares)
        return f"{name}: {self.word} {own} (overall {overall})"


def traits(fitted: FittedModel, groups: Labels) -> list[list[str]]:
    """Put each group's traits into words."""
    sizes = np.bincount(groups, fitted.masses)
    return [
        [trait.text(fitted.encoding) for trait in found]
        or ["near the average" if size else "empty"]
        for found, size in zip(find_traits(fitted, groups), sizes, strict=True)
    ]


def find_traits(
    fitted: FittedModel, groups: Labels, moments: Moments | None = None, limit: int = MAX_TRAITS
) -> list[list[Trait]]:
    """Find, for each group of units, the variables on which its rows lie furthest from the mean.

    `moments` are the units' moments of other rows than those of the fit.
    """
    moments = fitted.moments if moments is None else moments
    stats, layout = fitted.stats, fitted.encoding.layout
    pooled, whole = moments.pooled(groups), moments.pooled(np.zeros_like(groups))
    mean = per_mass(whole.sums, whole.masses)
    shifts = per_mass(pooled.sums - mean * pooled.masses, pooled.masses)
    variable = layout.variable[layout.group]
    variances = np.bincount(variable, layout.factors * whole.variances[0])
    varies = np.bincount(variable, stats.overall[layout.group]) > 0
    variances[~varies | fitted.left_out | (variances == 0)] = np.inf
    effects = np.sqrt(
        [np.bincount(variable, row) / variances for row in layout.factors * shifts**2]
    )
    chosen = [
        [j for j in np.argsort(-row, kind="stable")[:limit].tolist() if row[j] > MIN_EFFECT]
        for row in effects
    ]
    means = stats.origin + mean + np.vstack([shifts, np.zeros_like(mean)])
    words = {j: _words(fitted.encoding, j, means) for j in set().union(*chosen)}
    return [
        [Trait(j, words[j][g][0], float(effects[g, j]), words[j][g][1]) for j in found]
        for g, found in enumerate(chosen)
    ]


def _words(
    encoding: Encoding, position: int, means: Floats
) -> list[tuple[str, tuple[float, float] | None]]:
    """Say how each row of `means` differs from the last in one variable."""
    variable, means = encoding.variables[position], means[:, encoding.layout.spans[position]]
    if isinstance(variable, Shares):
        gaining = (means - means[-1])[:, : len(variable.categories)].argmax(axis=1)
        return [
            (str(variable.categories[c]), (float(shares[c]), float(means[-1, c])))
            for shares, c in zip(means.clip(0, 1), gaining, strict=True)
        ]
    cells = variable.decode(means, encoding.coding)
    if variable.kind == "number":
        location, spread = cells, np.zeros(len(cells))
    elif variable.kind == "interval":
        location, spread = np.asarray(cells.mid), np.asarray(cells.length) / 2
    else:
        location, spread = np.asarray(cells.mean()), np.asarray(cells.std())
    location, spread = location - location[-1], spread - spread[-1]
    words = np.where(
        np.abs(location) >= np.abs(spread),
        np.where(location > 0, "high", "low"),
        np.where(spread > 0, "wide", "narrow"),
    )
    return [(word, None) for word in words.tolist()]


def _table(frame: pd.DataFrame) -> str:
    """Align text to the left, and numbers to the right."""
    columns = []
    for name, column in frame.head(MAX_LINES).items():
        cells = [name, *map("{:.1%}".format if name in ("importance", "share") else str, column)]
        align = str.ljust if name in ("variable", "kind", "traits", "") else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    hidden = len(frame) - MAX_LINES
    return "\n".join([*lines, f"... and {hidden:,} more"] if hidden > 0 else lines)
