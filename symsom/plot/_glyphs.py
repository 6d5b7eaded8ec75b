"""Maps that draw something inside each unit."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._display import members
from .._display.colours import CATEGORIES, GROUPS
from .._display.members import AnyEstimator
from .._display.variables import Column, Limits, Names, columns, pool_rare, scales
from .._types import Labels, Table
from . import _figure
from ._figure import LETTER, Palette, em, shorten
from ._panel import MapPanel

MAX_VARIABLES = 12
MAX_NAME = 24  # letters
LANE, MIN_WIDTH = 0.035, 0.28  # the least inches for a range bar's height, and for a glyph's width


def prototypes(
    model: AnyEstimator,
    variables: Names = None,
    *,
    same_scale: bool | None = None,
    superclusters: int | None = None,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each unit's prototype as range bars, histograms and shares, and return the Axes.

    Where cells are too small for that, evenly spaced ones are drawn, enlarged.

    Parameters
    ----------
    variables : list of names, optional
        By default, the most important: up to 12, as room allows.
    same_scale : bool, optional
        Whether the variables share one scale. By default they do if their ranges are alike.
    """
    panel, shown = MapPanel(model, superclusters), columns(model, variables, MAX_VARIABLES)
    tiling, room = panel.tiling, max(panel.widest(ax) * panel.tiling.box[1] / LANE, 6)
    while variables is None and _lanes(shown).sum() > room:
        shown = columns(model, None, len(shown) - 1)
    lanes, limits = _lanes(shown), scales(shown, same_scale, tail=0.1)
    ranges = list(map(_range, shown, limits))
    shared = len(shown) > 1 and len(set(ranges)) == 1
    labels = [c.name + f": {r}" * (not shared) for c, r in zip(shown, ranges, strict=True)]
    pitch = max(LANE * lanes.sum() / tiling.box[1], MIN_WIDTH)
    ax = panel.open(ax, labels, 1.4 * pitch)
    fills = _figure.colours(palette, len(shown), GROUPS if len(shown) <= 7 else "plasma")
    panel.legend(labels, fills)
    step = float(pitch / panel.pitch) if tiling.is_map and pitch > 1.2 * panel.pitch else 1
    kept, centres = tiling.every(step)
    tiles = panel.tiles(facecolors=panel.blank)
    (width, height), (x, y) = np.multiply(tiling.box, step), centres.T
    if step > 1:
        across, down = 0.56 * width, 0.56 * height
        tiles.set_verts(list(_figure.boxes(x - across, x + across, y - down, y + down)))
    heights = height * lanes / max(lanes.sum(), 4)
    for j, floor in enumerate(heights.cumsum() - heights.sum() / 2 - 0.08 * heights):
        bars = shown[j].bars(limits[j])[:, kept]
        shapes = _figure.lane(bars, x - width / 2, width, y + floor, 0.84 * heights[j])
        _figure.fill(ax, shapes, fills[j])
    panel.note(f"from {ranges[0]}" * shared)
    title = "Prototypes" + f" of {len(kept):,} cells" * (step > 1)
    return panel.close(title, corner=True, marks=step == 1)


def _lanes(shown: list[Column]) -> Labels:
    return np.array([1 if column.is_span else 3 for column in shown])


def _range(column: Column, limits: Limits) -> str:
    if column.is_categorical:
        return ", ".join(column.shares[0])
    places = 2 - int(np.floor(np.log10(limits[1] - limits[0])))
    return " to ".join(f"{round(end, max(places, 0)) + 0:,.12g}" for end in limits)


def classes(
    model: AnyEstimator,
    classes: ArrayLike,
    X: Table = None,
    *,
    superclusters: int | None = None,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each unit's `classes`, one for each row, as a pie of its size, and return the Axes."""
    labels = members.labels_of(model, X)
    panel, found = MapPanel(model, superclusters, labels), members.classes_of(classes, labels)
    known = (labels >= 0) & (found.codes >= 0)
    names, places = pool_rare(found.categories, found.value_counts().to_numpy(), len(CATEGORIES))
    table = np.zeros((len(panel.counts), len(names)))
    np.add.at(table, (labels[known], places[found.codes[known]]), 1)
    ax, fills = panel.open(ax, names), _figure.colours(palette, len(names), CATEGORIES)
    panel.tiles(facecolors=panel.blank)
    totals = table.sum(axis=1)
    radii = 0.44 * np.sqrt(np.maximum(totals / totals.max(), 0.08))
    for fill, counts, stops in zip(fills, table.T, table.cumsum(axis=1).T, strict=True):
        has = counts > 0
        turns = np.linspace(stops[has] - counts[has], stops[has], 48).T / totals[has, None]
        rim = np.stack([np.sin(2 * np.pi * turns), -np.cos(2 * np.pi * turns)], axis=2)
        wedges = np.pad(rim, [(0, 0), (1, 0), (0, 0)]) * radii[has, None, None]
        _figure.fill(ax, panel.tiling.centres[has, None] + wedges, fill)
    panel.legend(names, fills)
    return panel.close("Classes")


def names(
    model: AnyEstimator,
    X: Table,
    rows: Hashable | Iterable[Hashable] = None,
    *,
    superclusters: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Write the names of X's rows, or of some `rows` of it, in their units, and return the Axes.

    A crowded cell shows a few and counts the rest. Where cells are too small for a name, those
    that have room around them show one, beside a dot.
    """
    labels = members.labels_of(model, X)
    panel, index = MapPanel(model, superclusters, labels), members.row_names(X, len(labels))
    if rows is not None:
        chosen = np.zeros(len(index), bool)
        for name in pd.Series(rows if pd.api.types.is_list_like(rows) else [rows], dtype=object):
            if name not in index:
                raise ValueError(f"X has no row named {name!r}")
            chosen[index.get_loc(name)] = True
        index, labels = index[chosen], labels[chosen]
    font, sizes = em("x-small"), members.counts_of(model, labels)
    picked = members.some_of_each(labels, 8)
    texts = pd.Series([shorten(s, MAX_NAME) for s in members.name_texts(index[picked])], dtype=str)
    needed = 1.1 * LETTER * font * max([5, *map(len, texts)]) / panel.tiling.box[0]
    ax = panel.open(ax, [""], needed)
    panel.tiles(facecolors=panel.blank)
    font, cells = font / panel.pitch, texts.groupby(labels[picked]).agg(list)
    lines, taken = int(np.clip(panel.tiling.box[1] / (1.25 * font), 1, 8)), np.empty((0, 4))
    (left, _), (right, _) = panel.tiling.extent
    for unit in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        (x, y), shown = panel.tiling.centres[unit], cells[unit][:lines]
        if panel.pitch >= 0.9 * needed:
            shown[-1] = f"+{sizes[unit] - lines + 1:,}" if sizes[unit] > lines > 1 else shown[-1]
            panel.write(x, y, "\n".join(shown), "x-small", va="center")
            continue
        half = font * (1.2 * LETTER * len(shown[0]) + 1) / 2
        middle, line = np.clip(x, left + half, right - half), y + font * (-0.8 if y > font else 0.9)
        if not (abs(taken[:, :2] - [middle, line]) < taken[:, 2:] + [half, font]).all(axis=1).any():
            taken = np.vstack([taken, [middle, line, half, font]])
            panel.write(middle, line, shown[0], "x-small")
            ax.plot(x, y, ".", ms=3, color=rcParams["text.color"], zorder=5)
    panel.note(f"{len(taken):,} of {len(labels):,} rows" * (len(taken) > 0))
    return panel.close("Rows by name", marks=False)
