"""The path that a series of rows takes over the map."""

import numpy as np
import pandas as pd
from matplotlib import dates, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.ticker import MaxNLocator

from .._display import members
from .._display.members import AnyEstimator
from .._types import Table
from . import _figure
from ._panel import MapPanel
from ._values import show_dates


def trajectory(
    som: AnyEstimator,
    X: Table,
    *,
    superclusters: int | None = None,
    cmap: str | Colormap | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the path of X's rows from cell to cell, in their order.

    A dot's area grows with the rows that fall in its cell. Empty rows are passed over.

    Parameters
    ----------
    som : SOM, KMeans or FuzzyCMeans
    X : table
        The arrows are coloured by its dates, if it is indexed by them, and otherwise by position.
    superclusters, cmap
        See `symsom.plot`.
    ax : Axes, optional
        If it shows the map already, the path is drawn over that, in one colour.

    Returns
    -------
    matplotlib.axes.Axes
    """
    labels = members.labels_of(som, X)
    index, placed = members.row_names(X, len(labels)), np.flatnonzero(labels >= 0)
    if not len(placed):
        raise ValueError("every row of X is empty")
    dated = isinstance(index, pd.DatetimeIndex)
    times = dates.date2num(index.tz_localize(None).to_numpy()[placed]) if dated else placed
    panel, overlaid = MapPanel(som, superclusters), ax is not None and ax.has_data()
    ax, ink = panel.open(ax), rcParams["text.color"]
    if not overlaid:
        panel.tiles(facecolors=panel.blank)

    path = panel.tiling.centres[labels[placed]]
    moves = np.flatnonzero(np.diff(labels[placed]))
    starts, steps = path[moves], path[moves + 1] - path[moves]
    # Each arrow keeps to its own side, so that a way back does not hide the way out.
    ahead = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    starts, steps = starts + 0.12 * ahead + 0.06 * ahead[:, ::-1] * [1, -1], steps - 0.24 * ahead
    width = np.clip(panel.pitch / 14, 0.008, 0.022) * (0.6 if len(moves) > 100 else 1)
    arrows = ax.quiver(
        *starts.T,
        *steps.T,
        color=ink,
        angles="xy",
        scale_units="xy",
        scale=1,
        units="inches",
        width=width,
        zorder=4,
    )
    if not overlaid:
        arrows.set(array=times[moves + 1], clim=(times.min(), max(times.max(), times.min() + 1e-3)))
        arrows.set_cmap(cmap or _figure.preferred("image.cmap", "viridis"))
        bar = panel.colorbar(arrows)
        if dated:
            show_dates(bar)
        else:
            bar.locator = MaxNLocator("auto", integer=True)
            bar.set_label("row")

    stays = members.counts_of(som, labels)
    areas = (72 * 0.45 * min(panel.pitch, 0.5)) ** 2 * np.maximum(stays / stays.max(), 0.08)
    across, down = panel.tiling.centres[stays > 0].T
    ax.scatter(across, down, areas[stays > 0], ink, alpha=0.45, lw=0)
    box = {"boxstyle": "round,pad=0.15", "fc": ax.get_facecolor(), "lw": 0.5, "ec": ink}
    ends = ["start, end"] if (path[0] == path[-1]).all() else ["start", "end"]
    for text, (x, y) in zip(ends, path[[0, -1]], strict=False):
        side = -1 if y > panel.tiling.size[1] / 3 else 1  # toward the middle
        panel.write(
            x, y + side * (0.2 + 0.8 * _figure.em() / panel.pitch), text, "x-small", bbox=box
        )
    return ax if overlaid else panel.close("Trajectory", marks=False)
