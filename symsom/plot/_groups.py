"""Charts that compare clusters, or a map's groups, in the data's own units."""

from collections.abc import Hashable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .._display.colours import CATEGORIES
from .._display.members import AnyEstimator, checked, fitted_of, need_map
from .._display.variables import Column, Names, columns, scales
from .._types import Floats, Labels, Table
from . import _figure
from ._figure import Palette, Panels, em, shorten

MAX_VARIABLES = 12
MAX_RECTANGLES = 400


def profiles(
    model: AnyEstimator,
    variables: Names = None,
    *,
    k: int | None = None,
    same_scale: bool | None = None,
    palette: Palette = None,
    ax: Panels = None,
) -> Figure:
    """Draw the clusters' prototypes in a panel for each variable, and return the Figure.

    Parameters
    ----------
    variables, same_scale
        As for `prototypes`.
    k : int, optional
        For a map, the number of groups. Each is drawn as the mean of its rows.
    """
    groups, word = _grouping(model, k)
    shown = columns(model, variables, MAX_VARIABLES, groups)
    count, keyed = (
        len(shown[0].cells),
        max(len(c.shares[0]) if c.is_categorical else 0 for c in shown),
    )
    line = 1.5 if all(column.kind != "histogram" for column in shown) else 2.6
    size = em() * np.array([28 if keyed else 20, 5 + np.clip(line * count, 1.4 * keyed + 3, 24)])
    across = 4 if len(shown) > 6 and len(shown) != 9 and not keyed else 2 if len(shown) == 4 else 3
    axes = _figure.panels(ax, len(shown), across, size)
    fills, lines = _figure.colours(palette, count), np.arange(count)
    for column, (low, high), ax in zip(shown, scales(shown, same_scale), axes, strict=True):
        ax.locator_params("x", nbins=3 if max(-low, high) > 1e4 else 4)
        if column.is_categorical:
            (names, shares), letters = column.shares, 0.7 * _figure.inches(ax)[0] / em()
            hues = _figure.colours(None, len(names), CATEGORIES)
            for hue, share, stop in zip(hues, shares.T, shares.cumsum(axis=1).T, strict=True):
                _figure.fill(ax, _figure.boxes(stop - share, stop, lines - 0.35, lines + 0.35), hue)
            ax.xaxis.set(major_formatter=PercentFormatter(1), ticks=[0, 1])
            _figure.legend(ax, [shorten(name, letters) for name in names], hues)
        else:
            bars = _figure.lane(column.bars((low, high)), low, high - low, lines + 0.35, 0.7)
            for fill, part in zip(fills, np.split(bars, count), strict=True):
                _figure.fill(ax, part, fill)
            ax.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))
        ax.set(ylim=(count - 0.4, -0.6), ylabel=word * (axes.index(ax) % across == 0))
        ax.yaxis.set_major_locator(MaxNLocator(min(count + 1, 13), integer=True, min_n_ticks=1))
        _figure.title(ax, column.name, _figure.inches(ax)[0])
    return _figure.root(axes[0])


def rectangles(
    model: AnyEstimator,
    X: Table,
    x: Hashable,
    y: Hashable,
    *,
    k: int | None = None,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows and, in bold, prototypes as rectangles on two intervals, and return the Axes.

    Parameters
    ----------
    X : table
        A fixed random sample of 400 rows is drawn from a larger one.
    x, y : name, or position in an array
        Two intervals. A number has no extent, and a histogram spans its quartiles.
    k : int, optional
        For a map, the number of groups.
    """
    fitted, (groups, word) = fitted_of(model), _grouping(model, k)
    centres = columns(model, [x, y], groups=groups)
    if named := [column.name for column in centres if column.is_categorical]:
        raise ValueError(f"variable {named[0]!r} holds categories, which have no extent")
    sample = fitted.labelled_sample(checked(model)._open(X), MAX_RECTANGLES)
    starts = [fitted.encoding.layout.spans[column.position].start for column in centres]
    whole = ~np.isnan(sample.values[:, starts]).any(axis=1)
    if not whole.any():
        raise ValueError(f"no row that was drawn from X has both {x!r} and {y!r}")
    rows = [Column.of(fitted.encoding, c.position, sample.values[whole]) for c in centres]
    labels = sample.labels[0, whole] if groups is None else groups[sample.labels[0, whole]]
    fills, [ax] = _figure.colours(palette, len(centres[0].cells)), _figure.panels(ax)
    faint = float(np.clip(4 / np.sqrt(len(labels)), 0.2, 0.7))
    halo, least = np.array([to_rgba(ax.get_facecolor())]), np.ptp(scales(rows, False), axis=1) / 1e3
    for found, edges, alpha, width in (
        (rows, fills[labels], faint, 0.6),
        (centres, halo, 1, 3.5),
        (centres, fills, 1, 2),
    ):
        shapes = _figure.boxes(*_ends(found[0], least[0]), *_ends(found[1], least[1]))
        faces, edges = edges * [1, 1, 1, faint**2 / 6], edges * [1, 1, 1, alpha]
        ax.add_collection(PolyCollection(list(shapes), fc=faces, ec=edges, lw=width))
    ax.autoscale_view()
    ax.locator_params("x", nbins=int(np.clip(_figure.inches(ax)[0] / (5 * em()), 2, 6)))
    if 1.5 * len(fills) * em() < _figure.inches(ax)[1]:
        _figure.legend(ax, [str(group) for group in range(len(fills))], fills, title=word)
    letters = 1.5 * _figure.inches(ax).min() / em()
    ax.set(xlabel=shorten(centres[0].name, letters), ylabel=shorten(centres[1].name, letters))
    ax.set_title("Rows and prototypes")
    return ax


def _ends(column: Column, least: float) -> Floats:
    ends = column.cells.quantile([0.25, 0.75]).T if column.kind == "histogram" else column.bounds
    return ends + np.array([[-least], [least]])


def _grouping(model: AnyEstimator, k: int | None) -> tuple[Labels | None, str]:
    if k is None and fitted_of(model).grid is None:
        return None, "cluster"
    return need_map(model, "k").superclusters(k), "group"
