"""A fit as text for a terminal: its units, groups, importances and metrics."""

import numpy as np
import pandas as pd

from .. import metrics
from .._estimators import SOM
from .._estimators.base import Estimator
from .._estimators.superclusters import look_up
from .groups import commonest, group_table

MAX_LINES = 30
MAX_COLUMNS = 16
BAR = 30  # characters


def describe(model: Estimator, X: pd.DataFrame, classes: pd.Series | None) -> str:
    parts = (
        _units(model, classes),
        _groups(model),
        _importances(model),
        _metrics(model, X, classes),
    )
    return "\n\n".join("\n  ".join(line.rstrip() for line in lines) for lines in parts)


def _plain(value: object, most: int) -> str:
    """Shorten a user's text, and keep it from steering the terminal."""
    return "".join(c if c.isprintable() else "?" for c in str(value)[:most])


def _aligned(rows: list[tuple[str, str]]) -> list[str]:
    width = max(len(name) for name, _ in rows)
    lines = [f"{name:{width}}  {value}" for name, value in rows[:MAX_LINES]]
    return lines + [f"and {len(rows) - MAX_LINES:,} more"] * (len(rows) > MAX_LINES)


def _units(model: Estimator, classes: pd.Series | None) -> list[str]:
    labels, grid = model.labels_, model._fitted.grid
    sizes = np.bincount(labels[labels >= 0], minlength=len(model.weights_))
    names, legend = [""] * len(sizes), "the number of its rows"
    if classes is not None:
        legend += " and their most common class"
        for unit, name in commonest(classes, labels).items():
            names[unit] = _plain(name, 30 if grid is None else max(3, 100 // grid.columns - 4))
    digits = len(str(sizes.max()))
    cells = [f"{size or '.':>{digits}} {name}" for size, name in zip(sizes, names, strict=True)]
    if grid is None:
        rows = [(f"{unit}:", cell) for unit, cell in enumerate(cells)]
        return [f"{len(sizes)} clusters, each with {legend}:", *_aligned(rows)]
    title = f"A map of {grid.rows} x {grid.columns} cells"
    if grid.rows > MAX_LINES or grid.columns > MAX_COLUMNS:
        return [f"{title}, of which {np.count_nonzero(sizes):,} hold rows."]
    width = max(map(len, cells)) + 1
    lines = [
        " " * (grid.hexagonal * (row % 2) * width // 2) + "".join(c.ljust(width) for c in line)
        for row, line in enumerate(np.reshape(cells, grid.shape))
    ]
    return [f"{title}, each with {legend}:", *lines]


def _groups(model: Estimator) -> list[str]:
    table = group_table(model)
    rows = [
        (f"{group}: {size:,} rows", _plain(traits, 200))
        for group, size, traits in table[["rows", "traits"]].itertuples()
    ]
    return [f"What sets the {len(table)} groups apart:", *_aligned(rows)]


def _importances(model: Estimator) -> list[str]:
    shares = model.feature_importances_
    bars = np.rint(BAR * shares / (shares.max() or 1)).astype(int)
    rows = [
        (_plain(model.variable_names_[j], 40), f"{shares[j]:.3f}  {'#' * bars[j]}")
        for j in np.argsort(-shares, kind="stable")
    ]
    return ["The variables' importances:", *_aligned(rows)]


def _metrics(model: Estimator, X: pd.DataFrame, classes: pd.Series | None) -> list[str]:
    X = model._without_far_rows(X)
    found = {
        "criterion J": model.criterion_,
        "quantization error": metrics.quantization_error(model, X),
        "explained dispersion": metrics.explained_dispersion(model, X),
    }
    if isinstance(model, SOM) and model.grid_.size > 1:
        found["topographic error"] = metrics.topographic_error(model, X)
    if classes is not None:
        found["error rate"] = metrics.error_rate(classes, model.labels_)
        groups, of = model.labels_, ""
        if isinstance(model, SOM):  # these two would blame a map for having many cells
            count = min(classes.nunique(), len(np.unique(groups[groups >= 0])))
            groups = look_up(model.superclusters(count), groups)
            of = f" of {count} superclusters"
        found[f"corrected Rand{of}"] = metrics.corrected_rand(classes, groups)
        found[f"F-measure{of}"] = metrics.f_measure(classes, groups)
    return ["Metrics:", *_aligned([(name, f"{value:.4g}") for name, value in found.items()])]
