"""All that the page shows, as lists and dicts."""

from typing import Any

import numpy as np

from .. import metrics
from .._display import colours, layers, members
from .._display.layers import Layer
from .._display.layout import Layout
from .._display.variables import Column, columns, shared_limits
from .._encoding import as_table, is_lazy, take_rows
from .._estimators.merging import MOST_SUGGESTED
from .._estimators.summary import count_rows, headline, method, traits
from .._extras import require
from .._training.rows import sample_positions
from .._types import Labels, Table

MOST_ROWS = 100_000  # that are listed by name
MOST_CELLS = 100_000  # units x variables, past which the least important variables are left out
JUDGED_ROWS = 20_000


def contents(model: Any, X: Table, classes: Any) -> dict[str, Any]:
    fitted, layout = model._fitted, Layout.of(model)
    X = X if is_lazy(X) else as_table(X)
    labels = members.labels_of(model, X)
    counts = count_rows(labels, fitted.units)
    if not counts.any():
        raise ValueError("every row of X is empty")
    shown = columns(model, most=max(MOST_CELLS // fitted.units, 12))
    limits = shared_limits(shown)
    overview = [layers.hits(counts), *([layers.u_matrix(model)] if layout.is_map else [])]
    listed = _listed(labels)
    names = members.row_names(X, len(labels))[listed]
    page = {
        "title": headline(model),
        "method": method(model),
        "facts": _facts(model, X, counts, len(labels)),
        "columns": model.grid_.columns if layout.is_map else None,
        "centres": layout.centres.round(3).tolist(),
        "corners": layout.corners.round(3).tolist(),
        "extent": layout.extent.tolist(),
        "counts": counts.tolist(),
        "layers": [_layer(layer) for layer in overview],
        "variables": [_variable(model, column, limits) for column in shown],
        "hiddenVariables": model.n_features_in_ - len(shown),
        "local": fitted.objective.weighting.local,
        "history": _numbers(model.history_),
        "rows": {
            "total": len(labels),
            "names": [members.name_text(name) for name in names],
            "units": labels[listed].tolist(),
        },
        "colours": {"kinds": colours.KINDS, "blank": colours.BLANK, "ink": colours.INK},
        "ramps": _ramps(),
        **_groups(model, layout),
    }
    if classes is not None:
        kinds, codes, table = members.composition(model, labels, classes)
        page["rows"]["classes"] = codes[listed].tolist()
        page["classes"] = {"names": kinds, "counts": table.tolist()}
        majority = np.where(table.any(axis=1), table.argmax(axis=1), np.nan)
        page["layers"].append(_layer(Layer("Commonest class", majority, kinds=kinds)))
    return page


def _listed(labels: Labels) -> Any:
    """List small units whole, and as many rows of each larger one as there is room for."""
    sizes = np.sort(np.bincount(labels + 1))
    room = (MOST_ROWS - (np.cumsum(sizes) - sizes)) // np.arange(len(sizes), 0, -1)
    cut = room[sizes > room]
    return members.some_of_each(labels, max(cut[0], 1)) if len(cut) else np.arange(len(labels))


def _facts(model: Any, X: Table, counts: Any, n_rows: int) -> list[tuple[str, str]]:
    facts = [(f"{n_rows:,}", "rows"), (f"{model.n_features_in_:,}", "variables")]
    if n_rows > counts.sum():
        facts.append((f"{n_rows - counts.sum():,}", "empty rows"))
    note = ""
    if n_rows > JUDGED_ROWS and not is_lazy(X) and counts.sum() > n_rows / 2:
        X, note = take_rows(X, sample_positions(n_rows, JUDGED_ROWS)), ", on a sample"
    facts.append((f"{metrics.explained_dispersion(model, X):.1%}", f"dispersion explained{note}"))
    if hasattr(model, "grid_"):
        facts.append((f"{metrics.topographic_error(model, X):.1%}", f"topographic error{note}"))
        facts.append((f"{np.count_nonzero(counts):,} of {len(counts):,}", "cells hold rows"))
    return facts


def _groups(model: Any, layout: Layout) -> dict[str, Any]:
    """Return a map's cuts into 1, 2, ... superclusters, or a clustering's only one."""
    if layout.is_map:
        tree, (pairs, segments) = model._tree, layout.sides()
        cuts = [tree.cut(k + 1) for k in range(min(tree.leaves, MOST_SUGGESTED))]
        sides = np.hstack([pairs, segments.reshape(-1, 4).round(3)]).tolist()
    else:
        cuts, sides = [np.arange(len(layout.centres), dtype=np.int32)], []
    return {
        "cuts": [
            {
                "groups": groups.tolist(),
                "anchors": layout.anchors(groups).tolist(),
                "traits": traits(model._fitted, groups),
            }
            for groups in cuts
        ],
        "suggested": tree.suggested if layout.is_map else 1,
        "sides": sides,
    }


def _variable(model: Any, column: Column, limits: Any) -> dict[str, Any]:
    bars = np.rint(100 * column.bars(limits)).astype(int)
    return {
        "name": column.name,
        "kind": column.kind,
        "importance": float(model.feature_importances_[column.position]),
        "categories": column.shares[0] if column.categories else None,
        "planes": [_layer(layer) for layer in layers.planes(column)],
        "weights": [_layer(layer) for layer in layers.weights(model, column)],
        "bounds": [_numbers(ends) for ends in column.bounds] if column.kind == "interval" else None,
        # In hundredths. A run of bars is evenly spaced, so its thicknesses say it all.
        "bars": (bars[:2, :, 0].T if column.is_span else bars[2]).tolist(),
    }


def _layer(layer: Layer) -> dict[str, Any]:
    return {**vars(layer), "values": _numbers(layer.values), "limits": _numbers(layer.limits)}


def _numbers(values: Any) -> list[float | None]:
    """Keep the digits that tell the values apart."""
    values = np.asarray(values, float)
    size = np.nanmax(np.abs(values))
    span = np.nanmax(values) - np.nanmin(values)
    digits = 5 + min(int(np.log10(size / span + 1)), 12) if span else 7
    digits = 17 if (values[~np.isnan(values)] % 1 == 0).all() else digits
    return [None if value != value else float(f"{value:.{digits}g}") for value in values.tolist()]


def _ramps() -> dict[str, list[str]]:
    sample = require("plotly.colors", "plot").sample_colorscale
    names = colours.COUNT, colours.DISTANCE, colours.LEVEL, colours.SPREAD, colours.WEIGHT
    return {name: sample(name, 40) for name in names}
