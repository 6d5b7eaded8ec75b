"""Maps that give each unit one colour."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._display import layers
from .._display.layers import Layer
from .._display.members import AnyEstimator, fitted_of, labels_of, need_map
from .._display.variables import Column, Names, columns, importances
from .._estimators.summary import traits
from .._types import Table
from . import _figure
from ._figure import LETTER, Palette, Panels, em
from ._panel import Colouring, MapPanel

MAX_PANELS = 24
MAX_NUMBERED = 30


def hits(
    model: AnyEstimator,
    X: Table = None,
    *,
    superclusters: int | None = None,
    ax: Axes | None = None,
    **colouring: Unpack[Colouring],
) -> Axes:
    """Draw the number of rows in each unit, and return the Axes. See `symsom.plot`."""
    panel = MapPanel(model, superclusters, None if X is None else labels_of(model, X))
    layer = layers.hits(panel.counts)
    panel.open(ax)
    lightness = panel.paint(layer, **colouring).to_rgba(layer.values) @ [0.3, 0.6, 0.1, 0]
    if panel.pitch > em("small") * (0.8 + LETTER * len(str(panel.counts.max()))):
        for unit in np.flatnonzero(panel.counts):
            (x, y), colour = panel.tiling.centres[unit], "k" if lightness[unit] > 0.5 else "w"
            panel.write(x, y, str(panel.counts[unit]), color=colour)
    return panel.close(f"Rows in each {'cell' if panel.tiling.is_map else 'cluster'}")


def u_matrix(
    som: AnyEstimator,
    *,
    superclusters: int | None = None,
    ax: Axes | None = None,
    **colouring: Unpack[Colouring],
) -> Axes:
    """Draw each prototype's mean distance to its neighbours', and return the Axes.

    Ridges of long distances part the clusters. See `symsom.plot` for the parameters.
    """
    layer = layers.u_matrix(need_map(som, "u_matrix"))
    return MapPanel(som, superclusters).draw(layer, ax, colouring)


def component_plane(
    model: AnyEstimator,
    variable: Hashable,
    part: str | None = None,
    *,
    superclusters: int | None = None,
    ax: Axes | None = None,
    **colouring: Unpack[Colouring],
) -> Axes:
    """Draw one aspect of one variable's prototypes, in the data's units, and return the Axes.

    Parameters
    ----------
    variable : name, or position in an array
    part : str, optional
        ``"centre"`` or ``"width"`` of an interval, ``"mean"`` or ``"s.d."`` of a histogram, or
        ``"share of <category>"`` of a modal variable. By default, the first.
    """
    found = {layer.part: layer for layer in layers.planes(columns(model, [variable])[0], None)}
    if part is not None and part not in found:
        raise ValueError(f"variable {variable!r} has no part {part!r}; it has {list(found)[:20]}")
    layer = found[next(iter(found)) if part is None else part]
    return MapPanel(model, superclusters).draw(layer, ax, colouring)


def component_planes(
    model: AnyEstimator,
    variables: Names = None,
    *,
    superclusters: int | None = None,
    ax: Panels = None,
    **colouring: Unpack[Colouring],
) -> Figure:
    """Draw every part of each variable, such as a centre beside a width, and return the Figure.

    By default, the most important variables that fit in 24 panels are drawn.
    """
    shown = _layers(model, variables, layers.planes)
    return _several(MapPanel(model, superclusters), shown, ax, colouring)


def weight_maps(
    model: AnyEstimator,
    variables: Names = None,
    *,
    superclusters: int | None = None,
    ax: Panels = None,
    **colouring: Unpack[Colouring],
) -> Figure:
    """Draw each variable's weight in each unit, on one scale, and return the Figure.

    Weights vary if ``scope="local"``. By default, the 24 most important are drawn.
    """
    shown = _layers(model, variables, lambda column: layers.weights(model, column))
    limits = Layer("", np.concatenate([layer.values for layer in shown])).limits
    shown = [replace(layer, scale=limits) for layer in shown]
    return _several(MapPanel(model, superclusters), shown, ax, colouring)


def superclusters(
    som: AnyEstimator,
    k: int | None = None,
    *,
    legend: bool = True,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw ``som.superclusters(k)``, with a legend of sizes and traits, and return the Axes."""
    groups = need_map(som, "superclusters").superclusters(k)
    panel = MapPanel(som, k := int(groups.max()) + 1)
    sizes, letters = np.bincount(groups, panel.counts), _figure.MAX_LETTERS
    if ax is not None:
        letters = min(letters, int(_figure.inches(ax)[0] / (LETTER * em())))
    labels = []
    for group, found in enumerate(traits(fitted_of(som), groups) if k <= MAX_NUMBERED else []):
        head = f"{group} ({sizes[group]:,.0f})" if letters > 32 else group
        texts = [f"{head}: {', '.join(found[:n])}" for n in (3, 2, 1)]
        labels.append(next((text for text in texts if len(text) <= letters), texts[-1]))
    panel.open(ax, labels * legend)
    fills = _figure.colours(palette, k)
    if labels and legend:
        panel.legend(labels, fills)
    panel.tiles(facecolors=fills[groups])
    panel.number(panel.tiling.centres[panel.tiling.anchors(groups)[: len(labels)]])
    return panel.close(f"{k} group{'s' * (k > 1)}")


def _layers(
    model: AnyEstimator, variables: Names, of: Callable[[Column], list[Layer]]
) -> list[Layer]:
    found = {column.position: of(column) for column in columns(model, variables, MAX_PANELS)}
    while variables is None and sum(map(len, found.values())) > MAX_PANELS:
        del found[min(found, key=importances(model).__getitem__)]
    return [layer for parts in found.values() for layer in parts]


def _several(panel: MapPanel, shown: list[Layer], ax: Panels, colouring: Colouring) -> Figure:
    across = 2 if len(shown) <= 6 else 4
    size = panel.tiling.size * em() * (20 if across == 2 else 15) / panel.tiling.size.max()
    below = 7 * any(layer.key for layer in shown)
    size = np.maximum(size, [14 * em(), 4 * em()]) + em() * np.array([5.5, 4 + below])
    axes = _figure.panels(ax, len(shown), across, size)
    for layer, each in zip(shown, axes, strict=True):
        panel.draw(layer, each, colouring)
    return _figure.root(axes[0])
