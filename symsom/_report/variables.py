"""Each variable's values on the page: the units' prototypes, the groups' means, the overall mean.

They are the *entries* of one column, in that order.
"""

from dataclasses import replace

import numpy as np

from .._display import layers
from .._display.layers import Layer
from .._display.variables import Column, Limits, columns, importances, means_of, scales
from .._estimators.base import Estimator
from .._estimators.summary import name_of, roles
from .groups import Groups

MAX_VALUES = 100_000  # entries x variables, past which the least important variables are omitted
MIN_VARIABLES = 12
MAX_BINS = 32
NAMED = 3  # categories that are named in a value's text


def describe_variables(model: Estimator, groups: Groups) -> dict[str, object]:
    fitted, units = model._fitted, model._fitted.units
    values = np.vstack([fitted.centres, means_of(model, groups.moments)])
    masses = np.vstack([fitted.moments.column_masses, groups.moments.column_masses])
    prototypes = columns(model, most=max(MAX_VALUES // len(values), MIN_VARIABLES))
    entries = [
        Column.of(fitted.encoding, c.position, values, masses, shares=True) for c in prototypes
    ]
    # A prototype's tail may be far longer than any group's.
    first = np.add(units, groups.shown_first)
    measured = [replace(c, cells=c.cells[first]) if c.kind == "histogram" else c for c in entries]
    limits = scales(measured, tail=0.05)
    listed = zip(importances(model).tolist(), roles(fitted), strict=True)
    variables: list[dict[str, object]] = [
        {"name": name_of(fitted.encoding, position), "importance": importance, "role": role}
        for position, (importance, role) in enumerate(listed)
    ]
    for prototype, column, ends in zip(prototypes, entries, limits, strict=True):
        planes = layers.planes(prototype) if fitted.grid else []
        variables[column.position] |= {
            "kind": prototype.kind,
            "lacking": np.asarray(column.borrowed, np.uint8),
            "planes": list(map(describe_layer, planes)),
            "weights": list(map(describe_layer, layers.weights(model, prototype))),
            **(_shares(column) if column.is_categorical else _amounts(column, ends)),
        }
    return {"variables": variables, "localWeights": bool(fitted.weighting.local)}


def describe_layer(layer: Layer) -> dict[str, object]:
    return {
        "title": layer.title,
        "values": np.asarray(layer.values, float),
        "limits": list(map(float, layer.limits)),
        "ramp": layer.cmap,
        "categories": layer.categories,
        "lacking": None if layer.borrowed is None else layer.borrowed.astype(np.uint8),
    }


def _amounts(column: Column, limits: Limits) -> dict[str, object]:
    if column.is_span:
        margin = 0.02 * (limits[1] - limits[0])
        limits = (
            (max(limits[0] - margin, 0) if limits[0] >= 0 else limits[0] - margin),
            limits[1] + margin,
        )
        return {"scale": limits, "lower": column.bounds[0], "upper": column.bounds[1]}
    limits, count = _round_bins(*limits)
    mean, deviation = map(np.asarray, column.statistics().values())
    bins = column.binned(limits, count).astype(np.float32)
    return {"scale": limits, "mean": mean, "deviation": deviation, "bins": bins}


def _round_bins(low: float, high: float) -> tuple[Limits, int]:
    """Widen a range to a whole number of bins whose edges are round numbers."""
    least = (high - low) / (MAX_BINS - 2)
    step = float(
        min(s for s in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if s >= least)
    )
    first, last = int(np.floor(low / step)), int(np.ceil(high / step))
    return (first * step, last * step), max(last - first, 1)


def _shares(column: Column) -> dict[str, object]:
    """Pool rare categories for the bars, but name each entry's own commonest ones."""
    (key, pooled), shares = column.shares, column.cells.shares
    top = np.argsort(-shares, axis=1, kind="stable")[:, :NAMED]
    return {
        "key": key,
        "shares": pooled.astype(np.float32),
        "categories": list(map(str, column.cells.categories)),
        "top": top.astype(np.int32),
        "topShares": np.take_along_axis(shares, top, axis=1).astype(np.float32),
    }
