"""Charts of how a fit went, and of what it learned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._display.colours import INK, of_kind
from .._estimators.summary import fitted_counts, name_of
from . import _page
from ._board import need_map
from ._page import GREY, SMALL

MOST_BARS = 30
MOST_BRANCHES = 30


def history(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the criterion J after each pass. A map's falls largely because its radius does."""
    values = model._fitted and model.history_
    top = 1.05 * values.max() or 1
    if ax is None:
        [ax] = _page.sheet(1, (5, 2.8), (0.5 + _page.number_width(0, top), 0.3, 0.4, 0.55))
    ax.plot(np.arange(1, len(values) + 1), values, ".-", color=of_kind(0), clip_on=False)
    ax.set(xlim=(0, len(values) + 1), ylim=(0, top))
    width, height = _page.extent(ax)
    _page.number_axis(ax.xaxis, 0, len(values) + 1, width, whole=True)
    _page.number_axis(ax.yaxis, 0, top, height)
    return _page.dress(ax, "Training", "pass", "criterion J")


def importances(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw `feature_importances_`, for up to 30 variables."""
    encoding, shares = model._fitted.encoding, model.feature_importances_
    order = np.argsort(-shares, kind="stable")[:MOST_BARS]
    labels = [_page.fit(name_of(encoding, position)) for position in order]
    ax = _listing(ax, labels, 0.25, 0.15)
    bars = ax.barh(range(len(order)), shares[order], 0.68, color=of_kind(0))
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=SMALL, color=INK)
    ax.set(xlim=(0, 1.16 * shares.max() or 1), xticks=[])
    ax.spines["bottom"].set_visible(False)
    part = f"the top {len(order)} of {len(shares):,}" if len(order) < len(shares) else "the"
    return _page.dress(ax, f"Importance of {part} variables")


def dendrogram(som: Any, k: int | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the last merges of a map's cells, in the colours of ``som.superclusters(k)``."""
    need_map(som, "dendrogram")
    groups, tree = som.superclusters(k), som._tree
    k, leaves = int(groups.max()) + 1, tree.leaves
    hidden = max(leaves - MOST_BRANCHES, 0)  # merges that lie inside the tips
    tips = tree.cut(leaves - hidden)
    rows = np.bincount(tips, fitted_counts(som))
    cell = np.unique(tree.leaf, return_index=True)[1].tolist()  # one under each node
    for first, _ in tree.merges.tolist():
        cell.append(cell[first])
    labels: list[str] = []
    links: list[tuple[list[float], list[float], str]] = []

    def place(node: int) -> tuple[float, float]:
        merge = node - leaves
        if merge < hidden:
            tip = tips[cell[node]]
            inside = np.flatnonzero((tips == tip) & (som._fitted.masses > 0))
            name = f"{len(inside):,} cells" if len(inside) > 1 else f"cell {inside[0]}"
            labels.append(f"{name}, {rows[tip]:,.0f} row{'s' * int(rows[tip] != 1)}")
            links.append(([0], [len(labels) - 1], of_kind(groups[cell[node]])))
            return 0.0, len(labels) - 1
        (x0, y0), (x1, y1) = map(place, tree.merges[merge])
        x, colour = tree.heights[merge], of_kind(groups[cell[node]]) if merge < leaves - k else GREY
        links.append(([x0, x, x, x1], [y0, y0, y1, y1], colour))
        return x, (y0 + y1) / 2

    place(2 * leaves - 2)
    ax = _listing(ax, labels, 0.18, 0.55)
    for x, y, colour in links:
        ax.plot(x, y, "o" if len(x) == 1 else "-", color=colour, ms=4, zorder=3 - len(x) / 4)
    if 1 < k <= leaves - hidden:
        between = np.append(0, tree.heights)[leaves - k : leaves - k + 2]
        ax.axvline(between.mean(), color=GREY, linestyle=":", linewidth=1)
    ax.set_xlim(-0.02, 1.02)
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.spines["left"].set_visible(False)
    return _page.dress(ax, f"Merging cells into {k}", "share of the criterion's whole rise")


def _listing(ax: Axes | None, labels: list[str], line: float, bottom: float) -> Axes:
    """Return a panel with a line for each label, from the top down."""
    if ax is None:
        left = 0.25 + max(map(_page.inches, labels))
        [ax] = _page.sheet(1, (4.6, line * (len(labels) + 0.4)), (left, 0.3, 0.4, bottom))
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.3, -0.7)
    ax.tick_params(axis="y", length=0)
    return ax
