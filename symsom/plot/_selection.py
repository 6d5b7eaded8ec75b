"""The evidence for each number of groups."""

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from . import _figure
from ._figure import Palette

MARKERS = {"silhouette": "o", "explained_dispersion": "s", "stability": "^"}


def select_k(table: pd.DataFrame, *, palette: Palette = None, ax: Axes | None = None) -> Axes:
    """Draw the silhouette, the explained dispersion and the stability against k.

    Parameters
    ----------
    table : DataFrame
        The result of `symsom.select_k`, or some of its columns.
    palette, ax
        See `symsom.plot`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    found = [name for name in MARKERS if name in getattr(table, "columns", ())]
    if not found:
        raise ValueError(f"table must be the result of symsom.select_k, with {list(MARKERS)}")
    [ax] = _figure.panels(ax, size=np.multiply(rcParams["figure.figsize"], [0.85, 0.75]))
    table = table.sort_index()
    for name, colour in zip(found, _figure.colours(palette, len(found)), strict=True):
        label = name.replace("_", " ")
        ax.plot(table.index, table[name], marker=MARKERS[name], ms=4, color=colour, label=label)
    ax.set(title="Choosing k", xlabel="number of groups, k")
    ax.set_ylim(min(0, table[found].min(axis=None) - 0.05), 1.05)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.legend(fontsize=_figure.preferred("legend.fontsize", "small"), handlelength=1.2)
    return ax
