"""Axes that show a model's units as tiles."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap, to_rgba
from matplotlib.ticker import MaxNLocator

from .._display.colours import CATEGORIES, OTHERS
from .._display.layers import Layer
from .._display.members import AnyEstimator, counts_of, need_map
from .._display.tiling import Tiling
from .._types import Floats, Labels
from . import _figure
from ._figure import LETTER, Palette, em, shorten


class Colouring(TypedDict, total=False):
    cmap: str | Colormap | None
    vmin: float | None
    vmax: float | None
    palette: Palette


class MapPanel:
    """`labels` are the rows' units, if they are not those of the fit."""

    def __init__(self, model: AnyEstimator, k: int | None, labels: Labels | None = None) -> None:
        self.tiling, self.counts = Tiling.of(model), counts_of(model, labels)
        self.groups = None if k is None else need_map(model, "superclusters").superclusters(k)
        self.blank = to_rgba(rcParams["text.color"], 0.07)

    def widest(self, ax: Axes | None, growth: float = 2.4) -> float:
        """Return the inches from cell to cell in these axes, or at most in a new figure."""
        usual = np.subtract(rcParams["figure.figsize"], 5 * em())
        return ((growth * usual if ax is None else _figure.inches(ax)) / self.tiling.size).min()

    def open(self, ax: Axes | None, key: Sequence[str] = (), pitch: float = 0) -> Axes:
        """Set up the axes. A new figure has room for `key`, and grows for cells `pitch` wide."""
        self.is_new, self.pitch = ax is None, self.widest(ax)
        if ax is None:
            self.pitch = min(max(pitch, min(self.widest(ax, 1), 8 * em())), self.pitch)
            font = em(rcParams["legend.fontsize"])
            letters = max((len(shorten(label)) for label in key), default=7)
            size = np.maximum(self.pitch * self.tiling.size, [22 * em(), 1.3 * font * len(key)])
            [ax] = _figure.panels(None, size=size + np.array([3 + LETTER * letters, 5]) * font)
        self.ax, self.room = ax, _figure.inches(ax)
        (left, top), (right, bottom) = self.tiling.extent
        ax.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], frame_on=False)
        ax.set_aspect("equal", anchor="NE")  # against the title and the key, which sets the margins
        return ax

    def tiles(self, **style: Any) -> PolyCollection:
        tiles = PolyCollection(list(self.tiling.polygons), **style)
        tiles.set(edgecolor=self.ax.get_facecolor(), linewidth=min(self.pitch * 3.5, 1.6))
        if self.pitch < 0.11 and "array" in style:  # seams would hide the colours
            tiles.set(edgecolor="face", linewidth=0.3)
        self.ax.add_collection(tiles, autolim=False)
        return tiles

    def draw(self, layer: Layer, ax: Axes | None, colouring: Colouring) -> Axes:
        self.open(ax, layer.key)
        self.paint(layer, **colouring)
        return self.close(layer.title)

    def paint(
        self,
        layer: Layer,
        cmap: str | Colormap | None = None,
        vmin: float | None = None,
        vmax: float | None = None,
        palette: Palette = None,
    ) -> PolyCollection:
        """Colour the units by a layer, and add its colour bar or legend."""
        if layer.borrowed is not None:
            self.mark(self.tiling.centres[layer.borrowed & (self.counts > 0)], "o", "no value")
        if layer.categories is not None:
            fills = _figure.colours(palette, len(layer.key), CATEGORIES)
            fills[len(CATEGORIES) :] = to_rgba(OTHERS)
            self.legend(layer.key, fills)
            codes = np.nan_to_num(np.minimum(layer.values, len(fills) - 1), nan=-1).astype(int)
            return self.tiles(facecolors=np.vstack([fills, self.blank])[codes])
        tiles = self.tiles(
            array=layer.values, cmap=cmap or _figure.preferred("image.cmap", layer.cmap)
        )
        tiles.set(cmap=tiles.cmap.with_extremes(bad=self.blank), clim=layer.limits)
        tiles.set_clim(vmin, vmax)
        whole = not np.nansum(layer.values % 1)
        self.colorbar(tiles).locator = MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole)
        return tiles

    def colorbar(self, artist: Collection) -> Colorbar:
        (low, high), values = artist.get_clim(), np.asarray(artist.get_array())
        extend = ("neither", "min", "max", "both")[any(values < low) + 2 * any(values > high)]
        width, height = self.pitch * self.tiling.size / em()
        length = max(1, 4 / height)
        bar = self.ax.inset_axes((1 + 0.5 / width, 1 - length, 0.8 / width, length))
        return self.ax.figure.colorbar(artist, cax=bar, extend=extend)

    def legend(self, labels: Sequence[str], fills: Floats) -> None:
        """Put a legend beside the map or, where that would squeeze the map, below it."""
        ax, font = self.ax, em(rcParams["legend.fontsize"])
        (width, height), ((left, top), (right, bottom)) = self.room / font, self.tiling.extent
        labels = [shorten(s) if self.is_new else shorten(s, 1.1 * width / LETTER) for s in labels]
        entry = 2.2 + LETTER * max(map(len, labels))
        if self.is_new or (entry < width / 3 and 1.3 * len(labels) < height):
            return _figure.legend(ax, labels, fills)
        across = max(1, int(1.15 * width / entry))
        if len(labels) > (most := across * max(6, int(height / 2.5))):
            labels = [*labels[: most - 1], f"{len(labels) - most + 1} more"]
            fills = np.vstack([fills[: most - 1], np.zeros(4)])
        # Inside the axes, it takes room from this map alone, and not from its neighbours.
        depth = font * (0.4 + 1.3 * np.ceil(len(labels) / across))
        self.pitch = min(self.pitch, max(self.room[1] - depth, depth) / (bottom - top))
        ax.set_ylim(bottom + depth / self.pitch, top)
        below = {"bbox_to_anchor": ((left + right) / 2, bottom), "bbox_transform": ax.transData}
        _figure.legend(
            ax, labels, fills, loc="upper center", ncols=across, columnspacing=1, **below
        )

    def mark(self, places: Floats, marker: str, meaning: str, size: float = 0.4) -> None:
        if len(places):
            size = min(72 * self.pitch * size, 7)
            self.ax.plot(*places.T, marker, ms=size, mfc="w", mec="0.25", mew=size / 16, zorder=4)
            self.note(f"{'×' if marker == 'X' else marker} {meaning}")

    def note(self, text: str) -> None:
        notes = filter(None, [self.ax.get_xlabel(), text])
        self.ax.set_xlabel("; ".join(notes), size="small", labelpad=3)

    def write(
        self, x: float, y: float, text: str, size: str | float = "small", **style: Any
    ) -> None:
        style = {"ha": "center", "va": "center_baseline", "in_layout": False, **style}
        self.ax.text(x, y, text, size=size, zorder=5, **style)

    def number(self, places: Floats) -> None:
        disc = {"boxstyle": "circle,pad=0.2", "fc": self.ax.get_facecolor(), "lw": 0}
        for number, (x, y) in enumerate(places):
            self.write(x, y, str(number), bbox=disc)

    def close(self, title: str, corner: bool = False, marks: bool = True) -> Axes:
        """Add the marks of empty cells, the borders of groups, and the title."""
        ax, tiling = self.ax, self.tiling
        empty = tiling.centres[self.counts == 0] + corner * np.multiply(tiling.box, [0.45, -0.45])
        self.mark(empty[: len(empty) * marks], "X", "no rows", 0.25 if corner else 0.45)
        if self.groups is not None:
            pairs, sides = tiling.sides
            sides = sides[self.groups[pairs[:, 0]] != self.groups[pairs[:, 1]]]
            width = float(np.clip(8 * self.pitch, 0.7, 2))
            for colour, scale in (ax.get_facecolor(), 1.9), (rcParams["text.color"], 1):
                style: Any = {"colors": colour, "linewidths": scale * width, "capstyle": "round"}
                ax.add_collection(LineCollection(sides, zorder=3, **style), autolim=False)
        if not tiling.is_map and self.pitch > 2.5 * em():
            self.number(tiling.centres - 0.4)
        _figure.title(ax, title, 1.3 * self.room[0])
        return ax
