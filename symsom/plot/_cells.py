"""Maps that draw something inside each unit."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from .._display import members
from .._display.colours import BLANK, INK, KINDS, of_kind
from .._display.variables import Column, columns, shared_limits
from .._estimators.summary import count_rows
from .._types import Table
from . import _page
from ._board import Board, key_of_labels

MOST_VARIABLES = 12
NAME_SIZE = 7.0
NAME_LINE = 1.25 * NAME_SIZE / 72


def prototypes(
    model: Any,
    variables: Any = None,
    *,
    same_scale: bool | None = None,
    superclusters: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each unit's prototype: a range bar, a histogram or shares for each variable.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
    variables : list of names, optional
        By default, the 12 most important.
    same_scale : bool, optional
        Whether the variables share one scale. By default they do if their ranges are alike.
    """
    board, shown = Board(model, None, superclusters), columns(model, variables, MOST_VARIABLES)
    limits = shared_limits(shown, same_scale)
    on_one_scale = limits and len(shown) > 1 and not any(column.categories for column in shown)
    labels = [
        _page.fit(c.name, 1.8) + ("" if on_one_scale else f": {_ends(c, limits)}") for c in shown
    ]
    ramp = colormaps["plasma"](np.linspace(0, 0.82, len(shown)))
    colours = KINDS[: len(shown)] if len(shown) <= 6 else ramp
    side = float(np.clip(0.5 * board.layout.size.max(), 7.5, 11))
    ax = board.open(ax, key_of_labels(labels), side, pitch=1.5)
    board.tiles(facecolors=BLANK)
    (width, height), (x, y) = board.layout.box, board.layout.centres.T
    step, least = height / len(shown), min(0.035 / (width * board.pitch), 0.08)
    for row, (column, colour) in enumerate(zip(shown, colours, strict=True)):
        thickness = min(0.84 * step, 0.16) if column.is_span else 0.9 * step
        floor = y - height / 2 + (row + 0.5) * step + thickness / 2
        bars = _page.lane(
            column.bars(limits), x - width / 2, width, floor, thickness, least * column.is_span
        )
        _page.fill(ax, bars, colour)
    _page.legend(ax, labels, list(colours))
    part = f": {len(shown)} of {model.n_features_in_:,} variables"
    title = "Prototypes" + part * (len(shown) < model.n_features_in_)
    scale = _ends(shown[0], limits) if on_one_scale else "the key's ranges"
    return board.close(title, f"Each cell spans {scale}.", corner=True)


def _ends(column: Column, limits: Any) -> str:
    low, high = column.scale(limits)
    ends = " to ".join(_page.number(end, high - low) for end in (low, high))
    return _page.fit(", ".join(column.shares[0]), 2.2) if column.categories else ends


def classes(
    model: Any,
    classes: Any,
    X: Table = None,
    *,
    superclusters: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each unit's mix of `classes`, one for each row, as a pie that grows with its rows."""
    board = Board(model, X, superclusters)
    kinds, _, table = members.composition(model, board.labels, classes)
    labels = [_page.fit(kind) for kind in kinds]
    ax = board.open(ax, key_of_labels(labels))
    board.tiles(facecolors=BLANK)
    totals = table.sum(axis=1)
    radii = 0.42 * np.sqrt(np.maximum(totals / totals.max(), 0.08))
    for kind, (counts, stops) in enumerate(zip(table.T, table.cumsum(axis=1).T, strict=True)):
        has = counts > 0
        turns = np.linspace(stops[has] - counts[has], stops[has], 48).T / totals[has, None]
        rim = np.stack([np.sin(2 * np.pi * turns), -np.cos(2 * np.pi * turns)], axis=2)
        wedges = np.pad(rim, [(0, 0), (1, 0), (0, 0)]) * radii[has, None, None]
        _page.fill(ax, board.layout.centres[has, None] + wedges, of_kind(kind))
    _page.legend(ax, labels)
    return board.close("Classes", f"The largest pie is {totals.max():,} rows.")


def names(
    model: Any,
    X: Table,
    rows: Any = None,
    *,
    superclusters: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Write the names of X's rows, or of some `rows` of it, in their units.

    A crowded cell shows a few and counts the rest. Where cells are too small for a name, those
    that have room beside them show one, above a dot.
    """
    board = Board(model, X, superclusters)
    index, labels = members.row_names(X, len(board.labels)), board.labels
    if rows is not None:
        rows = rows if pd.api.types.is_list_like(rows) else [rows]
        for name in rows:
            if name not in index:
                raise ValueError(f"X has no row named {name!r}")
        index, labels = index[index.isin(rows)], labels[index.isin(rows)]
    ax = board.open(ax, (0.12, 0), side=11, pitch=1.3)
    board.tiles(facecolors=BLANK)
    room = np.multiply(board.layout.box, board.pitch)
    roomy = room[0] >= 0.65
    lines = max(1, int(room[1] / NAME_LINE)) if roomy else 1
    picked = members.some_of_each(labels, lines)
    texts = defaultdict(list)
    for unit, name in zip(labels[picked].tolist(), index[picked], strict=True):
        texts[unit].append(members.name_text(name))
    sizes = count_rows(labels, len(board.counts))
    taken = np.empty((0, 4))
    for unit in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        x, y = board.layout.centres[unit]
        shown = texts[unit]
        if roomy:
            if sizes[unit] > lines > 1:
                shown[-1] = f"+ {sizes[unit] - lines + 1:,} more"
            text = "\n".join(_page.fit(name, room[0], NAME_SIZE) for name in shown)
            board.write(x, y, text, NAME_SIZE, linespacing=1.15)
        elif not _collides(np.array([x, y, x, y]), taken):
            taken = _pin(board, x, y, _page.fit(shown[0], 1.3, NAME_SIZE), taken, rows is None)
    note = "" if roomy else f"{len(taken):,} of {len(labels):,} rows are named."
    return board.close("Rows by name", note)


def _collides(box: Any, taken: Any) -> bool:
    return bool(((box[:2] < taken[:, 2:]) & (box[2:] > taken[:, :2])).all(axis=1).any())


def _pin(board: Board, x: float, y: float, text: str, taken: Any, airy: bool) -> Any:
    """Name a cell if that hides no other name, and return the boxes that are now taken."""
    half, height = (_page.inches(text, NAME_SIZE) + 0.12) / board.pitch / 2, NAME_LINE / board.pitch
    (left, top), (right, _) = board.layout.extent
    middle = np.clip(x, left + half, right - half)
    line = y - 0.7 * height if y - height > top else y + 0.7 * height
    reach = np.maximum([half, 1.2 * height], airy * np.array([0.5, 0.2]) / board.pitch)
    box = np.tile([middle, line], 2) + np.append(-reach, reach)
    if _collides(box, taken):
        return taken
    board.write(middle, line, text, NAME_SIZE, bbox={"facecolor": BLANK, "lw": 0, "pad": 0.6})
    dot = 0.02 / board.pitch
    _page.fill(board.ax, _page.boxes(x - dot, x + dot, y - dot, y + dot), INK, zorder=6)
    return np.vstack([taken, box])
