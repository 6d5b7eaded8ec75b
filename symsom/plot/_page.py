"""Figures and their text. Margins are measured here, since a layout engine would be slower."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import pyplot, rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from .._display.colours import INK, of_kind
from .._types import Floats

TITLE, SMALL = 11.0, 8.5  # points
GREY = "#626a73"
NAME_WIDTH = 2.4  # inches, as are all lengths here
LEGEND_LINE = 0.185


def inches(text: str, size: float = SMALL) -> float:
    """Return a line's width, with room for a screen's rounding."""
    family = tuple(rcParams["font.family"])
    return 1.05 * size / 72 * sum(_advance(letter, family) for letter in text)


@lru_cache(4096)
def _advance(letter: str, family: tuple[str, ...]) -> float:
    font = FontProperties(family=list(family), size=1)
    measure = text_to_path.get_text_width_height_descent
    return measure(f"|{letter}|", font, False)[0] - measure("||", font, False)[0]


def fit(text: str, width: float = NAME_WIDTH, size: float = SMALL) -> str:
    """Return text on one line of at most `width`, escaped so that it is not read as a formula."""
    whole = " ".join(text.split())
    keep = min(len(whole), int(width * 72 / size * 4))
    while True:
        # Long names often differ only at the end.
        tail = keep // 4
        text = (
            whole if keep == len(whole) else f"{whole[: keep - tail]}…{whole[len(whole) - tail :]}"
        )
        excess = inches(text, size) / width if keep > 1 else 0
        if excess <= 1:
            return text.replace("$", r"\$")
        keep = max(1, min(keep - 1, int(keep / excess)))


def number(value: float, span: float) -> str:
    """Write a value as precisely as an axis of this span calls for."""
    places = max(0, 2 - math.floor(math.log10(span)))
    if places > 6 or abs(value) >= 1e12:
        text = f"{round(value, places) + 0:.{3 + int(math.log10(abs(value) / span + 1))}g}"
    else:
        text = f"{round(value, places) + 0:,.{places}f}"
        text = text.rstrip("0").rstrip(".") if places else text
    return text.replace("-", "−")


def number_width(low: float, high: float) -> float:
    span = high - low
    return max(inches(number(value, span)) for value in np.linspace(low, high, 8))


def ticks(low: float, high: float, most: float, whole: bool = False) -> tuple[Floats, list[str]]:
    """Return round values that lie at least a `most`-th of a range apart, and their labels."""
    locator = MaxNLocator(int(np.clip(most, 2, 6)), steps=[1, 2, 5, 10], integer=whole)
    values = np.array(locator.tick_values(low, high))
    stride = math.ceil((high - low) / (values[1] - values[0]) / most)
    values = values[(low <= values) & (values <= high)][::stride]
    return values, [number(value, high - low) for value in values]


def number_axis(axis: Any, low: float, high: float, room: float, whole: bool = False) -> None:
    """Put on an axis `room` long as many ticks as stay apart."""
    each = number_width(low, high) + 0.1 if axis.axis_name == "x" else 0.4
    axis.set_ticks(*ticks(low, high, room / each, whole))


def sheet(count: int, size: Any, margins: Sequence[float], across: int = 1) -> list[Axes]:
    """Make a figure of equal panels, each with (left, right, top, bottom) margins."""
    left, right, top, bottom = margins
    step = np.add(size, [left + right, top + bottom])
    across = min(across, count)
    whole = step * [across, -(-count // across)]
    figure = pyplot.figure(figsize=tuple(whole), layout="none")
    down, along = np.divmod(np.arange(count), across)
    corners = np.column_stack([along * step[0] + left, whole[1] - (down + 1) * step[1] + bottom])
    return [figure.add_axes((*corner / whole, *size / whole)) for corner in corners]


def extent(ax: Axes) -> Floats:
    """Return a panel's width and height."""
    ax.apply_aspect()
    return np.array(ax.bbox.size) / ax.figure.dpi


def dress(ax: Axes, title: str, x: str = "", y: str = "") -> Axes:
    """Give a chart its title, its axes' names and a light frame."""
    ax.set_title(title, loc="left", fontsize=TITLE, color=INK, y=1)
    ax.set_xlabel(x, fontsize=SMALL, color=GREY)
    ax.set_ylabel(y, fontsize=SMALL, color=GREY)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color("#c5c8cc")
    ax.tick_params(labelsize=SMALL, color="#c5c8cc", labelcolor=INK)
    return ax


def legend_width(labels: Sequence[str]) -> float:
    return 0.55 + max(map(inches, labels))


def legend(ax: Axes, labels: Sequence[str], colours: Sequence[Any] | None = None) -> None:
    """List fitted labels to the right of a panel."""
    colours = [of_kind(i) for i in range(len(labels))] if colours is None else colours
    key = ax.legend(
        [Patch(facecolor=colour) for colour in colours],
        [""] * len(labels),  # older versions drop a label that starts with an underscore
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize=SMALL,
        frameon=False,
        borderpad=0,
        borderaxespad=0.6,
        handlelength=1,
        labelcolor=INK,
    )
    for text, label in zip(key.get_texts(), labels, strict=True):
        text.set_text(label)


def fill(ax: Axes, polygons: Floats, colour: Any, **style: Any) -> None:
    """Draw (count, corners, 2) polygons as one path, which is much quicker than many."""
    path = Path.make_compound_path_from_polys(polygons)
    ax.add_artist(PathPatch(path, **{"facecolor": colour, "linewidth": 0, "snap": False, **style}))


def boxes(left: Any, right: Any, top: Any, bottom: Any) -> Any:
    corners = np.broadcast_arrays(left, top, right, top, right, bottom, left, bottom)
    return np.stack(corners, axis=-1).reshape(-1, 4, 2)


def lane(bars: Floats, left: Any, width: float, floor: Any, height: float, least: float) -> Floats:
    """Stand bars on lanes whose y runs down the page. None is shorter than the share `least`."""
    starts, stops, thickness = bars
    spare = np.maximum(least - (stops - starts), 0) / 2
    left, floor = np.reshape(left, (-1, 1)), np.reshape(floor, (-1, 1))
    ends = left + width * (starts - spare), left + width * (stops + spare)
    return boxes(*ends, floor - height * thickness, floor)
