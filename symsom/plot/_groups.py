"""Charts that compare clusters, or a map's superclusters, in the data's own units."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from .._display.colours import of_kind
from .._display.variables import Column, columns, shared_limits
from .._types import Table
from . import _page
from ._board import key_of_labels, need_map
from ._page import TITLE

MOST_VARIABLES = 12
MOST_RECTANGLES = 400
MOST_KEYED = 24


def profiles(
    model: Any, variables: Any = None, *, k: int | None = None, same_scale: bool | None = None
) -> Any:
    """Draw the clusters' prototypes side by side, in a panel for each variable.

    Parameters
    ----------
    model : KMeans, FuzzyCMeans or SOM
    variables, same_scale
        As for `prototypes`.
    k : int, optional
        For a map, the number of superclusters. Each is the mean of its rows' prototypes.
    """
    groups, word = _grouping(model, k)
    shown = columns(model, variables, MOST_VARIABLES, groups)
    limits, count = shared_limits(shown, same_scale), len(shown[0].cells)
    keys = {c.position: [_page.fit(n, 1.2) for n in c.shares[0]] for c in shown if c.categories}
    spill = [_page.number_width(*column.scale(limits)) / 2 + 0.05 for column in shown]
    right, least = np.max([(max(spill), 0.9), *map(key_of_labels, keys.values())], axis=0)
    line = 0.2 if all(column.kind != "histogram" for column in shown) else 0.36
    size = 2.3 if len(shown) > 3 else 3, max(min(line * count, 3.2), least)
    across = 4 if len(shown) > 6 and len(shown) != 9 and not keys else 2 if len(shown) == 4 else 3
    panels = _page.sheet(len(shown), size, (max(0.62, *spill), right, 0.4, 0.32), across)
    colours, lines = [of_kind(group) for group in range(count)], np.arange(count)
    for place, (column, ax) in enumerate(zip(shown, panels, strict=True)):
        if column.categories:
            stops = column.shares[1].cumsum(axis=1).T
            for kind, (share, stop) in enumerate(zip(column.shares[1].T, stops, strict=True)):
                bars = _page.boxes(stop - share, stop, lines - 0.35, lines + 0.35)
                _page.fill(ax, bars, of_kind(kind))
            ax.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
            _page.legend(ax, keys[column.position])
        else:
            low, high = column.scale(limits)
            bars = _page.lane(column.bars(limits), low, high - low, lines + 0.35, 0.7, 0.025)
            for colour, part in zip(colours, np.split(bars, count), strict=True):
                _page.fill(ax, part, colour)
            _scale(ax, "x", low, high, size[0])
            ax.grid(axis="x", color="#e8e8e4")
        ax.set(ylim=(count - 0.4, -0.6), yticks=lines[:: -(-count // 20)], axisbelow=True)
        _page.dress(ax, _page.fit(column.name, size[0], TITLE), y=word * (place % across == 0))
    return panels[0].figure


def rectangles(
    model: Any, X: Table, x: Any, y: Any, *, k: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw rows as rectangles in the plane of two intervals, under their clusters' prototypes.

    Parameters
    ----------
    model : KMeans, FuzzyCMeans or SOM
    X : table
        A fixed random sample of 400 rows is drawn from a larger one.
    x, y : name, or position in an array
        Two intervals. A number has no extent, and a histogram spans its quartiles.
    k : int, optional
        For a map, the number of superclusters.
    """
    fitted, (groups, word) = model._fitted, _grouping(model, k)
    centres = columns(model, [x, y], groups=groups)
    for column in centres:
        if column.categories:
            raise ValueError(f"variable {column.name!r} holds categories, which have no extent")
    sample = fitted.labelled_sample(model._open(X), MOST_RECTANGLES)
    starts = [fitted.encoding.layout.spans[column.position].start for column in centres]
    whole = ~np.isnan(sample.values[:, starts]).any(axis=1)
    if not whole.any():
        raise ValueError(f"no row that was drawn from X has both {x!r} and {y!r}")
    drawn = [Column.of(fitted.encoding, c.position, sample.values[whole]) for c in centres]
    labels = sample.labels[0, whole] if groups is None else groups[sample.labels[0, whole]]
    rows, bold = ([_ends(column) for column in found] for found in (drawn, centres))
    both = np.concatenate([rows, bold], axis=2)
    scales = [c.scale((ends.min(), ends.max())) for c, ends in zip(centres, both, strict=True)]
    colours = to_rgba_array([of_kind(group) for group in range(len(centres[0].cells))])
    key = [f"{word} {group}" for group in range(len(colours))]
    if ax is None:
        margins = 0.5 + _page.number_width(*scales[1]), _page.legend_width(key), 0.4, 0.55
        [ax] = _page.sheet(1, (5.4, 4.6), margins)
    faint = float(np.clip(4 / np.sqrt(len(labels)), 0.2, 0.7))
    for (across, up), edges, alpha, width in (
        (rows, colours[labels], faint, 0.8),
        (bold, colours * 0 + 1, 1, 4.5),
        (bold, colours, 1, 2.5),
    ):
        shapes = _page.boxes(*_visible(across, scales[0]), *_visible(up, scales[1]))
        faces, edges = edges * [1, 1, 1, faint**2 / 6], edges * [1, 1, 1, alpha]
        ax.add_collection(PolyCollection(shapes, fc=faces, ec=edges, lw=width), autolim=False)
    for name, (low, high), room in zip("xy", scales, _page.extent(ax), strict=True):
        _scale(ax, name, low, high, room)
    if len(key) <= MOST_KEYED:
        _page.legend(ax, key)
    return _page.dress(ax, "Rows, and prototypes in bold", *(_page.fit(c.name, 4) for c in centres))


def _scale(ax: Axes, name: str, low: float, high: float, room: float) -> None:
    low, high = low - 0.03 * (high - low), high + 0.03 * (high - low)
    ax.set(**{f"{name}lim": (low, high)})
    _page.number_axis(getattr(ax, f"{name}axis"), low, high, room)


def _ends(column: Column) -> Any:
    if column.kind == "histogram":
        return np.array([column.cells.quantile(0.25), column.cells.quantile(0.75)])
    return column.bounds


def _visible(ends: Any, scale: tuple[float, float]) -> Any:
    return ends + np.array([[-0.001], [0.001]]) * (scale[1] - scale[0])


def _grouping(model: Any, k: int | None) -> tuple[Any, str]:
    if k is None and not hasattr(model, "superclusters"):
        return None, "cluster"
    need_map(model, "k")
    return model.superclusters(k), "supercluster"
