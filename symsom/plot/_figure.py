"""Figures, colours, text and shapes, as ``rcParams`` would have them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps, pyplot, rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from .._display.colours import GROUPS
from .._types import Floats

Palette: TypeAlias = str | Sequence[ColorType] | Floats | None
Panels: TypeAlias = Axes | Sequence[Axes] | None
LETTER = 0.6  # a generous mean width, as a share of the font's size
MAX_LETTERS = 48


def em(size: str | float = "medium") -> float:
    """Return a font size in inches."""
    return FontProperties(size=size).get_size_in_points() / 72


def inches(ax: Axes) -> Floats:
    return np.array(ax.bbox.size) / ax.figure.dpi


def shorten(text: str, letters: float = MAX_LETTERS) -> str:
    """Return text on one line, escaped so that it is not read as a formula."""
    text, keep = " ".join(text.split()), max(int(letters), 4) - 1
    if len(text) > keep + 1:  # long names often differ only at the end
        text = f"{text[: keep - keep // 3]}…{text[-(keep // 3) :]}"
    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text


def title(ax: Axes, text: str, width: float) -> None:
    ax.set_title(shorten(text, width / (LETTER * em(rcParams["axes.titlesize"]))))


def panels(
    ax: Panels, count: int = 1, across: int = 1, size: ArrayLike | None = None
) -> list[Axes]:
    """Return the caller's axes, parts of them, or a new figure's, each with `size` inches."""
    down, across = -(-count // across), min(across, count)
    if ax is None:
        size = np.multiply(rcParams["figure.figsize"] if size is None else size, [across, down])
        figure = pyplot.figure(figsize=tuple(size), layout="constrained")
        return [figure.add_subplot(down, across, place + 1) for place in range(count)]
    given = list(np.ravel(np.array(ax, object)))
    if len(given) == 1 < count and (area := given[0].get_subplotspec()):
        figure, grid = given[0].figure, area.subgridspec(down, across)
        given[0].remove()
        return [figure.add_subplot(grid[place]) for place in range(count)]
    if len(given) < count:
        raise ValueError(f"there are {count} panels to draw, but ax holds {len(given)}")
    return given[:count]


def root(ax: Axes) -> Figure:
    return ax.figure.figure  # a subfigure's is the whole one


def preferred(setting: Any, default: Any) -> Any:
    """Return an entry of rcParams if the user has changed it."""
    return default if rcParams[setting] == rcParamsDefault[setting] else rcParams[setting]


def colours(palette: Palette, count: int, default: Palette = GROUPS) -> Floats:
    if palette is None:
        cycle = preferred("axes.prop_cycle", None)
        palette = cycle.by_key().get("color", default) if cycle else default
    if isinstance(palette, str):
        cmap = colormaps[palette]
        palette = list(cmap(np.arange(cmap.N) if cmap.N <= 20 else np.linspace(0, 0.88, count)))
    listed = list(GROUPS if palette is None else palette)
    return np.array([to_rgba(listed[place % len(listed)]) for place in range(count)])


def legend(ax: Axes, labels: Sequence[str], fills: Floats, **style: Any) -> None:
    """List colours and their shortened labels, by default to the right of the axes."""
    style = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, **style}
    spacing: Any = {"handlelength": 0.8, "handletextpad": 0.4, "labelspacing": 0.3, "borderpad": 0}
    # Before matplotlib 3.10, a label that starts with an underscore is dropped.
    key = ax.legend([Patch(fc=fill) for fill in fills], [""] * len(labels), **spacing, **style)
    for text, label in zip(key.get_texts(), labels, strict=True):
        text.set_text(label)


def fill(ax: Axes, polygons: Floats, colour: Any) -> None:
    """Draw (count, corners, 2) polygons as one path, which is much quicker than many."""
    path = Path.make_compound_path_from_polys(polygons)
    ax.add_artist(PathPatch(path, facecolor=colour, linewidth=0, snap=False, in_layout=False))


def boxes(left: ArrayLike, right: ArrayLike, top: ArrayLike, bottom: ArrayLike) -> Floats:
    corners = np.broadcast_arrays(left, top, right, top, right, bottom, left, bottom)
    return np.stack(corners, axis=-1).reshape(-1, 4, 2)


def lane(bars: Floats, left: ArrayLike, width: float, floor: ArrayLike, height: float) -> Floats:
    """Stand bars on lanes whose y runs down the page. A lone bar is long enough to see."""
    starts, stops, thickness = bars
    spare = np.maximum(0.04 * (bars.shape[2] == 1) - (stops - starts), 0) / 2
    left, floor = np.reshape(left, (-1, 1)), np.reshape(floor, (-1, 1))
    ends = left + width * (starts - spare), left + width * (stops + spare)
    return boxes(*ends, floor - height * thickness, floor)
