"""A panel that shows a model's units."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array

from .._display.colours import BLANK, INK, of_kind
from .._display.layers import Layer
from .._display.layout import Layout
from .._display.members import labels_of
from .._estimators.summary import count_rows, fitted_counts
from . import _page
from ._page import GREY, LEGEND_LINE, SMALL, TITLE


def need_map(model: Any, what: str) -> None:
    if not hasattr(model, "superclusters"):
        raise ValueError(f"{what} needs a SOM, not a {type(model).__name__}")


def key_of(layer: Layer) -> tuple[float, float]:
    """Return the width and the least height of a layer's key."""
    if layer.kinds is None:
        return 0.36 + _page.number_width(*layer.limits), 0.9
    return key_of_labels([_page.fit(kind) for kind in layer.kinds])


def key_of_labels(labels: Sequence[str]) -> tuple[float, float]:
    return _page.legend_width(labels), LEGEND_LINE * len(labels) + 0.1


class Board:
    def __init__(self, model: Any, X: Any = None, superclusters: int | None = None) -> None:
        self.layout = Layout.of(model)
        self._model, self._X = model, X
        units = len(self.layout.centres)
        self.counts = fitted_counts(model) if X is None else count_rows(self.labels, units)
        self.groups = None
        if superclusters is not None:
            need_map(model, "superclusters")
            self.groups = model.superclusters(superclusters)

    @cached_property
    def labels(self) -> Any:
        return labels_of(self._model, self._X)

    def panels(
        self, count: int, key: Sequence[float], side: float, pitch: float, across: int = 1
    ) -> list[Axes]:
        """Make a figure for maps up to `side` long, with cells up to `pitch` wide."""
        width, height = self.layout.size
        size = self.layout.size * min(side / max(width, 1.15 * height), pitch)
        right = max(key[0], (2.2 if count > 1 else 4.6) - size[0])
        below = max(key[1] - size[1], 0) + (0.12 if count > 1 else 0.36)
        return _page.sheet(count, size, (0.12, right, 0.38, below), across)

    def open(
        self, ax: Axes | None, key: Sequence[float], side: float = 6.5, pitch: float = 0.9
    ) -> Axes:
        self.ax = ax = self.panels(1, key, side, pitch)[0] if ax is None else ax
        (left, top), (right, bottom) = self.layout.extent
        ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", anchor="NW")
        ax.set_axis_off()
        self.size = _page.extent(ax)
        self.overhang = max(key[1] - self.size[1], 0)  # of the key, below the map
        self.pitch = self.size[0] / self.layout.size[0]
        return ax

    def tiles(self, **style: Any) -> PolyCollection:
        seam = min(self.pitch * 3.5, 1.6)
        tiles = PolyCollection(self.layout.polygons, edgecolors="white", linewidths=seam, **style)
        if self.pitch < 0.13:  # seams would hide the colours
            tiles.set(edgecolor="face", linewidth=0.3)
        self.ax.add_collection(tiles, autolim=False)
        return tiles

    def paint(self, layer: Layer, whole: bool = False) -> Any:
        """Colour the units by a layer, with its key, and return their colours."""
        if layer.kinds is not None:
            _page.legend(self.ax, [_page.fit(kind) for kind in layer.kinds])
            colours = to_rgba_array([of_kind(kind) for kind in layer.values.tolist()])
            self.tiles(facecolors=colours)
            return colours
        tiles = self.tiles(array=layer.values, cmap=layer.ramp, clim=layer.limits)
        tiles.set_cmap(tiles.cmap.with_extremes(bad=BLANK))
        self._ramp(tiles, whole)
        return tiles.to_rgba(layer.values)

    def _ramp(self, tiles: Any, whole: bool) -> None:
        """Draw a colour bar beside the map. One with axes of its own takes twice the time."""
        (_, top), (right, _) = self.layout.extent
        (low, high), length = tiles.get_clim(), float(np.clip(self.size[1], 0.9, 3))
        start, stop, text = right + np.array([0.09, 0.19, 0.22]) / self.pitch
        levels = top + np.linspace(0, length / self.pitch, 65)
        steps = _page.boxes(start, stop, levels[:-1], levels[1:])
        colours = tiles.to_rgba(np.linspace(high, low, len(steps)))
        bar = PolyCollection(steps, fc=colours, lw=0, antialiased=False, clip_on=False)
        self.ax.add_collection(bar, autolim=False)
        for value, label in zip(*_page.ticks(low, high, length / 0.25, whole), strict=True):
            y = np.interp(value, [low, high], levels[[-1, 0]])
            self.write(text, y, label, SMALL, ha="left", va="center_baseline", in_layout=True)

    def write(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        style = {"color": INK, "ha": "center", "va": "center", "in_layout": False, **style}
        self.ax.text(x, y, text, fontsize=size, zorder=5, **style)

    def close(self, title: str, note: str | None = "", corner: bool = False) -> Axes:
        """Add the marks of empty cells, the borders, the title and, unless it is None, a note."""
        ax, layout, points = self.ax, self.layout, 72 * self.pitch
        empty = layout.centres[self.counts == 0] + corner * np.multiply(layout.box, [0.45, -0.45])
        if len(empty):
            size = min(points * (0.2 if corner else 0.42), 7)
            ax.plot(*empty.T, "X", ms=size, mfc="white", mec="#444", mew=size / 14, zorder=4)
        if self.groups is not None:
            pairs, segments = layout.sides()
            segments = segments[self.groups[pairs[:, 0]] != self.groups[pairs[:, 1]]]
            width = float(np.clip(points / 9, 0.7, 2))
            for colour, scale in ("white", 1.9), (INK, 1):
                style: Any = {"colors": colour, "linewidths": scale * width, "capstyle": "round"}
                ax.add_collection(LineCollection(segments, zorder=3, **style), autolim=False)
        if not layout.is_map and points > 24:
            for unit, (x, y) in enumerate(layout.centres - 0.41):
                box = {"facecolor": "white", "linewidth": 0, "pad": 1}
                self.write(x, y, str(unit), min(points / 6, SMALL), bbox=box, ha="left")
        ax.set_title(
            title, loc="left", fontsize=SMALL + 1 if note is None else TITLE, color=INK, y=1
        )
        if note is not None:
            note = f"{note}  × holds no rows.".strip() if len(empty) else note
            place: Any = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
            ax.annotate(
                note, (0, 0), (0, -6 - 72 * self.overhang), fontsize=SMALL, color=GREY, **place
            )
        return ax
