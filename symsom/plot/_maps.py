"""Maps that give each unit one colour."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from .._display import layers
from .._display.colours import INK, of_kind
from .._display.layers import Layer
from .._display.variables import columns
from .._estimators.summary import traits
from .._types import Table
from . import _page
from ._board import Board, key_of, key_of_labels, need_map
from ._page import SMALL, TITLE

MOST_PANELS = 24
MOST_NUMBERS = 250  # cells in which the counts are written
MOST_KEYED = 30


def hits(
    model: Any, X: Table = None, *, superclusters: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the number of rows in each unit."""
    board = Board(model, X, superclusters)
    layer = layers.hits(board.counts)
    board.open(ax, key_of(layer))
    lightness = board.paint(layer, whole=True)[:, :3] @ [0.3, 0.6, 0.1]
    size = min(SMALL * 0.75 * board.pitch / _page.inches(f"{board.counts.max():,}"), 10)
    size = min(size, 40 * board.pitch)
    if size >= 6 and len(lightness) <= MOST_NUMBERS:
        for unit in np.flatnonzero(board.counts):
            (x, y), colour = board.layout.centres[unit], INK if lightness[unit] > 0.5 else "white"
            board.write(x, y, f"{board.counts[unit]:,}", size, color=colour)
    return board.close(f"Rows in each {'cell' if board.layout.is_map else 'cluster'}")


def u_matrix(som: Any, *, superclusters: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw each prototype's mean distance to its neighbours'. Dark ridges part the clusters."""
    need_map(som, "u_matrix")
    layer = layers.u_matrix(som)
    return _single(Board(som, None, superclusters), layer, "Distance to neighbouring cells", ax)


def component_plane(
    model: Any,
    variable: Any,
    part: str | None = None,
    *,
    superclusters: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one aspect of one variable's prototypes, in the data's own units.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
    variable : name, or position in an array
    part : str, optional
        ``"centre"`` or ``"width"`` of an interval, ``"mean"`` or ``"s.d."`` of a histogram, or
        ``"share of <category>"`` of a modal variable. By default, the first.
    """
    found = {layer.part: layer for layer in layers.planes(columns(model, [variable])[0])}
    if part is not None and part not in found:
        raise ValueError(f"variable {variable!r} has no part {part!r}; it has {list(found)}")
    layer = found[next(iter(found)) if part is None else part]
    return _single(Board(model, None, superclusters), layer, _title(layer, 4.4, TITLE), ax)


def component_planes(model: Any, variables: Any = None, *, superclusters: int | None = None) -> Any:
    """Draw every part of each variable, such as an interval's centre beside its width.

    By default, the most important variables that fit in 24 panels are drawn.
    """
    return _several(model, variables, superclusters, layers.planes, same_scale=False)


def weight_maps(model: Any, variables: Any = None, *, superclusters: int | None = None) -> Any:
    """Draw each variable's weight in each unit, on one scale. They vary if ``scope="local"``.

    By default, the most important variables that fit in 24 panels are drawn.
    """
    return _several(
        model, variables, superclusters, lambda c: layers.weights(model, c), same_scale=True
    )


def superclusters(
    som: Any, k: int | None = None, *, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw ``som.superclusters(k)``, with a legend of each one's traits and rows."""
    need_map(som, "superclusters")
    groups = som.superclusters(k)
    board = Board(som, None, int(groups.max()) + 1)
    described = zip(np.bincount(groups, board.counts), traits(som._fitted, groups), strict=True)
    labels = [f"{g}: {_leading(found)} ({size:,.0f})" for g, (size, found) in enumerate(described)]
    keyed = legend and len(labels) <= MOST_KEYED
    ax = board.open(ax, key_of_labels(labels) if keyed else (0.1, 0), side=5.5)
    colours = 1 - 0.8 * (1 - to_rgba_array([of_kind(group) for group in range(len(labels))]))
    board.tiles(facecolors=colours[groups])
    if keyed:
        _page.legend(ax, labels, list(colours))
    if len(labels) <= MOST_KEYED:
        size = float(np.clip(board.pitch * 36, 6, SMALL))
        for group, (x, y) in enumerate(board.layout.centres[board.layout.anchors(groups)]):
            disc = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "linewidth": 0.6}
            board.write(x, y, str(group), size, bbox=disc)
    title = f"{len(labels)} supercluster{'s' * (len(labels) > 1)}"
    return board.close(title, "Rows are counted in brackets." * keyed)


def _leading(phrases: list[str], width: float = 3.4) -> str:
    """Join as many phrases as there is room for."""
    while len(phrases) > 1 and _page.inches(", ".join(phrases)) > width:
        phrases = phrases[:-1]
    return _page.fit(", ".join(phrases), width)


def _title(layer: Layer, width: float, size: float) -> str:
    part = f": {_page.fit(layer.part, width * 0.6, size)}" if layer.part else ""
    return _page.fit(layer.name, width - _page.inches(part, size), size) + part


def _single(board: Board, layer: Layer, title: str, ax: Axes | None) -> Axes:
    board.open(ax, key_of(layer))
    board.paint(layer)
    return board.close(title)


def _several(model: Any, variables: Any, k: int | None, layers_of: Any, same_scale: bool) -> Any:
    board = Board(model, None, k)
    found = {
        column.position: layers_of(column) for column in columns(model, variables, MOST_PANELS)
    }
    while variables is None and sum(map(len, found.values())) > MOST_PANELS:
        del found[min(found, key=model.feature_importances_.__getitem__)]
    shown = [layer for parts in found.values() for layer in parts]
    if same_scale:
        limits = replace(shown[0], values=np.array([layer.values for layer in shown])).limits
        shown = [replace(layer, scale=limits) for layer in shown]
    key = np.max([key_of(layer) for layer in shown], axis=0)
    width, height = board.layout.size
    across = 2 if len(shown) <= 6 else 6 if len(shown) > 16 and width < 1.3 * height else 4
    across = 3 if len(shown) % 3 == 0 and len(shown) == len(found) < 12 else across
    panels = board.panels(len(shown), key, 3.2 if across < 4 else 8.6 / across, 0.6, across)
    for layer, ax in zip(shown, panels, strict=True):
        board.open(ax, key)
        board.paint(layer)
        board.close(_title(layer, max(board.size[0] + 0.15, 2.1), SMALL + 1), None)
    return panels[0].figure
