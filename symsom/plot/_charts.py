"""Charts of how a fit went, and of what it learned."""

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .._display import variables
from .._display.members import AnyEstimator, checked, counts_of, fitted_of, need_map
from .._estimators.summary import name_of
from . import _figure
from ._figure import LETTER, Palette, em

MAX_LINES = 30


def history(model: AnyEstimator, *, palette: Palette = None, ax: Axes | None = None) -> Axes:
    """Draw the criterion J after each pass, and return the Axes."""
    values = checked(model).history_
    [ax] = _figure.panels(ax, size=np.multiply(rcParams["figure.figsize"], [0.85, 0.7]))
    ax.plot(np.arange(1, len(values) + 1), values, ".-", color=_figure.colours(palette, 1)[0])
    ax.set(title="Training", xlabel="pass", ylabel="criterion J", xlim=(0, len(values) + 1))
    ax.set_ylim(0, 1.05 * values.max() or 1)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return ax


def importances(model: AnyEstimator, *, palette: Palette = None, ax: Axes | None = None) -> Axes:
    """Draw `feature_importances_`, for as many variables as fit, and return the Axes."""
    shares = variables.importances(model)
    order = np.argsort(-shares, kind="stable")[: _lines(ax)]
    ax = _listing(ax, [name_of(fitted_of(model).encoding, position) for position in order])
    ax.barh(range(len(order)), shares[order], 0.7, color=_figure.colours(palette, 1)[0])
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1, None if shares.max() < 0.08 else 0))
    part = f": top {len(order)} of {len(shares):,}" * (len(order) < len(shares))
    ax.set(title=f"Importance{part}", xlim=(0, 1.05 * shares.max() or 1))
    return ax


def dendrogram(
    som: AnyEstimator, k: int | None = None, *, palette: Palette = None, ax: Axes | None = None
) -> Axes:
    """Draw the last merges of cells, coloured as ``som.superclusters(k)``, and return the Axes."""
    groups = (som := need_map(som, "dendrogram")).superclusters(k)
    tree = som._cells.tree(k := int(groups.max()) + 1, _lines(ax))
    rows, fills = np.bincount(tree.leaf, counts_of(som, None)), _figure.colours(palette, k)
    group = groups[np.unique(tree.leaf, return_index=True)[1]]  # of each leaf
    ends: list[int] = []
    links, colours = [], []

    def place(node: int) -> tuple[float, float]:
        if (merge := node - len(rows)) < 0:
            ends.append(node)
            return 0.0, len(ends) - 1
        (x0, y0), (x1, y1), x = *map(place, tree.merges[merge]), tree.heights[merge]
        links.append([(x0, y0), (x, y0), (x, y1), (x1, y1)])
        colours.append(fills[group[ends[-1]]] if merge < len(rows) - k else rcParams["text.color"])
        return x, (y0 + y1) / 2

    place(2 * len(rows) - 2)
    ax = _listing(ax, [f"{size:,.0f}" for size in rows[ends]])
    ax.add_collection(LineCollection(links, colors=colours))
    ax.scatter(np.zeros(len(ends)), range(len(ends)), 12, fills[group[ends]], zorder=3)
    ax.set(title=f"Merging cells into {k}", xlabel="rise in dispersion", ylabel="rows")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def _lines(ax: Axes | None) -> int:
    room = (
        MAX_LINES if ax is None else _figure.inches(ax)[1] / (1.1 * em(rcParams["ytick.labelsize"]))
    )
    return int(np.clip(room, 2, MAX_LINES))


def _listing(ax: Axes | None, labels: list[str]) -> Axes:
    """Return axes with a line for each label, from the top down."""
    font = em(rcParams["ytick.labelsize"])
    [ax] = _figure.panels(ax, size=(rcParams["figure.figsize"][0], font * (1.4 * len(labels) + 7)))
    letters = 0.6 * _figure.inches(ax)[0] / (LETTER * font)
    ax.set_yticks(range(len(labels)), [_figure.shorten(label, letters) for label in labels])
    ax.set_ylim(len(labels) - 0.3, -0.7)
    return ax
