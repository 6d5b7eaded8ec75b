"""Any value of the rows or the cells, painted on the map."""

from collections.abc import Callable, Hashable
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from numpy.typing import ArrayLike

from .._display import members
from .._display.layers import Layer
from .._display.members import AnyEstimator, fitted_of
from .._encoding import as_table, is_lazy
from .._types import Labels, Table
from ..table import HistogramArray, ModalArray
from ._panel import Colouring, MapPanel


def values(
    som: AnyEstimator,
    values: ArrayLike | Hashable,
    X: Table = None,
    agg: str | Callable[[pd.Series], float] | None = "mean",
    *,
    superclusters: int | None = None,
    ax: Axes | None = None,
    **colouring: Unpack[Colouring],
) -> Axes:
    """Paint any value of the rows or of the cells on the map.

    Parameters
    ----------
    som : SOM, KMeans or FuzzyCMeans
    values : array of shape (rows,) or (cells,), or the name of a column of X
        Numbers or dates, in the order of the rows. An interval counts as its centre, and a
        histogram as its mean. Of text or categories, each cell shows its commonest.
    X : table, optional
        The rows to place, if they are not those of the fit.
    agg : str, callable or None
        How a cell's rows are summed up, as for pandas' ``GroupBy.agg``. None says that the values
        are the cells' own, which matters if there are as many rows as cells.
    superclusters, ax, cmap, vmin, vmax, palette
        See `symsom.plot`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    units = fitted_of(som).units
    if isinstance(values, str) or np.ndim(values) == 0:  # type: ignore[arg-type]
        table = X if is_lazy(X) or X is None else as_table(X)
        if values not in getattr(table, "columns", ()):
            raise ValueError(f"values names the column {values!r}, but X does not have it")
        values = table[values]
    series = _amounts(values)
    labels = None
    if agg is not None and (
        X is not None or len(series) != units or units == fitted_of(som).n_seen
    ):
        labels = members.labels_of(som, X)
        if X is None and len(series) == units:
            raise ValueError(
                f"there are {units} rows and {units} cells: pass X if the values are the rows', "
                "or agg=None if they are the cells'"
            )
    if len(series) != (units if labels is None else len(labels)):
        rows = "" if labels is None else f"{len(labels):,} rows and "
        raise ValueError(f"there are {len(series):,} values, for {rows}{units:,} cells")
    name = "Values" if series.name is None else str(series.name)
    panel = MapPanel(som, superclusters, labels)
    if series.dtype.kind not in "fM" and agg in ("mean", None):
        return panel.draw(_categories(name, series, labels, units), ax, colouring)
    if labels is not None:
        series = series.groupby(labels).agg(agg).reindex(range(units))
    if series.dtype.kind not in "fiubM":
        return panel.draw(_categories(name, series, None, units), ax, colouring)
    is_date = series.dtype.kind == "M"
    amounts = dates.date2num(series.to_numpy()) if is_date else series.to_numpy(float)
    part = agg if isinstance(agg, str) and labels is not None else ""
    ax = panel.draw(Layer(name, amounts, part=part), ax, colouring)
    if is_date and (bar := ax.collections[0].colorbar):
        show_dates(bar)
    return ax


def show_dates(bar: Colorbar) -> None:
    bar.locator = locator = dates.AutoDateLocator(minticks=3, maxticks=7)
    bar.formatter = dates.ConciseDateFormatter(locator, show_offset=False)


def _amounts(values: Table) -> pd.Series:
    """Return floats or dates where the values are amounts, and otherwise the values."""
    values = values.compute() if is_lazy(values) else values
    if np.ndim(values) != 1:
        raise ValueError(f"values has shape {np.shape(values)}: it must have one dimension")
    series = pd.Series(values, name=getattr(values, "name", None)).infer_objects()
    cells = series.array
    if isinstance(cells, ModalArray):
        raise ValueError("values holds shares of categories: pass one category's shares")
    if isinstance(cells, HistogramArray | pd.arrays.IntervalArray):
        middles = cells.mean() if isinstance(cells, HistogramArray) else cells.mid
        return pd.Series(middles, name=series.name)
    if series.dtype.kind == "m":
        return series.dt.total_seconds().rename(f"{series.name or 'Values'} in seconds")
    if series.dtype.kind == "M":
        return series.dt.tz_localize(None)
    return series.astype(float) if series.dtype.kind in "fiub" else series


def _categories(name: str, series: pd.Series, labels: Labels | None, units: int) -> Layer:
    found = pd.Categorical(series)
    codes = found.codes if labels is None else members.commonest(found.codes, labels, units)
    return Layer.of_categories(name, codes, found.categories)
